"""Which learner each method stands for."""

from skill_nodes.errors import InputError
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.continuous.search import PolicySearch
from skill_nodes.learning.diversity.learner import DiscoveryLearner
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tabular.archive import Archive
from skill_nodes.learning.diversity.tabular.asgrl import Asgrl
from skill_nodes.learning.diversity.tabular.base import TabularLearner
from skill_nodes.learning.diversity.tabular.flat import Optimistic, Plain, Shaping

TABULAR_LEARNERS: dict[str, type[TabularLearner]] = {
    "archive": Archive,
    "standard": Asgrl,
    "curriculum": Asgrl,
    "single": Asgrl,
    "shaping": Shaping,
    "plain": Plain,
    "optimistic": Optimistic,
}


def make_learner(sketch: Sketch, config: DiscoveryConfig) -> DiscoveryLearner:
    if sketch.discrete:
        return TABULAR_LEARNERS[config.method](sketch, config)
    if config.method not in ("archive", "single"):
        raise InputError(
            f"the method {config.method} needs discrete actions; choose archive or single"
        )
    return PolicySearch(sketch, config)
