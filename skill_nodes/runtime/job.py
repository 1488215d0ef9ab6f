"""A request for episodes, in a form that can be sent to another process."""

import copy
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_nodes.errors import InputError, require_extra
from skill_nodes.options.bridged import transition_name
from skill_nodes.options.learned import Untrained
from skill_nodes.options.phase import Phase
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.teacher import TEACHER
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.recording.capture import Capture, spec_messages
from skill_nodes.recording.recording import Preamble, Take
from skill_nodes.recording.stretch import Moment, Stretch
from skill_nodes.recording.writer import require_unused
from skill_nodes.runtime.local import LocalRuntime


@dataclass(frozen=True)
class View:
    """Asks for the live page.

    Attributes:
        port: If it is taken, the next free one is used. 0 picks any.
        serving: The page starts episodes itself, as opposed to following those of a `run`.
    """

    port: int = 8080
    serving: bool = False


@dataclass(frozen=True)
class Job:
    """What to run, whichever runtime runs it.

    Attributes:
        procedure: A built-in name, a file, or an object, which is copied.
        use: ONNX files to put behind skills.
        arguments: Given to every skill.
        record: A new folder for a bag of the world and of the learnable skills.
        transitions: False leaves the procedure's transitions out.
        override: Settings of the procedure's world to replace, as they would be typed.
        live_calls: Skills call other programs. Only nodes that are served can.
    """

    procedure: str | Procedure
    robot: str | None = None
    use: Mapping[str, Path] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    record: Path | None = None
    realtime: bool = False
    transitions: bool = True
    view: View | None = None
    override: Mapping[str, str] = field(default_factory=dict)
    live_calls: bool = False

    def load(self) -> Procedure:
        """A fresh procedure, with the models in place."""
        procedure = load_procedure(self.procedure, self.transitions, override=self.override)
        left_out = set(map(transition_name, procedure.skills)) - procedure.skills.keys()
        if not self.transitions and (unused := left_out & self.use.keys()):
            raise InputError(
                f"{min(unused)} is a transition, and those are turned off; "
                "turn them on, or give it no model"
            )
        return procedure.with_models(self.use)

    def check(self) -> "JobRunner":
        """Find every mistake that can be found before a node starts or anything moves."""
        with ExitStack() as undo:
            runner = undo.enter_context(closing(JobRunner(self)))
            runner.procedure.require_runnable()
            if self.view:
                require_extra("view")
            if self.record:
                require_unused(self.record)
            undo.pop_all()
        return runner

    def prepared(self) -> Procedure:
        """The procedure, with the specs that its skills have in the simulation."""
        with closing(JobRunner(self)) as runner:
            return runner.procedure

    def skill_to_learn(self, name: str) -> Skill:
        """The prepared skill. The script that was recorded need not suit its present view."""
        procedure = self.load()
        procedure.skill(name).option = Untrained()
        with closing(JobRunner(self, procedure)):
            return procedure.skill(name)


class JobRunner:
    """Runs a job's episodes in this process. Making one finds the job's mistakes.

    Args:
        loaded: The procedure with the job's models in place, for a machine without the files.
        fingerprint: That of the world which such a machine must build.

    Attributes:
        preamble: What the job's bag begins with.
    """

    def __init__(
        self,
        job: Job,
        loaded: Procedure | None = None,
        fingerprint: Mapping[str, float] | None = None,
    ) -> None:
        self.procedure = loaded or job.load()
        self.world = self.procedure.make_world(job.robot)
        if fingerprint:
            self.world.require_same(fingerprint)
        self.procedure.prepare(self.world.spec, calls=job.live_calls)
        recorded = self.procedure.learnable_skills() if job.record else []
        self.preamble = Preamble(self.world.spec, spec_messages(recorded))
        self._capture = Capture(recorded) if recorded else None
        self._job = job
        self._moments: list[Moment] = []
        self._runtime = self._runtime_for(self.procedure)

    def wrap(self, wrapper: Callable[[Phase], Phase]) -> None:
        """From now on, run `wrapper(root)` in place of the prepared root."""
        wrapped = copy.copy(self._runtime.procedure)
        wrapped.root = wrapper(wrapped.root)
        self._runtime = self._runtime_for(wrapped)

    def run(self, seed: int) -> tuple[EpisodeResult, Take | None]:
        """The result and, if the job is recorded, what goes into its bag."""
        self.procedure.require_data(self._job.arguments)
        if self._capture:
            self._capture.discard()
            self._moments.clear()
        result = self._runtime.run(seed)
        if self._capture is None:
            return result, None
        world = Stretch.of(self.world.spec, 0, self._moments).clipped(self.world.spec)
        return result, Take(result.id, [world], self._capture.take(result))

    def close(self) -> None:
        self.world.close()

    def _runtime_for(self, procedure: Procedure) -> LocalRuntime:
        job, witness = self._job, self._moments.append if self._capture else None
        return LocalRuntime(procedure, self.world, job.arguments, job.realtime, witness)


def anchored(use: Mapping[str, str | Path], place: Callable[[Path], Path]) -> dict[str, str]:
    """`use` with its files where `place` puts them, so that it holds in any folder."""
    return {
        skill: TEACHER if str(file) == TEACHER else str(place(Path(file)))
        for skill, file in use.items()
    }


def parse_use(name: str, texts: Iterable[str]) -> dict[str, Path]:
    """A job's `use`, from what was typed for the flag or launch argument `name`."""
    files = parse_by_skill(name, texts, "SKILL=FILE.onnx, such as align=align.onnx")
    return {skill: Path(file).expanduser() for skill, file in files.items()}


def parse_by_skill(name: str, texts: Iterable[str], form: str) -> dict[str, str]:
    """The values of `texts` that read SKILL=VALUE. `form` shows how to write one."""
    values: dict[str, str] = {}
    for text in texts:
        skill, _, value = text.partition("=")
        if not skill or not value:
            raise InputError(f"{name} takes {form}, not {text!r}")
        if skill in values:
            raise InputError(f"{name} names the skill {skill!r} twice; keep one")
        values[skill] = value
    return values
