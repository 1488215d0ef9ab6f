"""The option that stands in for a learner inside the procedure."""

from typing import Any

from skill_nodes.options import Chunking, Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.chunks import Chunked


class Learner(Option):
    """Takes its actions from outside, and the rest of the contract from the skill's own option.

    Args:
        stops_itself: The learner decides when to stop, in place of the option.

    Attributes:
        action: What to do on this tick.
        stopping: The probability of stopping on this tick.
    """

    def __init__(self, option: Option, stops_itself: bool) -> None:
        self._own = option if option.horizon is None else Chunked(option, Chunking(replan_after=1))
        self._stops_itself = stops_itself
        self.action: Any = None
        self.stopping: float = False

    def prepare(self, spec: SkillSpec) -> None:
        self._own.prepare(spec)

    def can_start(self, observation: Observation) -> bool:
        return self._own.can_start(observation)

    def start(self, observation: Observation, context: Context) -> None:
        self.stopping = False
        self._own.start(observation, context)

    def termination(self, observation: Observation) -> float:
        return self.stopping if self._stops_itself else self._own.termination(observation)

    def act(self, observation: Observation) -> Any:
        if not self._stops_itself:
            self._own.act(observation)  # Its termination may rest on state that `act` keeps.
        return self.action

    def outcome(self, observation: Observation) -> Outcome:
        return Outcome.success() if self._stops_itself else self._own.outcome(observation)

    def stop(self) -> None:
        self._own.stop()
