"""Which recorded runs are worth imitating."""

from collections.abc import Iterable, Iterator

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.options.outcome import Status
from skill_nodes.recording.episodes import RecordedRun


class RunSelection:
    """Passes on the runs to clone, one at a time.

    A run goes with its failed episode even if the skill reported success, since a sloppy hand-over
    shows only in what follows it.
    """

    def __init__(self, skill: str, config: CloningConfig) -> None:
        self._skill, self._config = skill, config
        self._failed, self._spared = set[int](), set[int]()

    @property
    def failed_episodes(self) -> int:
        """How many were left out."""
        return len(self._failed - self._spared)

    def of(self, runs: Iterable[RecordedRun]) -> Iterator[RecordedRun]:
        """Bags with no run that shows how the skill ends are refused at their end."""
        shown = shown_in_failure = unjudged = False
        for run in runs:
            shown_in_failure |= _shows_the_end(run) and _failed(run)
            if _failed(run) and not self._config.keep_failures:
                self._failed.add(run.episode)
                continue
            self._spared.add(run.episode)
            unjudged |= run.unjudged
            if not self._config.successes_only or _successful(run):
                shown |= _shows_the_end(run)
                yield run
        if not shown:
            raise self._refusal(shown_in_failure, unjudged)

    def _refusal(self, shown_in_failure: bool, unjudged: bool) -> InputError:
        if self._config.successes_only and unjudged:
            return InputError(
                "successes_only leaves nothing, because the finished episodes in these bags are "
                "unjudged; leave that setting out, or judge them with `bag judge`"
            )
        if shown_in_failure:
            episodes = f"{self.failed_episodes} episodes" if self._spared else "every episode"
            return InputError(
                f"{episodes} in these bags failed, and cloning leaves those out, so no successful "
                f"run of skill {self._skill!r} is left; if it was not to blame, use "
                "--set keep_failures=true, or mark the good episodes with `bag judge`"
            )
        return InputError(
            f"skill {self._skill!r} never succeeded in these bags, so a clone could not learn "
            "when to stop; record some successful runs"
        )


def _failed(run: RecordedRun) -> bool:
    """Outside any finished episode, as when a client drives one skill, a run speaks for itself."""
    return run.result.failed if run.result else run.outcome.status is Status.FAILED


def _shows_the_end(run: RecordedRun) -> bool:
    return run.succeeded or run.left_open


def _successful(run: RecordedRun) -> bool:
    return run.succeeded and run.result is not None and run.result.success
