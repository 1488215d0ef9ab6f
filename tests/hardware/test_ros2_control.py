"""The bridge and `connect` against the real controllers, where a sourced ROS 2 has them."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus

from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import OnHardware, plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.robots.hardware import load_hardware
from tests.hardware import ros2_control as real
from tests.hardware.cell import LENIENT
from tests.hardware.lending import LendingCell, lending_procedure
from tests.support import cli_json

pytestmark = pytest.mark.skipif(
    not real.program("ros2_control_node"), reason="ros2_control is not on AMENT_PREFIX_PATH"
)


@pytest.mark.parametrize(
    ("rate", "gripper"), [(100, "gripper_command"), (500, "parallel_gripper_command")]
)
def test_the_stock_controllers_grip_turn_smoothly_and_stop_without_the_bridge(
    tmp_path, rate, gripper
):
    profile = real.PROFILE.replace("MODE", gripper) + LENIENT
    with (
        real.mock_arm(tmp_path, gripper, hardware={"delay": 0.02}, rate=rate) as domain,
        real.served(tmp_path, domain, profile) as cell,
    ):
        cell.until_ready()
        assert cell.result(cell.send("grip")).status == GoalStatus.STATUS_SUCCEEDED
        run = real.turn_and_kill(cell, duration=1.5)

    # A loaded machine may hold the bridge up, and the arm then brakes for a moment.
    assert np.median(run.speeds) == pytest.approx(0.5, rel=0.01)
    assert -0.01 < run.tick_speeds.min() <= run.tick_speeds.max() < 0.75
    assert run.rest < 0.9


def test_the_arm_is_lent_to_the_stock_action_and_comes_back_without_a_jump(tmp_path):
    procedure, hardware = tmp_path / "lend.yaml", tmp_path / "cell.yaml"
    turn = (
        "{option: {constant: {action: [0, 0, 0, 0, 0, 0.1], steps: 32}}, action: {actuators: arm}}"
    )
    procedure.write_text(lending_procedure(real.HOME, turn))
    hardware.write_text(real.PROFILE.replace("MODE", "gripper_command") + LENIENT)
    with (
        real.mock_arm(tmp_path, hardware={"delay": 0.02}) as domain,
        NodeStack(plan_nodes(procedure, hardware=OnHardware(hardware)), domain) as stack,
        StackClient(stack) as client,
    ):
        client.wait_until_ready()
        cell = LendingCell(client, len(real.HOME))
        cell.until_ready()

        assert cell.result(cell.turn_by(-0.2, 0.6)).status == GoalStatus.STATUS_SUCCEEDED
        assert (cell.opened, cell.largest_jump() < 0.005) == ([True], True)
        cell.cancel(cell.start_turning())
        cell.until_canceled()


def test_connect_writes_a_profile_that_serves_and_an_inactive_controller_is_named(
    tmp_path, monkeypatch
):
    with real.mock_arm(tmp_path, inactive=["arm_controller"]) as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        decisions = cli_json("connect", "--out", tmp_path / "cell.yaml")["decisions"]
        written = (tmp_path / "cell.yaml").read_text()
        with real.served(tmp_path, domain, written) as cell:
            cell.until_status("the controller arm_controller is not ready: it is inactive")

    hardware = load_hardware(path=tmp_path / "cell.yaml")
    assert hardware.arm.joints == tuple(real.HOME)
    assert (hardware.gripper.action, hardware.gripper.open) == ("/hand/gripper_cmd", 0.04)
    assert any("not active" in decision for decision in decisions)
