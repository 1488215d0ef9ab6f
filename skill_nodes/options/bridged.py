"""A skill with a transition in front of it."""

from skill_nodes.options.flow import Serial
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Observation
from skill_nodes.options.subtask import Subtask


class Bridged(Serial):
    """Runs `transition`, then `skill`. An episode's first skill has nothing to bridge from."""

    _keeps_data = True

    def __init__(self, transition: Skill, skill: Phase) -> None:
        transition.is_transition = True
        super().__init__(transition, skill)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        transition, skill = self.children
        if last is None:
            self._bridging = bool(self._context.episode.runs)
            return transition if self._bridging else skill
        return skill if self._bridging and self._finished == 1 and last.succeeded else last


def transition_name(skill: str) -> str:
    return f"to_{skill}"


def usual_subtask(target: Skill, replaced: Skill | None) -> Subtask:
    """What a transition to `target` has unless it says otherwise."""
    model = (replaced or target).subtask
    guard = replaced.subtask.fail_when if replaced else None
    return Subtask(
        sensors=model.sensors,
        observe=model.observe,
        action=model.action,
        fail_when=guard,
        fitted=model.fitted,
    )
