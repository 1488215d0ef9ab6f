"""Hand-overs at 50 Hz in real time, then hand-over time and memory over thousands of goals."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from skill_interfaces import msg

from skill_nodes.cli.output import share, table
from skill_nodes.nodes.launching.client import StackClient, private_stack
from skill_nodes.runtime.job import Job

GOALS_PER_EPISODE = 20
WINDOWS = 5
_SWAY = """
version: 1
skills:
  up: {option: {constant: {action: [0, 0, 0.1, 0, 0, 0], steps: STEPS}}, action: cartesian}
  down: {option: {constant: {action: [0, 0, -0.1, 0, 0, 0], steps: STEPS}}, action: cartesian}
procedure:
  repeat: {do: {sequence: [up, down]}, times: 10}
"""


class Driven(NamedTuple):
    """A tick on which the arm had a command. `time` is when the bridge reported it, in s."""

    tick: int
    holder: str
    answered: int
    time: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hand-overs", type=int, default=1000, help="between short skills")
    parser.add_argument("--episodes", type=int, default=10, help="of pick_place")
    parser.add_argument("--goals", type=int, default=10_000, help="in lockstep")
    request = parser.parse_args()

    if request.hand_overs:
        with sway(steps=3) as procedure:
            episodes = -(-request.hand_overs // (GOALS_PER_EPISODE - 1))
            _real_time("short skills", procedure, episodes)
    if request.episodes:
        _real_time("pick_place", "pick_place", request.episodes)
    if request.goals:
        with sway(steps=1) as procedure:
            _endurance(procedure, request.goals)


@contextmanager
def sway(steps: int) -> Iterator[str]:
    """A procedure file in which two skills of `steps` ticks take turns with a Sawyer."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sway.yaml")
        path.write_text(_SWAY.replace("STEPS", str(steps)))
        yield str(path)


@contextmanager
def watched(job: Job) -> Iterator[tuple[StackClient, list[Driven]]]:
    driven = []

    def note(applied, info):
        if applied.groups:
            time = info["source_timestamp"] / 1e9
            driven.append(Driven(applied.tick, applied.holders[0], applied.answered[0], time))

    with private_stack(job) as client:
        client.node.create_subscription(msg.Applied, "bridge/applied", note, 1000)
        client.wait_until_ready()
        client.run(seed=0)  # The first episode warms every node up.
        driven.clear()
        yield client, driven


def hand_overs(driven: list[Driven]) -> list[tuple[Driven, Driven]]:
    """The last tick of each skill with the first of the next. A reset is not a hand-over."""
    return [(a, b) for a, b in pairwise(driven) if a.holder != b.holder and a.tick < b.tick]


def _real_time(title: str, procedure: str, episodes: int) -> None:
    with watched(Job(procedure, realtime=True)) as (client, driven):
        for seed in range(episodes):
            client.run(seed)
    gaps = [b.tick - a.tick - 1 for a, b in hand_overs(driven)]
    # What the machine allows: an ordinary tick needs one round trip, and a hand-over five.
    ordinary = [b.answered == b.tick for a, b in pairwise(driven) if a.holder == b.holder]
    print(
        f"{title}: hand-overs with no idle tick {share(gaps.count(0), len(gaps))}, longest gap "
        f"{max(gaps)} ticks; other ticks answered in time {share(sum(ordinary), len(ordinary))}; "
        f"load average {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def _endurance(procedure: str, goals: int) -> None:
    episodes = max(goals // GOALS_PER_EPISODE // WINDOWS, 1)
    rows, done = [], 0
    with watched(Job(procedure)) as (client, driven):
        nodes = {name: psutil.Process(node.pid) for name, node in client.stack.processes.items()}
        for _ in range(WINDOWS):
            before = _cpu_seconds(nodes)
            window = sum(len(client.run(seed).skills) for seed in range(episodes))
            cpu, done = (_cpu_seconds(nodes) - before) / window, done + window
            times = [b.time - a.time for a, b in hand_overs(driven)]
            driven.clear()
            spans = [f"{span * 1e3:.1f} ms" for span in (*np.percentile(times, [50, 99]), cpu)]
            memory = [f"{node.memory_info().rss / 1e6:.1f} MB" for node in nodes.values()]
            rows.append((str(done), *spans, *memory, f"{os.getloadavg()[0]:.1f}"))
    print(table(("goals", "hand-over median", "p99", "CPU per goal", *nodes, "load"), rows))


def _cpu_seconds(nodes: dict[str, psutil.Process]) -> float:
    return sum(sum(node.cpu_times()[:2]) for node in nodes.values())


if __name__ == "__main__":
    main()
