"""The option that stands in for a learner inside the procedure."""

from typing import Any

from skill_nodes.options import Chunking, Context, Observation, Skill, SkillSpec
from skill_nodes.options.chunks import Chunked
from skill_nodes.options.learned import Learned, Untrained
from skill_nodes.options.replacement import reports


class ExternalPolicy(Learned):
    """Takes its actions from outside, in the place of the option of `skill`.

    Args:
        stops_itself: The learner decides when to stop, in place of the option.

    Attributes:
        action: What to do on this tick.
        stopping: The probability of stopping on this tick.
    """

    def __init__(self, skill: Skill, stops_itself: bool) -> None:
        option = skill.option
        # The skill itself keeps a script at work, so only a model's termination is kept here.
        self.borrows_termination = not (stops_itself or isinstance(option, Learned))
        own = option if isinstance(option, Learned) and not stops_itself else Untrained()
        self._own = own if own.horizon is None else Chunked(own, Chunking(replan_after=1))
        follows = self.borrows_termination or reports(skill.script)
        stoppers = (own, skill.script) if follows else (own,)
        self._stoppers = [each for each in stoppers if each and (each.horizon or not each._endless)]
        self.action: Any = None
        self.stopping: float = False

    @property
    def takes_batches(self) -> bool:
        """Whether `may_stop` can stand in for the options that would stop the run."""
        return all(vars(type(option)).get("stops_in_batches", False) for option in self._stoppers)

    def may_stop(self, views: Observation) -> Any:
        """For each row of `views`, whether anything but the learner may stop the run there."""
        return sum(option.termination(views) != 0 for option in self._stoppers) > 0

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
