"""Turns bags of standard ROS topics into runs of a skill."""
