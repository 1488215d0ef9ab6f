"""What recording costs `local`, and the recorder's memory and `bag info` over a long shift."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from skill_nodes.nodes.launching.runtime import RosRuntime
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.recording import Recording
from skill_nodes.runtime.job import Job, JobRunner

PROCEDURE, SKILL = "pick_place", "align"
SAMPLES = 8


def size_of(bag: Path) -> int:
    return sum(file.stat().st_size for file in bag.iterdir())


def local_cost(folder: Path, episodes: int, every_skill: bool) -> None:
    procedure = load_procedure(PROCEDURE)
    for skill in procedure.skills.values():
        skill.learnable |= every_skill
    plain, recorded = JobRunner(Job(procedure)), JobRunner(Job(procedure, record=folder))
    ticks, without, with_bag = 0, 0.0, 0.0
    with Recording(folder) as bag:
        bag.describe(recorded.preamble)
        # Alternating by episode gives both sides the same share of the machine's noise.
        for seed in range(episodes + 1):
            began = time.thread_time()
            result, _ = plain.run(seed)
            between = time.thread_time()
            _, take = recorded.run(seed)
            assert take is not None
            bag.add(take)
            bag.flush()
            if seed:  # The first also pays for compiling the message types.
                with_bag += time.thread_time() - between
                without += between - began
                ticks += result.ticks
    counts, size = Bag(folder).topics, size_of(folder)
    steps = sum(count for topic, count in counts.items() if topic.endswith("/steps"))
    print(
        f"local, with the steps of {'every skill' if every_skill else SKILL}: "
        f"{ticks / without:.0f} ticks/s, recording {ticks / with_bag:.0f}: "
        f"it costs {1 - without / with_bag:.0%}; "
        f"{size / counts['/world/tick']:.0f} bytes per tick, {size / steps:.0f} per recorded step",
        flush=True,
    )


def shift(folder: Path, hours: float) -> None:
    """The nodes run in lockstep, so the shift's ticks pass as fast as they can."""
    job = Job(PROCEDURE, record=folder)
    rate = job.prepared().skill(SKILL).spec.rate
    ticks = seed = 0
    with RosRuntime(job) as runtime:
        recorder = psutil.Process(runtime.stack.processes["recorder"].pid)
        for sample in range(SAMPLES + 1):
            while ticks <= sample / SAMPLES * hours * 3600 * rate:
                ticks += sum(result.ticks for result in runtime.run(range(seed, seed + 10)))
                seed += 10
            memory = recorder.memory_info().rss / 1e6
            print(f"after {ticks / rate / 3600:.2f} h the recorder has {memory:.0f} MB", flush=True)
    files = len(list(folder.glob("*.mcap")))
    print(f"{seed} episodes, {ticks} ticks: {size_of(folder) / 1e6:.0f} MB in {files} files")


def info(folder: Path) -> None:
    began, before = time.perf_counter(), psutil.Process().cpu_times()
    command = sys.executable, "-m", "skill_nodes", "bag", "info", folder
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - began, psutil.Process().cpu_times()
    busy = sum(after[2:4]) - sum(before[2:4])
    print(f"bag info: {seconds:.1f} s, {busy:.1f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100, help="for the cost (default: 100)")
    parser.add_argument("--hours", type=float, default=8, help="of the shift (default: 8)")
    request = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        local_cost(Path(name, "one"), request.episodes, every_skill=False)
        local_cost(Path(name, "all"), request.episodes, every_skill=True)
        if request.hours:
            shift(Path(name, "shift"), request.hours)
            info(Path(name, "shift"))


if __name__ == "__main__":
    main()
