"""The option that stands in for a learner inside the procedure."""

from typing import Any

from skill_nodes.options import Chunking, Context, Observation, Option, SkillSpec
from skill_nodes.options.chunks import Chunked
from skill_nodes.options.learned import Learned, Untrained


class ExternalPolicy(Learned):
    """Takes its actions from outside, in the place of a skill's `option`.

    Args:
        stops_itself: The learner decides when to stop, in place of the option.

    Attributes:
        action: What to do on this tick.
        stopping: The probability of stopping on this tick.
    """

    def __init__(self, option: Option, stops_itself: bool) -> None:
        # The skill itself keeps a script at work, so only a model's termination is kept here.
        self.borrows_termination = not (stops_itself or isinstance(option, Learned))
        own = option if isinstance(option, Learned) and not stops_itself else Untrained()
        self._own = own if own.horizon is None else Chunked(own, Chunking(replan_after=1))
        self.action: Any = None
        self.stopping: float = False

    def prepare(self, spec: SkillSpec) -> None:
        self._own.prepare(spec)

    def start(self, observation: Observation, context: Context) -> None:
        self.stopping = False
        self._own.start(observation, context)

    def termination(self, observation: Observation) -> float:
        return self.stopping or self._own.termination(observation)

    def act(self, observation: Observation) -> Any:
        self._own.act(observation)  # It moves the model's chunk on.
        return self.action

    def stop(self) -> None:
        self._own.stop()
