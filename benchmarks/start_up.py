"""How long `--help` takes, and how long `serve` takes until it is ready for a goal."""

import argparse
import os
import resource
import signal
import subprocess
import sys
import time
from statistics import median

import psutil

from skill_nodes.nodes.process.environment import private_domain

_COMMAND = [sys.executable, "-m", "skill_nodes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("words", nargs="*", default=["pick_place"], help="for `serve`, after --")
    request = parser.parse_args()

    for name, measure in (("--help", _help), ("ready", lambda: _serve(request.words))):
        wall, cpu = zip(*(measure() for _ in range(request.trials)), strict=True)
        spread = f"{min(wall):.2f} to {max(wall):.2f}"
        print(f"{name}: median {median(wall):.2f} s ({spread}), CPU {median(cpu):.2f} s")


def _help() -> tuple[float, float]:
    used, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([*_COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def _serve(words: list[str]) -> tuple[float, float]:
    """From starting the command until it says so. CPU time is that of all its processes."""
    with private_domain() as domain:
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain)}
        began = time.perf_counter()
        with subprocess.Popen(
            [*_COMMAND, "serve", *words],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                if not any(line.startswith("Ready") for line in process.stderr):
                    raise RuntimeError("`serve` ended before it was ready")
                wall, top = time.perf_counter() - began, psutil.Process(process.pid)
                family = [top, *top.children(recursive=True)]
                return wall, sum(sum(member.cpu_times()[:2]) for member in family)
            finally:
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=60)


if __name__ == "__main__":
    main()
