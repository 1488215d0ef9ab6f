"""One skill of a procedure, as the learners see it."""

from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skill_nodes.environments.env_group import Columns
from skill_nodes.environments.factories import make_env, make_vector_env
from skill_nodes.environments.hand_overs import is_worth_banking
from skill_nodes.environments.teacher_feed import VIEW
from skill_nodes.environments.vector_env import GroupVectorEnv
from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import LearningTask, resolve
from skill_nodes.learning.reinforcement.config import ReinforcementConfig, ReplayConfig
from skill_nodes.learning.reinforcement.hindsight import GoalSlots, Hindsight, find_judge
from skill_nodes.learning.reinforcement.one_hot import OneHotActions
from skill_nodes.learning.vision.frozen import FrozenEncoder
from skill_nodes.options import Keep, SkillSpec, Teacher
from skill_nodes.options.learned import Untrained
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.options.teacher import TEACHER
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure

Floats = NDArray[np.float32]
_WIDEST_RANGE = 1e6
_MOST_CHOICES = 10_000


def named(observations: Columns, spec: SkillSpec) -> Columns:
    """As a model's inputs. In an environment, a lone image has lost its name."""
    if JOINED in observations and len(spec.types) == len(spec.arrays) == 1:
        return {
            (next(iter(spec.arrays)) if name == JOINED else name): values
            for name, values in observations.items()
        }
    return observations


