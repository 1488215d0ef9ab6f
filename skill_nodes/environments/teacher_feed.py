"""What a skill's teacher makes of each tick while a learner acts, as more observations."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import within
from skill_nodes.options import Chunking, Observation, ObservationSpec, Option, Skill
from skill_nodes.options.learned import Untrained
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.skill import require_probability
from skill_nodes.options.teacher import TEACHER

VIEW = "teacher/view"
"""Its vectors, joined."""
ACTION, ACTS, STOPS = "teacher/action", "teacher/acts", "teacher/stops"
"""The last two are the probabilities that it goes on, and that it ends in success."""
MOMENT = "teacher/moment"
"""The low bits of the episode's seed, the run's tick, and the oldest image's age in ticks."""


def has_memory(option: Option) -> bool:
    """An option resets its state in `start`, so one without that has none."""
    return type(option).start is not Option.start


class TeacherFeed:
    """The teacher of `skill`, which is not yet prepared, sees every tick of a run in order.

    Once it has ended, one with memory says no more in that run. Any other starts again.

    Args:
        labels: It also says what it would do. Otherwise only its view is wanted.
    """

    def __init__(self, skill: Skill, labels: bool) -> None:
        self._skill, self._labels = skill, labels
        # Its actions are dropped, so a chunk is stale by the next tick. The script may run too.
        teaching = skill.teaching(Chunking(replan_after=1), None if labels else Untrained())
        self.teaching = copy.deepcopy(teaching)
        self._running = self._silent = False

    def prepare(self) -> Types:
        """Call it once the skill is prepared. Returns the types of what is fed."""
        skill, teaching = self._skill, self.teaching
        with skill.blamed():
            teaching.prepare_view(skill.name, skill.world)
            teaching.prepare(skill.spec)
        self._inputs, self._images = ModelInputs(teaching.spec), list(skill.spec.arrays)
        sizes = {VIEW: teaching.spec.observation_size}
        if self._labels:
            sizes |= {ACTION: len(skill.spec.action.names), ACTS: 1, STOPS: 1}
        types = {name: ObservationSpec((size,), "float32") for name, size in sizes.items()}
        return types | ({MOMENT: ObservationSpec((3,), "int32")} if self._labels else {})

    def begin(self, world: Observation) -> Observation:
        """For the first tick of the skill's run."""
        self.close()
        self._context, self._silent = self._skill.context.private_copy(), False
        with self._skill.blamed():
            self.teaching.start_view(self._context)
        return self.follow(world)

    def follow(self, world: Observation) -> Observation:
        try:
            self.teaching.look(world)
            fed = {VIEW: self._inputs.joined(self.teaching.view)}
            return fed | self._label() | {MOMENT: self._moment()} if self._labels else fed
        except Exception as error:
            where = f"the teacher of skill {self._skill}"
            if isinstance(error, KeyError) and self._skill.teacher.observe is None:
                where += ", which sees only what the skill sees until `teacher` has an `observe`"
            raise within(where, error, "skills", self._skill.name, TEACHER) from error

    def close(self) -> None:
        if self._running:
            self._running = False
            self.teaching.stop()

    def _label(self) -> dict[str, NDArray[Any]]:
        teaching, view = self.teaching, self.teaching.view
        if not (self._running or self._silent) and teaching.can_start(view):
            teaching.start(view, self._context)
            self._running = True
        action, acts, stops = np.zeros(len(self._skill.spec.action.names)), 0.0, 0.0
        if self._running:
            stops = require_probability(teaching.termination(view))
            if acts := 1 - stops:
                action = self._skill.bounded(teaching.act(view))
            else:
                stops, self._silent = teaching.outcome(view).succeeded, has_memory(teaching.option)
                self.close()
        return {ACTION: action, ACTS: np.array([acts]), STOPS: np.array([stops])}

    def _moment(self) -> NDArray[Any]:
        context = self._context
        taken = (round(context.stamp(name) * context.rate) for name in self._images)
        tick = context.episode.tick
        seed = context.episode.seed % 2**31
        return np.array([seed, context.elapsed, tick - min(taken, default=tick)])
