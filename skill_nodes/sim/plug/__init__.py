"""Seating a plug in a socket whose pose is known only roughly."""

from skill_nodes.sim.plug.task import Plug

__all__ = ["Plug"]
