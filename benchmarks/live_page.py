"""What the live page costs: pick_place at unlimited speed, with real Chromium on the page.

Only ticks per second counts everything, and it needs an idle machine. The other two columns are
CPU time, and hold on a busy one. The browser fills no pixels, as if a GPU did.
"""

import socket
import time
from contextlib import ExitStack
from itertools import count

import psutil

from skill_nodes.cli.output import table
from skill_nodes.nodes.runtime import RosRuntime
from skill_nodes.procedures.job import Job, JobRunner, View
from skill_nodes.viewing.live import live_view
from tests.viewing.browser import choose, chromium, visit

SECONDS = 8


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
    nodes = dict(runtime.client.stack.processes)
    viewer = [nodes.pop("viewer")] if job.view else []
    return runtime.run_one, lambda: cpu_seconds(nodes.values()), lambda: cpu_seconds(viewer)


def measure(run, *clocks):
    run(0)
    clocks = time.monotonic, *clocks
    began, ticks, seeds = [clock() for clock in clocks], 0, count()
    while time.monotonic() < began[0] + SECONDS:
        ticks += run(next(seeds)).ticks
    wall, control, page = (clock() - start for clock, start in zip(clocks, began, strict=True))
    return f"{ticks / wall:.0f}", f"{ticks / control:.0f}", f"{page / wall:.1%}"


def rows(name, start):
    with ExitStack() as owned:
        yield name, "none", *measure(*start(Job("pick_place"), owned))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as owned:
        started = start(Job("pick_place", view=View(port)), owned)
        tab = visit(owned.enter_context(chromium()), f"http://127.0.0.1:{port}")
        choose(tab, "1x", "unlimited")
        yield name, "open", *measure(*started)

        browser = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
        for process in browser:
            process.suspend()
            owned.callback(process.resume)
        yield name, "frozen", *measure(*started)


def main():
    header = "runtime", "page", "ticks/s", "ticks per CPU s of control", "page's share of a core"
    print(table(header, [*rows("local", locally), *rows("ros", on_ros)]))


if __name__ == "__main__":
    main()
