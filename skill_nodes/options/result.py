"""The summary of one episode."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from skill_nodes.options.context import Episode, SkillRun
from skill_nodes.options.orders import ForEach
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import Skill
from skill_nodes.options.world import Verdict


@dataclass(frozen=True)
class EpisodeResult:
    """What happened in one run of a procedure.

    Attributes:
        outcome: What the procedure says of itself.
        success: What the judge says. In a simulation without one, whether `outcome` succeeded.
        score: The task's own; without one, 1 for success and 0 otherwise.
        judged: False if it ran to its end and nothing could tell how it went: on a real arm
            without a judge, in a world that only keeps a score, or after a model's stop that
            nothing checked. Such an episode is neither a success nor a failure.
        metrics: The numbers that the task reports, by name.
    """

    id: int
    seed: int
    outcome: Outcome
    success: bool
    score: float
    ticks: int
    skills: tuple[SkillRun, ...]
    final_qpos: tuple[float, ...]
    judged: bool = True
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)

    @property
    def interrupted(self) -> bool:
        """Whether it was canceled, halted or reset, and so is no success and no failure either."""
        return self.outcome.interrupted

    @property
    def failed(self) -> bool:
        return self.judged and not (self.success or self.interrupted)

    @property
    def taken_over(self) -> bool:
        return any(run.by_hand for run in self.skills)

    @property
    def counts(self) -> bool:
        """Whether it tells how well the skills do: nobody cut it short, and nobody helped."""
        return not (self.interrupted or self.taken_over)

    @property
    def scored(self) -> bool:
        """Whether `score` says anything. Without a verdict, a world that keeps none gives 0."""
        return self.judged or not self.outcome.succeeded or self.score != 0

    def leaves_open(self, outcome: Outcome) -> bool:
        """Whether a run that ended so neither succeeded nor failed, for all that is known."""
        lasted = not self.outcome.succeeded and _cut_off(outcome)
        return not self.judged and (lasted or outcome.unchecked)

    def credits(self, outcome: Outcome) -> bool:
        """Whether a run that ended so succeeded, or ran until the episode ended in success."""
        lasted = outcome.status is Status.PREEMPTED and outcome == self.outcome
        return (outcome.succeeded and not self.leaves_open(outcome)) or (lasted and self.success)


def counted(results: Iterable[EpisodeResult]) -> list[EpisodeResult]:
    """The episodes that success rates and mean scores are made of."""
    return [result for result in results if result.counts]


def conclude(
    episode: Episode,
    ticks: int,
    outcome: Outcome,
    verdict: Verdict,
    qpos: Sequence[float],
    *,
    real: bool = False,
    root: Phase | None = None,
) -> EpisodeResult:
    """On a `real` arm a procedure can prove its own failure, but only a verdict proves success.

    Args:
        root: The phases that ran. To run out of time is no failure for those that have no end.
    """
    if outcome.interrupted:
        verdict = Verdict(success=False)
    if verdict.success is not None:
        # A judge sees the scene, and cannot tell that a call or an item of an order is still owed.
        stopped_short = not outcome.succeeded and episode.ending is None
        owing = stopped_short and root is not None and _calls_or_takes_orders(root)
        success, judged = verdict.success and not owing, True
    elif real or (outcome.succeeded and any(run.outcome.unchecked for run in episode.runs)):
        success, judged = False, not outcome.succeeded
    elif verdict.score is not None and root and _was_open_ended(root, episode, outcome):
        success, judged = False, False
    else:
        success, judged = outcome.succeeded, True
    score = float(success) if verdict.score is None else verdict.score
    runs, final, metrics = tuple(episode.runs), tuple(qpos), verdict.metrics
    return EpisodeResult(
        episode.id, episode.seed, outcome, success, score, ticks, runs, final, judged, metrics
    )


def _calls_or_takes_orders(root: Phase) -> bool:
    return any(
        isinstance(each, ForEach) or (isinstance(each, Skill) and each.call) for each in root.walk()
    )


def _was_open_ended(root: Phase, episode: Episode, outcome: Outcome) -> bool:
    if not _cut_off(outcome):
        return False
    last = [run for run in episode.runs if run.outcome == outcome] or episode.runs[-1:]
    endless = {each.name for each in root.walk() if isinstance(each, Skill) and each.open_ended}
    return {run.name for run in last} <= endless


def _cut_off(outcome: Outcome) -> bool:
    return outcome.truncated or outcome.status is Status.PREEMPTED
