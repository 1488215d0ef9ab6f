"""Episodes to and from rosbag2, with or without ROS."""
