"""Success of `pick_place` with an `align` cloned from a bag of standard topics, on each arm."""

import argparse
import tempfile
import time
from pathlib import Path

from skill_nodes.api.episodes import run_episodes
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.train import train
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.importing.importer import import_bags
from skill_nodes.recording.importing.mapping import load_mapping
from skill_nodes.robots.profile import robot_names
from skill_nodes.runtime.job import Job
from tests.recording import teleoperation

RECORDED_SEEDS = range(100)
SENSOR_NOISE = 5e-4
FIRST_UNSEEN_SEED = 1_000_000


def measure(robot, sources, seeds, folder):
    runs = teleoperation.demonstrate("align", RECORDED_SEEDS, robot)
    messages = teleoperation.standard_messages(runs, robot, sources, SENSOR_NOISE)
    teleoperation.write(folder / "teleop", messages)
    for source in sources:
        skill, started = load_procedure("pick_place").skill("align"), time.process_time()
        (folder / "mapping.yaml").write_text(teleoperation.mapping(source))
        mapping = load_mapping(folder / "mapping.yaml", robot)
        steps = import_bags(skill, mapping, [folder / "teleop"], folder / source).steps
        print(f"{robot}, {source}: {steps / (time.process_time() - started):.0f} steps per CPU s")
        baseline = {"untrained": CloningConfig(updates=0)} if source == sources[0] else {}
        for name, config in {**baseline, "cloned": CloningConfig()}.items():
            model = folder / "align.onnx"
            train("pick_place", "align", model, config, robot=robot, bags=[folder / source])
            job = Job("pick_place", robot, {"align": model})
            successes = run_episodes(job, "local", seeds).successes
            print(f"{robot}, {source}, {name}: {successes}/{len(seeds)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sources = list(teleoperation.ARM_SOURCES)
    parser.add_argument("--sources", nargs="+", choices=sources, default=sources)
    parser.add_argument("--robots", nargs="+", choices=robot_names(), default=robot_names())
    parser.add_argument("--episodes", type=int, default=100)
    request = parser.parse_args()
    seeds = range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + request.episodes)
    for robot in request.robots:
        with tempfile.TemporaryDirectory() as folder:
            measure(robot, request.sources, seeds, Path(folder))


if __name__ == "__main__":
    main()
