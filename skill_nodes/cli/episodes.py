"""Runs a job's episodes in either runtime, with a progress bar."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tqdm import tqdm

from skill_nodes.errors import require_extra
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.job import Job, JobRunner
from skill_nodes.recording.capture import Messages
from skill_nodes.recording.writer import BagWriter, require_unused


@dataclass(frozen=True)
class Batch:
    """Episodes in the order of their seeds. `seconds` is their wall time, without start-up."""

    results: list[EpisodeResult]
    seconds: float

    @property
    def successes(self) -> int:
        return sum(result.success for result in self.results)

    @property
    def ticks_per_second(self) -> float:
        return sum(result.ticks for result in self.results) / self.seconds


def check_job(job: Job) -> JobRunner:
    """Find every mistake that can be found before a node starts or anything moves."""
    runner = JobRunner(job)
    if job.record:
        require_unused(job.record)
    return runner


def run_episodes(job: Job, runtime: str, seeds: range, title: str = "episodes") -> Batch:
    runner = check_job(job)
    run: Callable[[range], Iterable[EpisodeResult]]
    with ExitStack() as owned:
        if runtime == "ros":
            require_extra("ros")
            from skill_nodes.nodes.runtime import RosRuntime

            run = owned.enter_context(RosRuntime(job)).run
        else:
            bag = owned.enter_context(BagWriter(job.record)) if job.record else None
            _store(bag, runner.preamble)

            def run(seeds: range) -> Iterator[EpisodeResult]:
                for result, messages in map(runner.run, seeds):
                    _store(bag, messages)
                    yield result

        progress = owned.enter_context(tqdm(total=len(seeds), desc=title, unit="episode"))
        results, successes = [], 0
        began = ended = time.perf_counter()
        for result in run(seeds):
            ended = time.perf_counter()
            results.append(result)
            successes += result.success
            progress.set_postfix_str(f"success {successes / len(results):.0%}", refresh=False)
            progress.update()
    return Batch(results, ended - began)


def _store(bag: BagWriter | None, messages: Messages) -> None:
    if bag is not None:
        with _uninterrupted():
            for topic, data in messages:
                bag.write(topic, data)
            bag.flush()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back, so that it cannot tear a record in two."""
    held: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if held:
        raise KeyboardInterrupt
