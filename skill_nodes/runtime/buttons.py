"""What the live page's Reset and Stop do to the episodes of a `run`, in either runtime."""

from collections.abc import Callable, Iterable, Iterator

from skill_nodes.options.result import EpisodeResult


def obeying(
    run: Callable[[range], Iterable[EpisodeResult]],
    take_request: Callable[[EpisodeResult], str],
    seeds: range,
) -> Iterator[EpisodeResult]:
    """Reset runs the same seed again, and Stop ends the run with the episode that it cut short."""
    for seed in seeds:
        request = "reset"
        while request == "reset":
            (result,) = run(range(seed, seed + 1))
            request = take_request(result)
        yield result
        if request == "stop":
            return
