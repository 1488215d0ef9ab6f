"""Where signals are read from: ROS 2 and ROS 1 bags of standard topics."""
