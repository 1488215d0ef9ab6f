"""The summary of one episode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skill_nodes.options.context import Episode, SkillRun
from skill_nodes.options.interventions import is_interruption
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.world import Verdict


@dataclass(frozen=True)
class EpisodeResult:
    """What happened in one run of a procedure.

    Attributes:
        outcome: What the procedure says of itself.
        success: What the judge says. In a simulation without one, whether `outcome` succeeded.
        score: The task's own; without one, 1 for success and 0 otherwise.
        judged: False if it ran to its end on a real arm and nothing judged it. Such an episode
            is neither a success nor a failure.
        interrupted: It was canceled, halted or reset, and so is no success and no failure either.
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
    interrupted: bool = False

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

    def credits(self, outcome: Outcome) -> bool:
        """Whether a run that ended so succeeded, or ran until the episode ended in success."""
        lasted = outcome.status is Status.PREEMPTED and outcome == self.outcome
        return outcome.succeeded or (lasted and self.success)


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
) -> EpisodeResult:
    """On a `real` arm a procedure can prove its own failure, but only a verdict proves success."""
    if interrupted := is_interruption(outcome):
        verdict = Verdict(success=False)
    if verdict.success is not None:
        success, judged = verdict.success, True
    elif real:
        success, judged = False, not outcome.succeeded
    else:
        success, judged = outcome.succeeded, True
    score = float(success) if verdict.score is None else verdict.score
    runs, final = tuple(episode.runs), tuple(qpos)
    return EpisodeResult(
        episode.id, episode.seed, outcome, success, score, ticks, runs, final, judged, interrupted
    )
