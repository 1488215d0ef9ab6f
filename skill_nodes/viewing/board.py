"""The live page's text: the procedure's tree, how each skill stands, and the last episodes."""

from collections import Counter, deque

from skill_nodes.evaluation.tally import cause_of_failure, why_not_counted
from skill_nodes.options.phase import Phase
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import skills_in
from skill_nodes.runtime.state import SkillStatus
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.outline import outline

_EPISODES_SHOWN = 3


class Board:
    """
    Args:
        remote: The skills run in other processes, so `root` does not tell which models they have.

    Attributes:
        statuses: By skill, for the newest episode.
        seed: Of that episode, or of the scene that a reset has drawn since.
    """

    def __init__(self, root: Phase, remote: bool = False) -> None:
        self._root = root
        self._models = dict.fromkeys(skills_in(root), "not heard from yet") if remote else {}
        self._rows = outline(root, self._models)
        self._heard: dict[str, SkillStatus] = {}
        self.clear()

    def clear(self, seed: int | None = None) -> None:
        """Forget every episode so far, even one whose end has yet to be told."""
        self.statuses: dict[str, SkillStatus] = {}
        self.seed = seed
        self._episode = 0
        self._forgotten = {status.episode for status in self._heard.values()}
        self._results: deque[EpisodeResult] = deque(maxlen=_EPISODES_SHOWN)
        self._counts: Counter[str] = Counter()

    def note_skill(self, status: SkillStatus) -> None:
        if self._models.get(status.name, "") != status.model_file:
            self._models[status.name] = status.model_file
            self._rows = outline(self._root, self._models)
        status = status._replace(model_file="")
        repeated, self._heard[status.name] = self._heard.get(status.name) == status, status
        if repeated or not status.episode or status.episode in self._forgotten:
            return
        if result := next((each for each in self._results if each.id == status.episode), None):
            if self._episode != result.id and self._is_running():
                return  # It was overtaken by the next episode.
            status = _concluded(status, result)
        if status.episode != self._episode:
            # Skills that clients drive one by one each have an episode of their own.
            self.statuses = {name: old for name, old in self.statuses.items() if not old.outcome}
        self.statuses[status.name], self._episode, self.seed = status, status.episode, status.seed

    def note_result(self, result: EpisodeResult) -> None:
        if result.id in self._forgotten:
            return
        self._results.appendleft(result)
        self._counts[_kind(result)] += 1
        for name, status in self.statuses.items():
            if status.episode == result.id:
                self.statuses[name] = _concluded(status, result)

    def html(self) -> str:
        return render(
            "board.html",
            rows=self._rows,
            statuses=self.statuses,
            state=_state,
            counts=self._counts,
            verdicts=[(result.seed, _verdict(result)) for result in self._results],
        )

    def _is_running(self) -> bool:
        return any(status.outcome is None for status in self.statuses.values())


def _concluded(status: SkillStatus, result: EpisodeResult) -> SkillStatus:
    """The result has the last word. A skill that has died tells nobody how it ended."""
    outcomes = {run.name: run.outcome for run in result.skills}
    return status._replace(outcome=outcomes.get(status.name, result.outcome))


def _state(status: SkillStatus | None) -> str:
    if status is None or status.outcome is None:
        return "running" if status else "idle"
    return "interrupted" if status.outcome.interrupted else status.outcome.status.name.lower()


def _kind(result: EpisodeResult) -> str:
    verdict = "success" if result.success else "failure" if result.failed else "unjudged"
    return why_not_counted(result) or verdict


def _verdict(result: EpisodeResult) -> str:
    if result.interrupted:
        return "interrupted"
    verdict = cause_of_failure(result) if result.failed else ""
    verdict = verdict or ("success" if result.success else "unjudged")
    return f"taken over; {verdict}" if result.taken_over else verdict
