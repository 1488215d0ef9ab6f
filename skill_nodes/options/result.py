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
        success: What the task's judge says; without a judge, whether `outcome` succeeded.
        score: The task's own; without one, 1 for success and 0 otherwise.
    """

    id: int
    seed: int
    outcome: Outcome
    success: bool
    score: float
    ticks: int
    skills: tuple[SkillRun, ...]
    final_qpos: tuple[float, ...]

    def credits(self, outcome: Outcome) -> bool:
        """Whether a run that ended so succeeded, or ran until the episode ended in success."""
        lasted = outcome.status is Status.PREEMPTED and outcome == self.outcome
        return outcome.succeeded or (lasted and self.success)


def conclude(
    episode: Episode, ticks: int, outcome: Outcome, verdict: Verdict, qpos: Sequence[float]
) -> EpisodeResult:
    success = outcome.succeeded if verdict.success is None else verdict.success
    score = float(success) if verdict.score is None else verdict.score
    return EpisodeResult(
        episode.id, episode.seed, outcome, success, score, ticks, tuple(episode.runs), tuple(qpos)
    )
