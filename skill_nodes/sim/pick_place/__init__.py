"""Picking a block and placing it on a target."""

from skill_nodes.sim.pick_place.task import PickPlace

__all__ = ["PickPlace"]
