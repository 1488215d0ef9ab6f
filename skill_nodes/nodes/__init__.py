"""The ROS 2 runtime: thin nodes around the ROS-free core, one process each."""
