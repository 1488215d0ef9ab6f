"""Where a classifier draws the line, and how often it is then wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.learning.classifier.marks import MarkedEpisode


class RatedEpisode(NamedTuple):
    """A condition is asked on every tick, so an episode's most convincing negative counts."""

    episode: MarkedEpisode
    highest_negative: float
    last: float


def choose_threshold(rated: Sequence[RatedEpisode]) -> float:
    """Halfway from the highest negative to the next success above it, and at least even odds."""
    hardest = max(rated, key=lambda each: each.highest_negative)
    highest, episode = hardest.highest_negative, hardest.episode
    clear = [each.last for each in rated if each.episode.success and each.last > max(highest, 0)]
    if not clear:
        what, cure = "the failed episode", "check its verdict"
        if episode.success:
            what, cure = "the early part of the episode", "lower early_share if it succeeds so soon"
        raise InputError(
            f"the classifier cannot tell any held-out success from {what} with seed {episode.seed} "
            f"in {episode.bag}, so nothing is saved; {cure}, record more episodes, or set "
            "`observes` to what shows success"
        )
    return max((highest + min(clear)) / 2, 0.0)


def count_errors(rated: Sequence[RatedEpisode], threshold: float) -> dict[str, int]:
    successes = [each for each in rated if each.episode.success]
    failures = [each for each in rated if not each.episode.success]
    return {
        "tested_failures": len(failures),
        "false_successes": sum(each.highest_negative > threshold for each in failures),
        "tested_successes": len(successes),
        "missed_successes": sum(each.last <= threshold for each in successes),
        "early_successes": sum(each.highest_negative > threshold for each in successes),
    }
