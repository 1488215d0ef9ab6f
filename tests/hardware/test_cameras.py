"""Cameras on ROS topics: from the stand-in, through the bridge, to a skill and its bag."""

import re
from array import array
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatus
from sensor_msgs.msg import Image

from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.messages import STEP_TYPE
from skill_nodes.recording.reader import BagReader
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.runtime.job import Job
from tests.hardware.cell import LENIENT, Cell
from tests.hardware.rehearsal import rehearsal

PROCEDURE = """
version: 1
task: plug
skills:
  look:
    option: {constant: {action: [0], steps: 40}}
    learnable: true
    observe: {keep: [left_image, right_image, own_image]}
    action: {actuators: gripper}
  wait: {option: constant, observe: {keep: tool_pose}, action: {actuators: arm}}
procedure: {sequence: [look, wait]}
"""
CELL = (SHIPPED / "sawyer_plug.yaml").read_text().partition("stale_after")[0] + LENIENT
CELL = CELL.replace("rate: 10", "rate: 10\n    stale_after: 1").replace(
    "_raw", "_raw/compressed", 1
)
WRENCH = "tool_wrench: {topic: ft/wrench, compensated: true}"
OWN = "own_image: {topic: own/image, shape: [4, 6, 3], dtype: uint8, stale_after: 1}"


def test_frames_reach_a_skill_and_its_bag_once_and_faults_end_its_goal(tmp_path):
    texts = {
        "own": PROCEDURE,
        "driver": CELL.replace(WRENCH, ""),
        "cell": CELL.replace(WRENCH, OWN),
    }
    own, driver, profile = paths = [tmp_path / f"{name}.yaml" for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(text)
    rng, shown = np.random.default_rng(0), {"colour": (10, 100, 200), "width": 6}

    def publish():
        pixels = rng.integers(4, size=(4, shown["width"], 3)) + shown["colour"]
        data, width = array("B", pixels.ravel().tolist()), shown["width"]
        camera.publish(Image(height=4, width=width, encoding="bgr8", step=3 * width, data=data))

    with rehearsal(Job(str(own), record=tmp_path / "bag"), profile, driver) as client:
        client.wait_until_ready()
        cell = Cell(client, 7)
        cell.until_status("the image own_image on own/image is missing")
        camera = cell.node.create_publisher(Image, "own/image", 1)
        with cell.repeating(0.05, publish):
            for _ in range(3):  # A loaded machine may hold a node up.
                cell.until_ready()
                ended = cell.result(cell.send("look"))
                if not re.search("too late|is stale", ended.result.outcome.text):
                    break
            assert ended.status == GoalStatus.STATUS_SUCCEEDED, ended.result.outcome.text
            waiting = cell.send("wait")
            shown["colour"] = 0
            assert "it is black" in cell.result(waiting).result.outcome.text
            shown["width"] = 8
            cell.until_status("wrongly sized: 4 high and 8 wide")
        folder = Path(client.recorded.bag)

    bag = Bag(folder)
    (run,) = (run for run in bag.runs("look") if run.outcome.succeeded)

    assert np.allclose(run.arrays["own_image"].mean((0, 1, 2)), (201.5, 101.5, 11.5), atol=1)
    for name in ("left_image", "right_image"):
        frames, ages = run.arrays[name], run.ticks / 50 - run.stamps[name]
        assert frames.shape[1:] == (64, 64, 3) and frames.std() > 5 and ages.min() > 0.05
        assert 1 < len(np.unique(frames, axis=0)) == len(set(run.stamps[name])) < len(frames) / 2
    counts = bag.topics
    assert counts["/observations/left/camera_info"] == counts["/observations/left/image"]
    assert counts["/observations/own/image"] < counts["/world/tick"]
    steps = BagReader(bag.folder).messages(lambda channel: channel.type == STEP_TYPE)
    assert max(len(step.data) for step in steps) < 2000
