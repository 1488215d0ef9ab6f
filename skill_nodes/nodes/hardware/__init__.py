"""The ROS side of a real arm: the topics, services and actions of its driver."""
