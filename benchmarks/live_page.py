"""What the live page costs: pick_place at unlimited speed, with real Chromium on the page.

Episodes with and without the page alternate, so that a busy machine slows both alike. The page's
own work is counted apart: at worst, on one core, all of it is lost to control.
The browser fills no pixels, as if a GPU did.
"""

import argparse
import socket
import time
from contextlib import ExitStack
from itertools import count

import numpy as np
import psutil

from skill_nodes.cli.output import table
from skill_nodes.nodes.launching.runtime import RosRuntime
from skill_nodes.runtime.job import Job, JobRunner, View
from skill_nodes.viewing.live import live_view
from tests.viewing.browser import choose, chromium, visit

SECONDS = 15


def cpu_seconds(processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def locally(job, owned):
    """How to run a seed, and the CPU clocks of the control loop and of the page."""
    runner = JobRunner(job)
    if job.view:
        owned.enter_context(live_view(job, runner, job.view.port))
    return (
        lambda seed: runner.run(seed)[0],
        time.thread_time,
        lambda: time.process_time() - time.thread_time(),
    )


def on_ros(job, owned):
    runtime = owned.enter_context(RosRuntime(job))
    nodes = dict(runtime.stack.processes)
    viewer = [nodes.pop("viewer")] if job.view else []
    return runtime.run_one, lambda: cpu_seconds(nodes.values()), lambda: cpu_seconds(viewer)


def measure(plain, viewed):
    """The same seeds give the same ticks, so times compare as tick rates do."""
    spent = np.zeros((2, 2))
    page_clock, began = viewed[2], time.monotonic()
    page, seeds = page_clock(), count()
    while time.monotonic() < began + SECONDS:
        seed = next(seeds)
        for row, (run, control_clock, _) in zip(spent, (plain, viewed), strict=True):
            row -= time.monotonic(), control_clock()
            run(seed)
            row += time.monotonic(), control_clock()
    page_share = (page_clock() - page) / (time.monotonic() - began)
    return [f"{share:.1%}" for share in (*spent[0] / spent[1], page_share)]


def rows(name, start):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as owned:
        plain = start(Job("pick_place"), owned)
        viewed = start(Job("pick_place", view=View(port)), owned)
        tab = visit(owned.enter_context(chromium()), f"http://127.0.0.1:{port}")
        choose(tab, "1x", "unlimited")
        viewed[0](0)  # It waits for the page to load.
        yield name, "open", *measure(plain, viewed)

        browser = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
        for process in browser:
            process.suspend()
            owned.callback(process.resume)
        yield name, "frozen", *measure(plain, viewed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", choices=("local", "ros"), help="default: both")
    chosen, runtimes = parser.parse_args().runtime, {"local": locally, "ros": on_ros}
    names = [chosen] if chosen else runtimes
    header = "runtime", "page", "tick rate kept", "per CPU s of control", "page's share of a core"
    print(table(header, [row for name in names for row in rows(name, runtimes[name])]))


if __name__ == "__main__":
    main()
