"""Runs a job's episodes in either runtime, with a progress bar."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from tqdm import tqdm

from skill_nodes.errors import InputError, require_extra
from skill_nodes.evaluation import replay
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.procedures.loading import portable
from skill_nodes.recording.capture import Messages
from skill_nodes.recording.writer import BagWriter
from skill_nodes.runtime.buttons import obeying
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.workers.pool import Pool, open_cluster
from skill_nodes.runtime.workers.worker import Cluster

_Run: TypeAlias = Callable[[range], Iterable[EpisodeResult]]


@dataclass(frozen=True)
class Batch:
    """Episodes in the order of their seeds. `seconds` is their wall time, without start-up."""

    results: list[EpisodeResult]
    seconds: float

    @property
    def successes(self) -> int:
        return sum(result.success for result in counted(self.results))

    @property
    def ticks_per_second(self) -> float:
        return sum(result.ticks for result in self.results) / self.seconds


@dataclass
class _Running:
    """The figure beside the progress bar."""

    episodes: int = 0
    successes: int = 0
    score: float = 0.0
    judged: bool = True

    def add(self, result: EpisodeResult) -> str:
        self.episodes += 1
        self.successes += result.success
        self.score += result.score
        self.judged &= result.judged
        if self.judged:
            return f"success {self.successes / self.episodes:.0%}"
        return f"mean score {self.score / self.episodes:.4g}"


def check_job(job: Job) -> JobRunner:
    """Find every mistake that can be found before a node starts or anything moves."""
    runner = JobRunner(job)
    job.require_ready(runner.procedure)
    return runner


def run_episodes(
    job: Job,
    runtime: str,
    seeds: range,
    title: str = "episodes",
    *,
    workers: int | None = None,
    ray: str | None = None,
    video: Path | None = None,
) -> Batch:
    """Run an episode per seed, here or on `workers` processes, or on the Ray cluster at `ray`.

    Args:
        video: A file to film the episodes into. It needs the local runtime.
    """
    runner = check_job(job)
    cluster = None
    if ray or (workers or 1) > 1:
        if video or job.view:
            raise InputError("--view and --video follow one episode at a time; use no workers")
        cluster = open_cluster(workers, ray)
        cluster.size = min(cluster.size, len(seeds))
    episodes = _on_ros(job, cluster) if runtime == "ros" else _locally(job, runner, cluster, video)
    with episodes as run, tqdm(total=len(seeds), desc=title, unit="episode") as progress:
        results, rated = [], _Running()
        began = ended = time.perf_counter()
        for result in run(seeds):
            ended = time.perf_counter()
            results.append(result)
            if result.counts:
                progress.set_postfix_str(rated.add(result), refresh=False)
            progress.update()
    return Batch(results, ended - began)


@contextmanager
def _on_ros(job: Job, cluster: Cluster | None) -> Iterator[_Run]:
    require_extra("ros")
    from skill_nodes.nodes.launching.runtime import RosRuntime

    def recipe(number: int) -> bytes:
        """Each stack has its own recorder, and so its own bag."""
        own = replace(job, record=job.record and job.record / f"stack_{number}")
        return portable(partial(RosRuntime, own))

    if cluster is None:
        with RosRuntime(job) as runtime:
            yield partial(obeying, runtime.run, runtime.take_request) if job.view else runtime.run
            if job.view:
                runtime.show_end()
    else:
        with Pool(cluster, recipe) as pool:
            yield partial(pool.map, "run_one")


@contextmanager
def _locally(
    job: Job, runner: JobRunner, cluster: Cluster | None, video: Path | None
) -> Iterator[_Run]:
    """Workers send their steps here, so the bag is the same however many there are."""
    with ExitStack() as owned:
        play: Callable[[range], Iterable[tuple[EpisodeResult, Messages]]] = partial(map, runner.run)
        if cluster is not None:
            loaded = job.load().with_models(job.use)
            recipe = portable(partial(JobRunner, job, loaded))
            play = partial(owned.enter_context(Pool(cluster, lambda _: recipe)).map, "run")
        if job.view:
            from skill_nodes.viewing.live import live_view

            view = owned.enter_context(live_view(job, runner, job.view.port))
        if video:
            require_extra("view")
            from skill_nodes.viewing.video import Video

            runner.wrap(owned.enter_context(Video(video, runner.world)).filming)
        bag = owned.enter_context(BagWriter(job.record)) if job.record else None
        if bag is not None:
            replay.store(replay.Replay.of(job).text(), bag.folder)
        _store(bag, runner.preamble)

        def run(seeds: range) -> Iterator[EpisodeResult]:
            for result, messages in play(seeds):
                _store(bag, messages)
                if bag is not None and job.realtime:
                    bag.sync()
                yield result

        yield partial(obeying, run, view.take_request) if job.view else run


def _store(bag: BagWriter | None, messages: Messages) -> None:
    if bag is not None:
        with _uninterrupted():
            for topic, data in messages:
                bag.write(topic, data)
            bag.flush()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back the signals that act as Ctrl-C, so that none can tear a record in two."""
    held: list[int] = []
    numbers = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.default_int_handler
    ]
    for number in numbers:
        signal.signal(number, lambda number, _: held.append(number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
    if held:
        raise KeyboardInterrupt
