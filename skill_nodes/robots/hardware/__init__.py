"""A real arm, free of ROS: its profile, what it is sent, and when it may not move."""

from skill_nodes.robots.hardware.profile import Hardware, Staleness, load_hardware

__all__ = ["Hardware", "Staleness", "load_hardware"]
