"""What a long training does about an episode whose simulation diverges."""

import logging

from skill_nodes.errors import DivergenceError, FaultError

_LOG = logging.getLogger(__name__)
_ALWAYS_FORGIVEN = 3
_FORGIVEN_SHARE = 0.01


class Divergences:
    """A rare one costs its episode. Dropping many would hide a part of the task from the learner.

    Attributes:
        episodes: How many have begun. The owner counts them.
    """

    def __init__(self) -> None:
        self.episodes = 0
        self._diverged = 0

    def forgive(self, error: DivergenceError) -> None:
        """Say that an episode is dropped, or stop if too many have been."""
        self._diverged += 1
        if self._diverged > _ALWAYS_FORGIVEN + _FORGIVEN_SHARE * self.episodes:
            count = f"{self._diverged} of {self.episodes} episodes"
            raise FaultError(f"{count} diverged, too many to leave out; last, {error}") from error
        _LOG.warning("an episode is left out: %s", error)
