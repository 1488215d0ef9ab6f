project(tf2_msgs)
generate_for_rclpy(geometry_msgs)
