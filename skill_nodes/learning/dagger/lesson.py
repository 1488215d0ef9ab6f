"""One skill of a procedure with its teacher, as DAgger plays it and learns from it."""

from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skill_nodes.environments.env_group import Columns
from skill_nodes.environments.factories import make_env, make_vector_env
from skill_nodes.environments.hand_overs import is_worth_banking
from skill_nodes.environments.teacher_feed import ACTION, ACTS, MOMENT, STOPS, VIEW
from skill_nodes.environments.vector_env import GroupVectorEnv
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.tables import Rows
from skill_nodes.learning.dagger.patience import require_patience
from skill_nodes.learning.reinforcement.problem import Floats, named
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.options import Option, Teacher
from skill_nodes.options.learned import Untrained
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.options.spec import SkillSpec
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure

_LOOK_PERIOD = 0.2
"""In s. A student that sees one frame at a time learns as much from a new look as from a new
episode, which costs far more."""


class Exam:
    """The student alone, as it will be deployed. An action ends with a stop, if that is above 0.

    Attributes:
        skill: A prepared copy that takes part in no episode.
    """

    def __init__(self, procedure: Procedure, skill: str, robot: str | None) -> None:
        self._procedure, self._robot = load_procedure(procedure), robot
        self._procedure.skill(skill).option = Untrained()
        with closing(make_env(self._procedure, skill, robot)) as env:
            self.skill = env.skill
        self.action_size = len(self.skill.spec.action.names) + 1

    @property
    def pays_procedure(self) -> bool:
        """Without a goal, only what follows the skill can tell whether it did its job."""
        return not self.skill.has_goal

    @cached_property
    def banks_starts(self) -> bool:
        return is_worth_banking(self._procedure, self.skill.name, self._robot)

    def make_envs(self, count: int, **settings: Any) -> GroupVectorEnv:
        return make_vector_env(
            self._procedure,
            self.skill.name,
            self._robot,
            num_envs=count,
            autoreset_mode="Disabled",
            stop_action=True,
            **self._settings(),
            **settings,
        )

    def as_rows(self, observations: Columns) -> Rows:
        """Records, with a field for each of `observations`."""
        observations = named(observations, self.skill.spec)
        dtype = [(name, each.dtype, each.shape[1:]) for name, each in observations.items()]
        rows = np.empty(len(next(iter(observations.values()))), dtype)
        for name, values in observations.items():
            rows[name] = values
        return rows

    def to_environment(self, action: Floats) -> NDArray[np.float64]:
        return action.astype(np.float64)

    def _settings(self) -> dict[str, Any]:
        return {"later_phases": self.pays_procedure and "only", "overrule_script": False}


class Lesson(Exam):
    """The teacher labels every tick. A stop ends the episode, and nothing after it is run.

    Args:
        model: Takes the place of the teacher's option.

    Attributes:
        teacher_spec: What the teacher sees.
    """

    def __init__(
        self, procedure: Procedure, skill: str, robot: str | None, model: Option | None
    ) -> None:
        super().__init__(procedure, skill, robot)
        flaws = self._procedure.imperfections
        stacks = any(shape.frames > 1 for shape in image_shapes(self.skill.spec, "dagger").values())
        if flaws and flaws.of_looks and not (flaws.look_period or stacks):
            self._procedure.imperfections = replace(flaws, look_period=_LOOK_PERIOD)
        taught = self._procedure.skill(skill)
        if model:
            taught.teacher = Teacher(model, taught.teacher.observe, taught.teacher.sensors)
        env = make_env(self._procedure, skill, robot, stop_action=True, **self._settings())
        with closing(env):
            assert env.feed
            self.teacher_spec = spec = env.feed.teaching.spec
            require_patience(env)
        marks = [spec.types[name].privileged for name in spec.vectors]
        self._privileged = np.repeat(np.array(marks, bool), list(spec.vectors.values()))

    @property
    def pays_procedure(self) -> bool:
        return False

    def examples(self, rows: Rows) -> Examples:
        """From the rows of one whole run."""
        # Where a goal ends the skill, a stop can only fail.
        stops = rows[STOPS] * (not self.skill.has_goal)
        taken = np.maximum(np.arange(len(rows)) - rows[MOMENT][:, 2], 0)
        observations, images = inputs_in(rows, self.skill.spec)
        examples = Examples(
            observations=observations,
            # They followed the actions that were played, and so say nothing about the labels.
            changes=torch.zeros_like(observations),
            actions=_tensor(rows[ACTION])[:, None],
            stops=_tensor(stops),
            acted=_tensor(rows[ACTS]),
            privileged=_tensor(rows[VIEW][taken][:, self._privileged]),
            images=images,
        )
        return examples.take((examples.acted + examples.stops)[:, 0] > 0)

    def _settings(self) -> dict[str, Any]:
        return {"teacher": "labels"}


def inputs_in(rows: Rows, spec: SkillSpec) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    """The student's joined vectors, and its images."""
    vectors = rows[JOINED] if spec.vectors else np.zeros((len(rows), 0), np.float32)
    return _tensor(vectors), {name: _tensor(rows[name]) for name in spec.arrays}


def _tensor(field: Rows) -> torch.Tensor:
    """A record's field may not be aligned as torch needs it."""
    return torch.from_numpy(np.array(field, order="C"))
