"""The manipulation tasks of the paper on transition policies (Lee et al., ICLR 2019)."""

from skill_nodes.sim.jaco.ball import Hit, Serve, Toss
from skill_nodes.sim.jaco.cube import Catch, KeepCatch, KeepPick, Pick

__all__ = ["Catch", "Hit", "KeepCatch", "KeepPick", "Pick", "Serve", "Toss"]
