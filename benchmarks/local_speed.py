"""Ticks per second of the `local` runtime, beside bare `mj_step` on the same trajectories."""

import time

from benchmarks.baselines import Replay
from skill_nodes.robots.profile import robot_names
from skill_nodes.runtime.job import Job, JobRunner

SEEDS = range(100)


def main() -> None:
    for robot in robot_names():
        runner = JobRunner(Job("pick_place", robot))
        ticks = local = bare = 0.0
        # Alternating by episode gives both sides the same share of the machine's noise.
        for seed in SEEDS:
            with Replay(runner.world) as replay:
                runner.run(seed)
            bare += replay.bare_seconds()
            began = time.thread_time()
            ticks += runner.run(seed)[0].ticks
            local += time.thread_time() - began
        rates = f"local {ticks / local:.0f} ticks/s, bare mj_step {ticks / bare:.0f}"
        print(f"{robot}: {rates}: {bare / local:.0%}")


if __name__ == "__main__":
    main()
