"""Pushing a block to a goal."""

from skill_nodes.sim.push.task import Push

__all__ = ["Push"]
