"""The Walker2d tasks of Lee et al. (2019). docs/research/walker.md gives their rules."""

from skill_nodes.sim.walker.flat import Backward, Balance, Forward, Patrol
from skill_nodes.sim.walker.obstacles import Crawl, Hurdle, Jump, ObstacleCourse

__all__ = [
    "Backward",
    "Balance",
    "Crawl",
    "Forward",
    "Hurdle",
    "Jump",
    "ObstacleCourse",
    "Patrol",
]
