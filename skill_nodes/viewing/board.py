"""The live page's text: the procedure's tree, how each skill stands, and the last episodes."""

from collections import deque

from skill_nodes.options.phase import Phase
from skill_nodes.options.result import EpisodeResult
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.outline import outline
from skill_nodes.viewing.state import SkillStatus
from skill_nodes.viewing.tally import cause_of_failure

_EPISODES_SHOWN = 3


class Board:
    """
    Attributes:
        statuses: By skill, for the newest episode.
    """

    def __init__(self, root: Phase) -> None:
        self.statuses: dict[str, SkillStatus] = {}
        self._rows = outline(root)
        self._latest: SkillStatus | None = None
        self._results: deque[EpisodeResult] = deque(maxlen=_EPISODES_SHOWN)
        self._episodes = self._successes = self._unjudged = 0

    def note_skill(self, status: SkillStatus) -> None:
        if any(result.id == status.episode for result in self._results):
            return  # It was overtaken by the result, which has the last word.
        if self._latest and status.episode != self._latest.episode:
            # Skills that clients drive one by one each have an episode of their own.
            self.statuses = {name: old for name, old in self.statuses.items() if not old.outcome}
        self.statuses[status.name] = self._latest = status

    def note_result(self, result: EpisodeResult) -> None:
        self._results.appendleft(result)
        self._episodes += 1
        self._successes += result.success
        self._unjudged += not result.judged
        # A skill that has died tells nobody how it ended.
        outcomes = {run.name: run.outcome for run in result.skills}
        for name, status in self.statuses.items():
            if status.episode == result.id and status.outcome is None:
                self.statuses[name] = status._replace(outcome=outcomes.get(name, result.outcome))

    def html(self) -> str:
        return render(
            "board.html",
            rows=self._rows,
            statuses=self.statuses,
            results=self._results,
            episodes=self._episodes,
            successes=self._successes,
            unjudged=self._unjudged,
            cause=cause_of_failure,
        )

    @property
    def seed(self) -> int | None:
        return self._latest.seed if self._latest else None
