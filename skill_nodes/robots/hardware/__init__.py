"""A real arm, free of ROS: its profile, what it is sent, and when it may not move."""

from skill_nodes.robots.hardware.profile import Hardware, load_hardware
from skill_nodes.robots.hardware.sections import Staleness

__all__ = ["Hardware", "Staleness", "load_hardware"]
