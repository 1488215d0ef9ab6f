"""The peg and slot of `insert`."""

from skill_nodes.sim.insert.task import Insert

__all__ = ["Insert"]
