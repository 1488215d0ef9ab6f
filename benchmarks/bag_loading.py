"""Time and peak memory of unpacking 1, 10 and 100 copies of a bag for offline learning."""

import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

from skill_nodes.api.episodes import run_episodes
from skill_nodes.learning.reinforcement.config import IqlConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.recorded import read_trajectories
from skill_nodes.learning.reinforcement.replay_buffer import ReplayBuffer
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.runtime.job import Job


def main() -> None:
    problem = Problem("pick_place", "align", None, IqlConfig())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bags = [folder / str(index) for index in range(100)]
        run_episodes(Job("pick_place", record=bags[0]), "local", range(20))
        for bag in bags[1:]:
            shutil.copytree(bags[0], bag)

        def load(count: int) -> int:
            runs = derive_runs(bags[:count], problem.skill)
            return len(ReplayBuffer.on_disk(read_trajectories(runs, problem), folder))

        load(1)  # The first bag also pays for compiling the message types.
        for count in (1, 10, 100):
            began = time.process_time()
            steps = load(count)
            seconds = time.process_time() - began
            # Tracing is slow, so it gets a pass of its own.
            tracemalloc.start()
            load(count)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(f"{count} bags, {steps} steps: {seconds:.2f} CPU s, {peak:.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
