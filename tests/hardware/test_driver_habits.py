"""An arm of the user's own, behind a driver with the habits of the stock ones."""

import signal
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, TransformStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

import skill_nodes.cli
from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.options.spec import Layout
from skill_nodes.robots.hardware import load_hardware
from tests.hardware.cell import LENIENT, running_cell

TEMPLATE = Path(skill_nodes.cli.__file__).with_name("template")
SHARED = f"""
version: 1
arm:
  topic: arm_controller/joint_trajectory
  joints: [pan, shoulder, elbow, roll, pitch, turn]
gripper: {{mode: MODE, action: hand/gripper_cmd, joints: finger, open: 0.04, closed: 0, effort: 20}}
limits:
  acceleration: 5
  workspace: {{low: [0, -1, 0], high: [1, 1, 1]}}
judge: {{service: inspector/check}}
{LENIENT}
"""
DRIVER = f"""{SHARED}
robot: {TEMPLATE / "arm.yaml"}
base_frame: base
joint_states: driver/joint_states
objects: {{block: tracker/block, target: {{frame: target_tag}}}}
"""
CELL = f"""{SHARED}
# At 50 Hz this stack needs a whole core on rclpy's own executor.
robot: {{name: arm, rate: 20, tool: {{body: hand, position: [0, 0, 0.1]}}}}
base_frame: base
objects: {{block: camera/block, target: {{frame: target_tag}}}}
"""


class Neighbours:
    """A robot_state_publisher, a joint_state_publisher, and a tracker on a camera.

    The camera stands 1 m along x and is turned by π about z.
    """

    lateness = 0

    def join(self, client):
        self._node = node = rclpy.create_node("joint_state_publisher", context=client.node.context)
        client.node.executor.add_node(node)
        urdf = String(data=(TEMPLATE / "arm.urdf").read_text())
        self.description = node.create_publisher(String, "robot_description", LATCHED)
        self.description.publish(urdf)
        camera = TransformStamped(child_frame_id="camera")
        camera.header.frame_id, camera.transform.translation.x = "base", 1.0
        camera.transform.rotation.w, camera.transform.rotation.z = 0.0, 1.0
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(
            TFMessage(transforms=[camera])
        )

        self._joints = {}
        node.create_subscription(JointState, "driver/joint_states", self._on_joints, 10)
        node.create_subscription(PoseStamped, "tracker/block", self._on_block, 10)
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._block = node.create_publisher(PoseStamped, "camera/block", 10)
        node.create_timer(0.03, self._repeat)

    def _on_joints(self, state):
        self._joints.update(zip(state.name, state.position, strict=True))

    def _on_block(self, seen):
        at, turn = seen.pose.position, seen.pose.orientation
        seen.header.frame_id, at.x, at.y = "camera", 1 - at.x, -at.y
        turn.w, turn.x, turn.y, turn.z = turn.z, turn.y, -turn.x, -turn.w
        seen.header.stamp.sec -= self.lateness
        self._block.publish(seen)

    def _repeat(self):
        state = JointState(name=list(self._joints), position=list(self._joints.values()))
        state.header.stamp = self._node.get_clock().now().to_msg()
        self._states.publish(state)


@pytest.fixture(scope="module", params=["gripper_command", "parallel_gripper_command"])
def cell(request, tmp_path_factory):
    neighbours, folder = Neighbours(), tmp_path_factory.mktemp("cell")
    profile, driver = (text.replace("MODE", request.param) for text in (CELL, DRIVER))
    with ExitStack() as owned:
        with pytest.MonkeyPatch.context() as environment:
            executor = "public" if request.param == "gripper_command" else "lean"
            environment.setenv("SKILL_NODES_EXECUTOR", executor)
            cell = owned.enter_context(running_cell(folder, profile, 6, driver, neighbours.join))
        cell.neighbours, cell.spec = (
            neighbours,
            load_hardware(path=folder / "driver.yaml").world_spec(),
        )
        yield cell


def test_the_gripper_takes_goals_and_skills_see_every_pose_in_the_base_frame(cell):
    ended = cell.result(cell.send("grip"))

    assert ended.status == GoalStatus.STATUS_SUCCEEDED, ended.result.outcome.text
    seen = Layout(cell.spec.observations).split(np.array(ended.result.last_observation.values))
    block = cell.qpos()[-7:]
    np.testing.assert_allclose(seen["block_pose"][:3], block[:3], atol=0.005)
    assert abs(seen["block_pose"][3:] @ block[3:]) == pytest.approx(1, abs=0.001)
    assert 0.18 < seen["target_pose"][1] < 0.3
    assert seen["tool_pose"][2] > 0.1


@pytest.mark.parametrize("cell", ["gripper_command"], indirect=True)
def test_a_urdf_that_contradicts_the_profile_refuses_goals(cell):
    urdf = (TEMPLATE / "arm.urdf").read_text()
    cell.neighbours.description.publish(String(data=urdf.replace('"0 0 0.4"', '"0 0 0.5"')))
    try:
        cell.until_status("puts the tool 100 mm from")
        assert "robot_description" in cell.refusal()
    finally:
        cell.neighbours.description.publish(String(data=urdf))
    cell.until_ready()


def test_a_service_judges_the_episode(cell):
    episode = cell.result(cell.send("sequencer", arguments='{"grip": true}')).result.episode

    assert episode.outcome.status == episode.outcome.SUCCEEDED
    assert (episode.judged, episode.success) == (True, False)


@pytest.mark.parametrize("cell", ["gripper_command"], indirect=True)
def test_a_pose_that_comes_late_is_stale(cell):
    cell.neighbours.lateness = 4
    try:
        cell.until_status("the block pose on camera/block is")
        assert "the block pose" in cell.refusal()
    finally:
        cell.neighbours.lateness = 0
    cell.until_ready()


@pytest.mark.parametrize("cell", ["parallel_gripper_command"], indirect=True)
def test_a_dead_driver_is_noticed_behind_a_joint_state_publisher(cell):
    goal, driver = cell.start_turning(), cell.stack.processes["stand_in"]

    driver.send_signal(signal.SIGSTOP)
    try:
        assert "is stale" in cell.result(goal).result.outcome.text
        cell.until_status("joint pan on joint_states is stale")
    finally:
        driver.send_signal(signal.SIGCONT)
    cell.until_ready()
