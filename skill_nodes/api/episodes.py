"""Runs a job's episodes in either runtime, with a progress bar."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

from skill_nodes.api.results import RunResult
from skill_nodes.errors import InputError, require_extra
from skill_nodes.evaluation import replay
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.loading import portable
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.progress import ProgressBar
from skill_nodes.recording.recording import Recording, Take
from skill_nodes.robots.profile import load_profile
from skill_nodes.runtime.buttons import obeying
from skill_nodes.runtime.interrupts import uninterrupted
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.workers.pool import Pool, open_cluster
from skill_nodes.runtime.workers.worker import Cluster

_Run: TypeAlias = Callable[[range], Iterable[EpisodeResult]]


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


def run_episodes(
    job: Job,
    runtime: str,
    seeds: range,
    title: str = "running",
    *,
    workers: int | None = None,
    ray: str | None = None,
    video: Path | None = None,
    most_ticks: float = math.inf,
) -> RunResult:
    """Run an episode per seed, here or on `workers` processes, or on the Ray cluster at `ray`.

    Args:
        video: A file to film the episodes into. It needs the local runtime.
        most_ticks: The remaining seeds are left out once the episodes have taken so many.
    """
    shared = bool(ray) or (workers or 1) > 1
    if shared and (video or job.view):
        raise InputError("--view and --video follow one episode at a time; use no workers")
    if shared or runtime == "ros":
        _require_no_observers(job)
    with ExitStack() as owned:
        runner, cluster = owned.enter_context(closing(job.check())), None
        if robot := job.robot or runner.procedure.robot:
            _report_repairs(robot)
        if shared:
            cluster = owned.enter_context(closing(open_cluster(workers, ray)))
            cluster.size = min(cluster.size, len(seeds))
        run = owned.enter_context(
            _on_ros(job, cluster) if runtime == "ros" else _locally(job, runner, cluster, video)
        )
        bar = owned.enter_context(ProgressBar(title, len(seeds), "episode"))
        results, rated = [], _Running()
        began = ended = time.perf_counter()
        for result in run(seeds):
            ended = time.perf_counter()
            results.append(result)
            if result.counts:
                bar.note = rated.add(result)
            bar.advance()
            if (most_ticks := most_ticks - result.ticks) <= 0:
                break
    again = replay.Replay.of(job, runner.procedure)
    return RunResult(results, ended - began, again, runner.world.spec.rate)


@cache
def _report_repairs(robot: str) -> None:
    """Once for each arm, however many runs a comparison or a program makes."""
    from skill_nodes.worlds.own_arm import repairs_of

    for repair in repairs_of(load_profile(robot)):
        print(f"repair: {repair}", file=sys.stderr)


def _require_no_observers(job: Job) -> None:
    """Copies of them would be told in another process, and the caller's own would hear nothing."""
    if isinstance(job.procedure, Procedure):
        for skill in job.procedure.skills.values():
            if skill.observers:
                raise InputError(
                    f"the observers of skill {skill} cannot hear another process; "
                    'use runtime="local" and no workers'
                )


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
        play: Callable[[range], Iterable[tuple[EpisodeResult, Take | None]]]
        play = partial(map, runner.run)
        if cluster is not None:
            recipe = portable(partial(JobRunner, job, job.load(), runner.world.fingerprint()))
            play = partial(owned.enter_context(Pool(cluster, lambda _: recipe)).map, "run")
        if job.view:
            from skill_nodes.viewing.live import live_view

            view = owned.enter_context(live_view(job, runner, job.view.port))
        if video:
            require_extra("view")
            from skill_nodes.viewing.video import Video

            runner.wrap(owned.enter_context(Video(video, runner.world)).filming)
        bag = owned.enter_context(Recording(job.record)) if job.record else None
        if bag is not None:
            replay.store(replay.Replay.of(job, runner.procedure).text(), bag.folder)
            bag.describe(runner.preamble)

        def run(seeds: range) -> Iterator[EpisodeResult]:
            for result, take in play(seeds):
                if bag is not None and take is not None:
                    # Or Ctrl-C could tear a record in two.
                    uninterrupted(partial(_store, bag, take, job.realtime))
                yield result

        yield partial(obeying, run, view.take_request) if job.view else run


def _store(bag: Recording, take: Take, durably: bool) -> None:
    bag.add(take)
    bag.flush()
    if durably:
        bag.sync()
