"""A toy task for hindsight replay."""

from skill_nodes.sim.bit_flipping.task import BitFlipping

__all__ = ["BitFlipping"]
