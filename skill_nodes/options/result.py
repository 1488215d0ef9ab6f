"""The summary of one episode."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_nodes.options.context import Episode, SkillRun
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

    @property
    def failed(self) -> bool:
        return self.judged and not self.success

    def credits(self, outcome: Outcome) -> bool:
        """Whether a run that ended so succeeded, or ran until the episode ended in success."""
        lasted = outcome.status is Status.PREEMPTED and outcome == self.outcome
        return outcome.succeeded or (lasted and self.success)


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
    if verdict.success is not None:
        success, judged = verdict.success, True
    elif real:
        success, judged = False, not outcome.succeeded
    else:
        success, judged = outcome.succeeded, True
    score = float(success) if verdict.score is None else verdict.score
    runs = tuple(episode.runs)
    return EpisodeResult(
        episode.id, episode.seed, outcome, success, score, ticks, runs, tuple(qpos), judged
    )
