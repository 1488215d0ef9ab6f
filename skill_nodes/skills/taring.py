"""The option that tares `tool_wrench`."""

import math
from dataclasses import dataclass
from typing import ClassVar

from skill_nodes.errors import InputError
from skill_nodes.options import Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.requests import TARE, TOOL_WRENCH
from skill_nodes.options.spec import size_of


@dataclass
class Tare(Option):
    """Makes the present `tool_wrench` its zero, until the episode ends or is tared again.

    Needs `action: {actuators: tare}`.

    Attributes:
        seconds: It takes at least this long, to average out noise.
        tolerance: It goes on until the force that is left is below this, in N.
    """

    seconds: float = 0.1
    tolerance: float = 0.5
    sensors: ClassVar[tuple[str, ...]] = (TOOL_WRENCH,)

    def __post_init__(self) -> None:
        require_seconds("seconds", self.seconds)
        if self.tolerance <= 0:
            raise InputError("tolerance must be above zero", ("tolerance",))

    def prepare(self, spec: SkillSpec) -> None:
        size_of(TOOL_WRENCH, spec.observations, 6)
        if spec.action.names != (TARE,):
            raise InputError(f"its option needs `action: {{actuators: {TARE}}}`", ("action",))

    def start(self, observation: Observation, context: Context) -> None:
        self._context, self._before = context, _force(observation)

    def termination(self, observation: Observation) -> float:
        waited = self._context.elapsed_seconds >= self.seconds
        return float(waited and _force(observation) < self.tolerance)

    def act(self, observation: Observation) -> float:
        return 1.0

    def outcome(self, observation: Observation) -> Outcome:
        return Outcome.success(f"took out {self._before:.2f} N")


def _force(observation: Observation) -> float:
    return math.hypot(*observation[TOOL_WRENCH][:3])
