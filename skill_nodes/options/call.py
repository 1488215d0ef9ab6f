"""An option that calls on the rest of the cell: another program's action, service or topic.

It deals in plain values. A node connects it to a `Line`; without one, its stand-in runs.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from skill_nodes.errors import InputError, require_choice, within
from skill_nodes.options.action_spaces import ActionSpace, Actuators
from skill_nodes.options.answers import (
    CALL_FAILED,
    Answer,
    Failure,
    Line,
    as_outcome,
    flattened,
    mismatch,
    nested,
)
from skill_nodes.options.context import Context
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.learned import Learned
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import as_payload
from skill_nodes.options.references import follow, name_in, require_reference
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, SkillSpec, WorldSpec

_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_NAME_LENGTH = 120
"""With a namespace and the suffixes of an action, it must fit in the 247 that ROS allows."""
_TYPE = re.compile(r"([a-z]\w*)/(?:(\w+)/)?([A-Z]\w*)", re.ASCII)
_LENDABLE = ("arm", "gripper")
_NONE: Mapping[str, Any] = MappingProxyType({})


class NoActuators(ActionSpace):
    """Drives nothing."""

    groups = ()

    def prepare(self, world: WorldSpec) -> ActionSpec:
        return ActionSpec((), (), ())

    def command(self, action: Array, observation: Observation) -> Command:
        return {}


@dataclass
class CallStandIn:
    """What happens in place of a call where none is made, as in a simulation.

    Attributes:
        result: The fields of the answer that later phases read, besides those that are expected.
        option: A script that does what the server would. Its data is added to `result`.
        action: What that script commands. By default, all actuators.
        seconds: Without a script, the answer takes this long.
    """

    result: Mapping[str, Any] = field(default_factory=dict)
    option: Option | None = None
    action: ActionSpace | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        require_seconds("seconds", self.seconds)
        self.result = as_payload(self.result)
        for path in flattened(self.result):
            if not re.fullmatch(r"[A-Za-z_]\w*(\.\w+){0,20}", path):
                raise InputError(f"{path!r} names no field of an answer", ("result",))
        if isinstance(self.option, Call | Learned) or getattr(self.option, "horizon", None):
            raise InputError("a stand-in's `option` must be a script without chunks", ("option",))
        if self.option and self.seconds:
            raise InputError("give a stand-in either `option` or `seconds`", ("seconds",))
        if self.action and not self.option:
            raise InputError("a stand-in's `action` needs an `option` to choose it", ("action",))


class Call(Option):
    """The base of the four. Each makes some of these attributes its settings.

    Attributes:
        kind: The middle of its type's name.
        answered: Whether a message comes back.
        live: The call is really made. `Skill.make_calls` sets it.
        line: Set by the node that serves a live call.
        checker: Where its type is known, refuses values by path: to send, and to expect.
    """

    kind: ClassVar[str]
    answered: ClassVar[bool] = True
    name: str
    type: str
    fields: Mapping[str, Any] = _NONE
    fields_from: Mapping[str, str] = _NONE
    fields_observed: Mapping[str, str] = _NONE
    expect: Mapping[str, Any] = _NONE
    expect_from: Mapping[str, str] = _NONE
    returns: str = "result"
    timeout: float
    lend: Sequence[str] = ()
    stand_in: CallStandIn | None

    def __post_init__(self) -> None:
        if len(self.name) > _MAX_NAME_LENGTH or not _NAME.fullmatch(self.name):
            raise InputError(f"{self.name!r} is no ROS name; write one like /valve/open", ("name",))
        parts = _TYPE.fullmatch(self.type)
        if not parts or parts[2] not in (None, self.kind):
            problem = f"write the type as PACKAGE/{self.kind}/Name, not {self.type!r}"
            raise InputError(problem, ("type",))
        self.type = f"{parts[1]}/{self.kind}/{parts[3]}"
        require_seconds("timeout", self.timeout)
        if not self.returns.isidentifier() or self.returns == CALL_FAILED:
            raise InputError(f"{self.returns!r} cannot name the answer", ("returns",))
        for reference in (*self.references, *self.fields_observed.values()):
            require_reference(reference)
        given = [*flattened(self.fields), *self.fields_from, *self.fields_observed]
        for path in given:
            if given.count(path) > 1:
                raise InputError(f"the field {path!r} is given twice; remove one", (path,))
        for group in self.lend:
            require_choice("actuator group to lend", group, _LENDABLE)
        self.live = False
        self.line: Line | None = None
        self.checker: Callable[[Mapping[str, Any], Mapping[str, Any]], None] | None = None

    @property
    def references(self) -> list[str]:
        """The arguments and results that it reads."""
        return [*self.fields_from.values(), *self.expect_from.values()]

    @property
    def sensors(self) -> list[str]:
        return [name_in(reference) for reference in self.fields_observed.values()]

    @property
    def lent(self) -> tuple[str, ...]:
        """The groups that another program drives meanwhile."""
        return tuple(dict.fromkeys(self.lend)) if self.live else ()

    @property
    def action_space(self) -> ActionSpace:
        if self.stand_in and self.script:
            return self.stand_in.action or Actuators()
        return NoActuators()

    @property
    def script(self) -> Option | None:
        """That of its stand-in, if that runs."""
        return self.stand_in.option if self.stand_in and not self.live else None

    def require_runnable(self) -> None:
        if not (self.live or self.stand_in):
            ways = "serve it on hardware" + ("" if self.lend else " or with --live-calls")
            raise InputError(
                f"it would reach {self.name}, which a simulation, a training or a dry run must "
                f"not; give it a `stand_in` (at least `stand_in: {{}}`), or {ways}",
                ("option",),
            )

    def prepare(self, spec: SkillSpec) -> None:
        for reference in self.fields_observed.values():
            require_choice("observation", name_in(reference), spec.observations)
        if self.script:
            try:
                self.script.prepare(spec)
            except InputError as error:
                raise within("its stand-in", error, "stand_in") from error

    def require_fit(self, values: Mapping[str, Any]) -> None:
        """Stop if a field cannot take its value. `values` has some of its `references`."""
        if self.checker:
            self.checker(_filled(self.fields_from, values), _filled(self.expect_from, values))

    def observed(self, observation: Observation) -> Iterator[tuple[str, Array]]:
        """Each path of `fields_observed` with its value."""
        for path, reference in self.fields_observed.items():
            name = name_in(reference)
            yield path, np.asarray(follow(reference, {name: observation[name].tolist()}))

    def can_start(self, observation: Observation) -> bool:
        return self.script is None or self.script.can_start(observation)

    def start(self, observation: Observation, context: Context) -> None:
        self.require_runnable()
        self._context, self._acted = context, False
        self._answer: Answer | None = None
        values = {reference: context.argument(reference) for reference in self.references}
        self.require_fit(values)
        given = _filled(self.fields_from, values)
        self._expected = flattened(self.expect) | _filled(self.expect_from, values)
        if self.live:
            assert self.line
            self.line.open({**given, **dict(self.observed(observation))}, self._expected)
        elif self.script:
            self.script.start(observation, context)

    def termination(self, observation: Observation) -> float:
        if self._answer is None:
            self._answer = self._hear() if self.live else self._pretend(observation)
        return float(self._answer is not None)

    def act(self, observation: Observation) -> ArrayLike | Chunk:
        # Not in `start`: a skill that ends on its first tick must not have called anyone.
        self._acted = True
        if self.live and self.line:
            self.line.send()
        return self.script.act(observation) if self.script else ()

    def outcome(self, observation: Observation) -> Outcome:
        assert self._answer
        answer = self._answer if self.answered else self._answer._replace(result=None)
        return as_outcome(
            answer, self.returns if self.answered else "", self._context.previous.data
        )

    def stop(self) -> None:
        if self.live and self.line:
            self.line.close()
        elif self.script:
            self.script.stop()

    def _hear(self) -> Answer | None:
        answer = self.line.poll() if self.line and self._acted else None
        return answer and self._judged(answer)

    def _pretend(self, observation: Observation) -> Answer | None:
        assert self.stand_in
        context, script, text = self._context, self.script, f"a stand-in for {self.name} answered"
        if script is None and self._acted:
            if context.elapsed_seconds >= (self.stand_in.seconds or 0):
                return self._judged(Answer(None, text, self._pretended_result()))
        elif script and context.rng.random() < script.termination(observation):
            outcome = script.outcome(observation)
            failure = None if outcome.succeeded else Failure.ABORTED
            data = self._pretended_result() | as_payload(outcome.data)
            return self._judged(Answer(failure, outcome.text or text, data))
        if context.elapsed_seconds >= self.timeout:
            return Answer(Failure.TIMED_OUT, f"its stand-in took over {self.timeout:g} s")
        return None

    def _pretended_result(self) -> dict[str, Any]:
        """It is as expected, except where the stand-in says otherwise."""
        assert self.stand_in
        return dict(nested(self._expected | flattened(self.stand_in.result)))

    def _judged(self, answer: Answer) -> Answer:
        """`answer`, as a failure unless it is as expected."""
        if answer.failure or answer.result is None:
            return answer
        expected = self._expected
        if self.kind != "msg" and isinstance(answer.result.get("success"), bool):
            expected = {"success": True, **expected}
        if unmet := mismatch(answer.result, expected):
            return answer._replace(failure=Failure.UNEXPECTED, text=f"{self.name} said {unmet}")
        return answer


def _filled(references: Mapping[str, str], values: Mapping[str, Any]) -> dict[str, Any]:
    return flattened({path: values[name] for path, name in references.items() if name in values})
