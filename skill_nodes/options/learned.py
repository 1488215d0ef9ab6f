"""Options that were learned, as opposed to scripted."""

from skill_nodes.options.context import Model
from skill_nodes.options.option import Option
from skill_nodes.options.spec import Observation, SkillSpec


class Learned(Option):
    """A policy that a model or a learner supplies. Its stop is a claim, which the skill checks.

    Attributes:
        identity: Which model it is, for the record of each run.
        borrows_termination: It has none of its own, and uses that of the script that it replaces.
        overrules_script: Its stop ends the run even if the script beside it has not finished.
    """

    identity = Model()
    borrows_termination = False
    overrules_script = False


class Untrained(Learned):
    """Holds the place of a model that is yet to be made. It never stops."""

    def prepare(self, spec: SkillSpec) -> None:
        self._rest = [0.0] * len(spec.action.names)

    def act(self, observation: Observation) -> list[float]:
        """Only a learner that has taken the skill over asks, and it acts in its own way."""
        return self._rest
