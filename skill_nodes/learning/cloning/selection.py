"""Which recorded runs are worth imitating."""

from collections.abc import Sequence

from skill_nodes.errors import InputError
from skill_nodes.options.outcome import Status
from skill_nodes.recording.episodes import RecordedRun


def select_runs(
    runs: Sequence[RecordedRun], skill: str, keep_failures: bool, successes_only: bool
) -> tuple[list[RecordedRun], int]:
    """The runs to clone, and the number of failed episodes that were left out.

    A run goes with its failed episode even if the skill reported success, since a sloppy hand-over
    shows only in what follows it.
    """
    kept = [run for run in runs if keep_failures or not _failed(run)]
    failed = len({run.episode for run in runs} - {run.episode for run in kept})
    if successes_only:
        kept = _successful(kept)
    if any(map(_shows_the_end, kept)):
        return kept, failed
    if any(_shows_the_end(run) and _failed(run) for run in runs):
        episodes = "every episode" if not kept and not successes_only else f"{failed} episodes"
        raise InputError(
            f"{episodes} in these bags failed, and cloning leaves those out, so no successful run "
            f"of skill {skill!r} is left; if it was not to blame, use --set keep_failures=true, or "
            "mark the good episodes with `bag judge`"
        )
    raise InputError(
        f"skill {skill!r} never succeeded in these bags, so a clone could not learn "
        "when to stop; record some successful runs"
    )


def _failed(run: RecordedRun) -> bool:
    """Outside any finished episode, as when a client drives one skill, a run speaks for itself."""
    return run.result.failed if run.result else run.outcome.status is Status.FAILED


def _shows_the_end(run: RecordedRun) -> bool:
    return run.succeeded or run.left_open


def _successful(runs: Sequence[RecordedRun]) -> list[RecordedRun]:
    kept = [run for run in runs if run.succeeded and run.result and run.result.success]
    if not kept and any(run.unjudged for run in runs):
        raise InputError(
            "successes_only leaves nothing, because the finished episodes in these bags are "
            "unjudged; leave that setting out, or judge them with `bag judge`"
        )
    return kept
