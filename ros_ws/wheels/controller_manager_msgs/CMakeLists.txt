project(controller_manager_msgs)
generate_for_rclpy()
