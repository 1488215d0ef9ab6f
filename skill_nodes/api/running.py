"""`skill_nodes.run`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from skill_nodes.api import arguments as check
from skill_nodes.api.arguments import StrPath
from skill_nodes.api.episodes import run_episodes
from skill_nodes.api.results import RunResult
from skill_nodes.procedures.procedure import Procedure


def run(
    procedure: StrPath | Procedure,
    *,
    episodes: int = 1,
    seed: int = 0,
    runtime: str | None = None,
    robot: StrPath | None = None,
    use: Mapping[str, StrPath] | None = None,
    record: StrPath | None = None,
    arguments: Mapping[str, Any] | None = None,
    override: Mapping[str, Any] | None = None,
    transitions: bool = True,
    realtime: bool = False,
    view: bool = False,
    port: int | None = None,
    video: StrPath | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> RunResult:
    """Run episodes of a procedure in simulation, as `skill-nodes run` does.

    Args:
        procedure: A built-in name, a file, or an object, which is copied.
        seed: Episode i uses `seed + i`.
        runtime: "ros" starts a process per node, and "local" runs everything in this one. The
            default is "ros", unless `video` or `ray` needs "local".
        robot: A shipped arm or a profile's file, in place of the procedure's own.
        use: ONNX files to put behind skills, by the skills' names.
        record: A new folder for a bag of the learnable skills.
        arguments: Given to every skill. They must fit in JSON.
        override: Task settings and imperfections to replace, such as `{"task.size": 0.02}`.
        transitions: False leaves the procedure's transitions out.
        realtime: Run on the clock, not in lockstep.
        view: Serve the live page on this machine, at `port` (8080) or the next free one.
        video: An .mp4 or .gif file to film the episodes into.
        workers: How many processes share the episodes. The results stay the same.
        ray: The address of a Ray cluster to put the workers on.

    Raises:
        InputError: An argument, a file or the procedure's own code is wrong.
        FaultError: Something broke while running, such as a node.
    """
    job = replace(
        check.job(procedure, robot, use, arguments, transitions, override),
        record=check.optional_path("record", record),
        realtime=check.flag("realtime", realtime),
        view=check.view(view, port, serving=False),
    )
    workers, ray = check.workers(workers, ray)
    return run_episodes(
        job,
        check.runtime(runtime, "ros", ray=ray, video=video),
        check.seeds(seed, episodes),
        workers=workers,
        ray=ray,
        video=check.optional_path("video", video),
    )
