"""A teacher: an option that may read what only a simulation knows, for a student to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from numpy.typing import ArrayLike

from skill_nodes.errors import within
from skill_nodes.options.chunks import Chunked, Chunking
from skill_nodes.options.context import Context
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.preprocessors import Preprocessor
from skill_nodes.options.spec import Observation, SkillSpec, WorldSpec
from skill_nodes.options.subtask import Subtask

TEACHER = "teacher"
"""In the place of a model's file, it stands for the skill's teacher."""


@dataclass
class Teacher:
    """Acts in its skill's action space, and sees the world in its own way.

    Attributes:
        option: What decides. By default the skill's own script.
        observe: By default the skill's own.
        sensors: As a skill's. Only a simulation needs to have them.
    """

    option: Option | None = None
    observe: Sequence[Preprocessor] | None = None
    sensors: Sequence[str] = ()
    problem: str = field(default="", init=False, repr=False)

    @classmethod
    def unavailable(cls, problem: str) -> Self:
        """One that says why it cannot run, and only when it is asked to."""
        teacher = cls()
        teacher.problem = problem
        return teacher


class Teaching(Option):
    """A teacher at work. It ignores the skill's view, and goes by what `look` was last shown.

    Attributes:
        spec: What the teacher sees and does. Known after `prepare_view`.
        view: Its own view of the world.
    """

    def __init__(self, option: Option, subtask: Subtask, chunks: Chunking) -> None:
        self.option, self._subtask = option, subtask
        self._played = option if option.horizon is None else Chunked(option, chunks)

    def prepare_view(self, skill: str, world: WorldSpec) -> None:
        try:
            self.spec = self._subtask.prepare(skill, world)
        except Exception as error:
            raise within("its teacher", error, TEACHER) from error
        self._types = world.types | self.spec.types

    def prepare(self, spec: SkillSpec) -> None:
        try:
            self._played.prepare(self.spec)
        except Exception as error:
            raise within("its teacher", error, TEACHER) from error

    def start_view(self, context: Context) -> None:
        """Begin a run of the skill, before the first `look`."""
        self.context = replace(context, types=self._types)
        self._subtask.start(self.context)

    def look(self, world: Observation) -> None:
        """Call it once per tick."""
        self.view = self._subtask.view(world)

    def can_start(self, observation: Observation) -> bool:
        return self._played.can_start(self.view)

    def start(self, observation: Observation, context: Context) -> None:
        self._played.start(self.view, self.context)

    def termination(self, observation: Observation) -> float:
        return self._played.termination(self.view)

    def act(self, observation: Observation) -> ArrayLike | Chunk:
        return self._played.act(self.view)

    def outcome(self, observation: Observation) -> Outcome:
        return self._played.outcome(self.view)

    def progress(self, observation: Observation) -> float | None:
        return self._played.progress(self.view)

    def stop(self) -> None:
        self._played.stop()
