"""The algorithms, a file each."""

from collections.abc import Callable
from typing import Any

from skill_nodes.learning.reinforcement.learners.base import Learner
from skill_nodes.learning.reinforcement.learners.dqn import Dqn
from skill_nodes.learning.reinforcement.learners.iql import Iql
from skill_nodes.learning.reinforcement.learners.ppo import Ppo
from skill_nodes.learning.reinforcement.learners.sac import Sac
from skill_nodes.learning.reinforcement.learners.td3 import Ddpg, Td3
from skill_nodes.learning.reinforcement.problem import Problem

LEARNERS: dict[str, Callable[[Problem, Any], Learner]] = {
    "iql": Iql,
    "sac": Sac,
    "td3": Td3,
    "ddpg": Ddpg,
    "dqn": Dqn,
    "ppo": Ppo,
}
