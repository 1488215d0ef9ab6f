"""Which learner each method stands for."""

from skill_nodes.errors import InputError
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import Learner
from skill_nodes.learning.diversity.servos.search import Search
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tables.archive import Archive
from skill_nodes.learning.diversity.tables.base import TableLearner
from skill_nodes.learning.diversity.tables.flat import Optimistic, Plain, Shaping
from skill_nodes.learning.diversity.tables.published import Published

TABLE_LEARNERS: dict[str, type[TableLearner]] = {
    "archive": Archive,
    "standard": Published,
    "curriculum": Published,
    "single": Published,
    "shaping": Shaping,
    "plain": Plain,
    "optimistic": Optimistic,
}


def make_learner(sketch: Sketch, config: DiscoveryConfig) -> Learner:
    if sketch.countable:
        return TABLE_LEARNERS[config.method](sketch, config)
    if config.method not in ("archive", "single"):
        raise InputError(
            f"the method {config.method} needs discrete actions; choose archive or single"
        )
    return Search(sketch, config)
