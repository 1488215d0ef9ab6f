"""Success of `pick_place` with a scripted, an untrained and a cloned `align`, on each arm."""

import argparse
import tempfile
from pathlib import Path

from skill_nodes.api.episodes import run_episodes
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.train import train
from skill_nodes.robots.profile import robot_names
from skill_nodes.runtime.job import Job

RECORDED_SEEDS = range(100)
UNSEEN_SEEDS = range(1_000_000, 1_000_200)
LEARNERS = {
    "untrained": CloningConfig(updates=0),
    "cloned": CloningConfig(),
    "cloned, chunks of 8": CloningConfig(horizon=8),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", choices=("local", "ros"), default="local")
    runtime = parser.parse_args().runtime

    for robot in robot_names():
        with tempfile.TemporaryDirectory() as folder:
            bag, model = Path(folder, "bag"), Path(folder, "align.onnx")
            run_episodes(Job("pick_place", robot, record=bag), runtime, RECORDED_SEEDS)
            for name, config in {"scripted": None, **LEARNERS}.items():
                if config:
                    train("pick_place", "align", model, config, robot=robot, bags=[bag])
                job = Job("pick_place", robot, {"align": model} if config else {})
                successes = run_episodes(job, runtime, UNSEEN_SEEDS).successes
                print(f"{robot}, {name}: {successes}/{len(UNSEEN_SEEDS)}", flush=True)


if __name__ == "__main__":
    main()