class Problem:
    """Learners act from -1 to 1, or pick a choice counted from 0. This class translates.

    Args:
        encoder: Of the skill's images. In a row, its features follow the joined vectors.

    Attributes:
        config: With every derived setting resolved.
        skill: A prepared copy that takes part in no episode.
        stops: The policy decides when to stop, by one more action value: above 0 it stops.
        pays_procedure: The only reward is the procedure's score, on the skill's last step.
        in_environment: The procedure's base is a Gymnasium environment, not an arm.
        choices: How many there are, if the action is one discrete value, and otherwise 0.
        low, high: The bounds of the skill's actions, as `one_hot` widens them.
        observation_size: Of the part of a row that the policy sees.
        action_size: Of the learners' actions.
        critic_size: How many values the critics alone see. In a row, they follow the observation.
    """

    def __init__(
        self,
        source: str | Path | Procedure,
        skill: str,
        robot: str | None,
        config: ReinforcementConfig,
        encoder: FrozenEncoder | None = None,
    ) -> None:
        self.encoder = encoder
        procedure = load_procedure(source)
        environment, chosen = procedure.environment, procedure.skill(skill)
        # The model will replace the option, so the option's termination must not help it now.
        chosen.option = Untrained()
        self._procedure, self._robot = procedure, robot
        names = getattr(config, "critic_observes", "").replace(",", " ").split()
        if names and names != [TEACHER]:
            chosen.teacher = Teacher(observe=[Keep(names)])
        with closing(make_env(procedure, skill, robot, teacher="view" if names else None)) as env:
            self.skill, self.spec = env.skill, env.skill.spec
        self.observation_size = self.spec.observation_size + (encoder.size if encoder else 0)
        self.critic_size = 0
        if env.feed:
            env.feed.teaching.spec.require_vectors("a critic")
            self.critic_size = env.feed.teaching.spec.observation_size
        self.config = config = resolve(config, LearningTask(procedure, robot, self.skill))
        self.in_environment = environment is not None
        self.horizon, self.stops = config.horizon, config.stop
        self.pays_procedure = config.reward == "procedure"

        action = self.spec.action
        single = action.discrete and len(action.names) == 1
        self.one_hot = OneHotActions(action, config.one_hot and not single)
        self.low, self.high = self.one_hot.low, self.one_hot.high
        self.choices = int(action.high[0] - action.low[0]) + 1 if single else 0
        self.action_size = len(self.low) + self.stops
        self.goal = GoalSlots.of(self.spec)
        self.hindsight = None
        if isinstance(config, ReplayConfig) and config.hindsight != "none":
            if self.goal is None:
                raise InputError(
                    f"skill {skill!r} has no goal, so it has no hindsight; let it observe "
                    "achieved_goal and desired_goal, or leave --hindsight out"
                )
            judge = find_judge(env.skill, environment)
            self.hindsight = Hindsight(self.goal, judge, config.hindsight, config.hindsight_share)
        self._require_fit(config)

    @cached_property
    def banks_starts(self) -> bool:
        """Whether a stored start saves time, and gives just the episode that a replay would."""
        return is_worth_banking(self._procedure, self.spec.skill, self._robot)

    def make_envs(self, count: int, **settings: Any) -> GroupVectorEnv:
        """They reset only when asked. `settings` are more of `make_vector_env`'s."""
        return make_vector_env(
            self._procedure,
            self.spec.skill,
            self._robot,
            num_envs=count,
            autoreset_mode="Disabled",
            action_repeat=self.horizon,
            later_phases="only" if self.pays_procedure else False,
            stop_action=self.stops,
            teacher="view" if self.critic_size else None,
            overrule_script=False,  # Nor will the model, once it is deployed.
            **settings,
        )

    def as_rows(self, observations: Columns) -> Floats:
        """What the learners keep of the environments' `observations`."""
        seen = (
            self.encoder.rows(named(observations, self.spec))
            if self.encoder
            else observations[JOINED]
        )
        return np.hstack((seen, observations[VIEW])) if self.critic_size else seen

    def to_environment(self, action: Floats) -> NDArray[np.float64]:
        """One action or a batch."""
        if self.choices:
            return np.asarray(action + self.low)
        unit = action.clip(-1, 1).astype(np.float64)
        motion = unit[..., : len(self.low)]
        motion[...] = self.low + (motion + 1) / 2 * (self.high - self.low)
        if not self.one_hot.scores:
            return unit
        for scores in self.one_hot.scores:
            unit[..., scores] = action[..., scores]  # Clipping would make ties.
        return self.one_hot.narrow(torch.from_numpy(unit)).numpy()

    def from_skill(self, actions: NDArray[Any], stop: bool = False) -> Floats:
        """The one action that stands for the skill's own `actions` over several ticks."""
        if self.choices:
            return np.array(actions[0] - self.low, np.float32)
        span = np.maximum(self.high - self.low, 1e-12)
        unit = 2 * (self.one_hot.widen(actions).mean(0) - self.low) / span - 1
        return np.array([*unit, 2 * stop - 1][: self.action_size], np.float32)

    def _require_fit(self, config: ReinforcementConfig) -> None:
        skill, algo = f"skill {self.spec.skill!r}", config.algo
        if not self.encoder:
            self.spec.require_vectors(algo)
        if self.observation_size == 0:
            raise InputError(f"{skill} observes nothing, so there is nothing to learn from")
        if algo == "dqn" and not self.choices:
            raise InputError(f"dqn needs one discrete action, which {skill} lacks; use ppo or sac")
        if self.choices and algo not in ("dqn", "ppo"):
            raise InputError(f"{algo} cannot learn the discrete action of {skill}; use dqn or ppo")
        if self.choices > _MOST_CHOICES or (self.high - self.low).max() > _WIDEST_RANGE:
            raise InputError(
                f"{algo} explores the whole range of each action, so those of {skill} need tighter "
                f"bounds than {self.spec.action}; give its action space the bounds that matter, in "
                "a Gymnasium environment with gymnasium.wrappers.TransformAction"
            )
        if self.stops and self.spec.action.discrete:
            raise InputError(f"a discrete action cannot learn to stop; give {skill} `succeed_when`")
        if self.hindsight and self.critic_size:
            raise InputError("hindsight cannot change a goal in critic_observes; leave one out")
        if self.hindsight and (self.stops or self.pays_procedure):
            raise InputError("hindsight pays for reaching goals; leave `reward` and `stop` unset")
        if self.stops and not self.pays_procedure and algo != "iql":
            raise InputError(
                f"{skill} would be paid for claiming success at once; give it `succeed_when`, "
                "or set reward=procedure, or set stop=false"
            )
