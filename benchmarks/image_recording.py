"""Records two 640 x 480 cameras at 30 Hz through the hardware bridge, and counts the frames.

The stand-in publishes them, with noise. Each shows the time at which it was taken.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from skill_nodes import Task, load_runs, sensor
from skill_nodes.recording.messages import standard_types
from skill_nodes.recording.reader import BagReader
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.images import IMAGE
from skill_nodes.runtime.job import Job
from tests.hardware.rehearsal import rehearsal

SHAPE, RATE, CAMERAS = (480, 640, 3), 30, ("left", "right")
BITS = 1 << np.arange(24)
SCENE = np.add.outer(np.arange(480) // 4, np.arange(1920) // 16).reshape(SHAPE).astype(np.uint8)
PROCEDURE = """
version: 1
task: benchmarks.image_recording:Filmed
skills:
  look:
    option: {{constant: {{action: [0], steps: {steps}}}}}
    learnable: true
    observe: {{keep: [left_image, right_image]}}
    action: {{actuators: gripper}}
procedure: look
"""


def _clock_face(_: Task, data: Any) -> np.ndarray:
    picture = SCENE.copy()
    picture[0, : len(BITS)] = 255 * (round(1000 * data.time) & BITS > 0)[:, None]
    return picture


class Filmed(Task):
    left_image = sensor(SHAPE, "uint8", rate=RATE)(_clock_face)
    right_image = sensor(SHAPE, "uint8", rate=RATE)(_clock_face)


def write_cell(path: Path, leaf: str) -> Path:
    text = (SHIPPED / "sawyer.yaml").read_text()
    cameras = "".join(
        f"  {name}_image: {{topic: {name}/{leaf}, shape: {list(SHAPE)}, dtype: uint8, "
        f"rate: {RATE}, stale_after: 1}}\n"
        for name in CAMERAS
    )
    limits = text[text.index("limits:") : text.index("stale_after")]
    lenient = "stale_after: {arm: 1, gripper: 1}\n"
    path.write_text(f"{text[: text.index('objects:')]}sensors:\n{cameras}{limits}{lenient}")
    return path


def record(procedure: Path, cell: Path, bag: Path, seconds: float) -> None:
    with rehearsal(Job(str(procedure), record=bag), cell) as client:
        client.wait_until_ready()
        nodes = {name: psutil.Process(each.pid) for name, each in client.stack.processes.items()}
        memory: dict[str, list[str]] = {name: [] for name in nodes}

        def note() -> None:
            for name, process in nodes.items():
                memory[name].append(f"{process.memory_info().rss / 1e6:.0f}")

        client.node.create_timer(seconds / 6, note)
        began, before = time.monotonic(), {k: sum(p.cpu_times()[:2]) for k, p in nodes.items()}
        outcome = client.run(0).outcome
        took = time.monotonic() - began
        print(f"{outcome.status.name.lower()} after {took:.1f} s {outcome.text}")
        for name, process in nodes.items():
            load = (sum(process.cpu_times()[:2]) - before[name]) / took
            print(f"{name}: {load:.0%} of a core; {', '.join(memory[name])} MB", flush=True)
        client.wait_until(lambda: client.recorded.episodes, "the recorder", 60)


def count(bag: Path) -> None:
    """From every message in the bag, since a run leaves out the ticks at which it was late."""
    times = defaultdict(list)
    for raw in BagReader(bag).messages(lambda channel: channel.type == IMAGE):
        picture = standard_types().deserialize_cdr(raw.data, IMAGE).data.reshape(SHAPE)
        times[raw.topic].append((picture[0, : len(BITS), 0] > 127) @ BITS / 1000)
    for topic, taken in times.items():
        gaps = np.rint(np.diff(taken) * RATE)
        print(
            f"{topic}: {len(taken)} frames in {np.ptp(taken):.1f} s, "
            f"{(gaps - 1).clip(0).sum():.0f} lost, {(gaps == 0).sum()} stored twice"
        )
    print(f"{sum(file.stat().st_size for file in bag.iterdir()) / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--compressed", action="store_true", help="publish JPEG")
    parser.add_argument("--read", action="store_true", help="time `load_runs` too; it needs 17 GB")
    request = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join([".", os.environ.get("PYTHONPATH", "")])
    with tempfile.TemporaryDirectory() as name:
        procedure, bag = Path(name, "look.yaml"), Path(name, "bag")
        procedure.write_text(PROCEDURE.format(steps=round(50 * request.seconds)))
        leaf = "image_raw/compressed" if request.compressed else "image_raw"
        record(procedure, write_cell(Path(name, "cell.yaml"), leaf), bag, request.seconds)
        count(bag)
        if request.read:
            began = time.monotonic()
            steps = sum(len(run.ticks) for run in load_runs(bags=bag, stream=True))
            print(f"read {steps} steps in {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
