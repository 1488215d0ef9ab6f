"""The scripted options of `plug` and `plug_search`."""

from skill_nodes.skills.plug.handling import ApproachSocket, PickPlug, ReleasePlug
from skill_nodes.skills.plug.search import SeatByTouch
from skill_nodes.skills.plug.teacher import SeatByTruePoses

__all__ = ["ApproachSocket", "PickPlug", "ReleasePlug", "SeatByTouch", "SeatByTruePoses"]
