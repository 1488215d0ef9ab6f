"""Ticks per second of the `ros` runtime while recording, early and late, on each executor."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.baselines import ping_pongs_per_second
from skill_nodes.nodes.launching.runtime import RosRuntime
from skill_nodes.nodes.process.environment import EXECUTOR_VARIABLE
from skill_nodes.recording.episodes import summarize
from skill_nodes.runtime.job import Job

WINDOW = 50
"""Episodes per measurement."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000, help="between the measurements")
    parser.add_argument("--model", type=Path, help="an ONNX file to serve as align")
    request = parser.parse_args()

    use = {"align": request.model} if request.model else {}
    for executor in ("lean", "public"):
        os.environ[EXECUTOR_VARIABLE] = executor
        with tempfile.TemporaryDirectory() as folder:
            job = Job("pick_place", use=use, record=Path(folder))
            with RosRuntime(job) as runtime:
                _measure(runtime, f"{executor}, at first")
                for _ in runtime.run(range(WINDOW, request.episodes)):
                    pass
                _measure(runtime, f"{executor}, after {max(request.episodes, WINDOW)} episodes")
            print("recorded:", summarize(job.record)["skills"])


def _measure(runtime: RosRuntime, when: str) -> None:
    bare = ping_pongs_per_second()
    ticks, began = 0, time.perf_counter()
    for result in runtime.run(range(WINDOW)):
        ticks += result.ticks
    rate = ticks / (time.perf_counter() - began)
    memory = max(
        psutil.Process(process.pid).memory_info().rss
        for name, process in runtime.stack.processes.items()
        if name.startswith("skill_")
    )
    print(
        f"{when}: ros {rate:.0f} ticks/s, ping-pong {bare:.0f}/s: {rate / bare:.0%}; "
        f"largest skill node {memory / 1e6:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    main()
