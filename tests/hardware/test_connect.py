"""`connect` on scans like those of the stock drivers, and on the stand-in."""

import dataclasses
import re

import pytest
from msgspec.structs import replace

from skill_nodes.errors import InputError
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.options.subtask import Subtask
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.drafting import Draft
from skill_nodes.robots.hardware.inspection import Endpoint
from skill_nodes.robots.hardware.plausibility import require_drivable
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.hardware.scan import Controller, Scan, Sighting
from skill_nodes.robots.hardware.sections import COMMAND_TYPES
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.reach import WorkspaceSettings
from tests.hardware.ros2_control import ARM_URDF, HOME
from tests.hardware.test_driver_habits import TEMPLATE
from tests.support import cli_json, refusal

FEEDBACK = "control_msgs/action/GripperCommand_FeedbackMessage"


def controller(node, joints, state="active", mode="trajectory"):
    ending, interface = (
        ("commands", mode) if mode != "trajectory" else ("joint_trajectory", "position")
    )
    listener = Endpoint(f"{node}/{ending}", COMMAND_TYPES[mode], node, False)
    return Controller(node, state, [f"{joint}/{interface}" for joint in joints]), listener


def scan_of(*controllers, urdf=ARM_URDF, **more):
    """The gripper is a node of its own that reports slowly, as a Franka's is."""
    hand = Endpoint("/hand/grip/_action/feedback", FEEDBACK, "hand", True)
    joints = {name: [Sighting("/arm/joint_states", 500, at)] for name, at in HOME.items()}
    joints |= {
        name: [Sighting("/hand/joint_states", 5, 0.04)] for name in ("other_finger", "finger")
    }
    listed, listeners = zip(*controllers, strict=True)
    urdfs = {"/robot_description": urdf} if urdf else {}
    return Scan([*listeners, hand], list(listed), joints, urdfs=urdfs, **more)


def written(scan, folder, robot=None):
    draft = Draft(scan, robot, folder)
    (folder / "cell.yaml").write_text(draft.text)
    assert draft.text.count("# DECIDE:") == len(draft.decisions)
    return load_hardware(path=folder / "cell.yaml"), " ".join(draft.decisions)


ARM = controller("/scaled", sorted(HOME))


def test_the_profile_has_the_active_controller_the_joints_in_order_and_first_hand_topics(tmp_path):
    spares = (
        controller("/plain", HOME, "inactive"),
        controller("/fast", HOME, "inactive", "velocity"),
    )
    poses = [Sighting("/scaled/tcp/pose", 500), Sighting("/vision/red_block/pose", 30)]

    hardware, decisions = written(scan_of(*spares, ARM, poses=poses), tmp_path)

    assert (hardware.arm.topic, hardware.arm.joints) == ("/scaled/joint_trajectory", tuple(HOME))
    assert hardware.joint_states == ("/arm/joint_states", "/hand/joint_states")
    assert (hardware.base_frame, hardware.robot.tool.body) == ("base", "hand")
    gripper = hardware.gripper
    assert (gripper.mode, gripper.action) == ("gripper_command", "/hand/grip")
    assert (gripper.joints, gripper.open, gripper.closed) == (("finger",), 0.04, 0)
    assert hardware.objects == {"red_block": "/vision/red_block/pose"}
    assert (hardware.stale_after.arm, hardware.stale_after.gripper) == (0.1, 0.6)
    for words in ("grasp point", "which end is open", "the box", "only 5 Hz"):
        assert words in decisions


def test_the_first_workspace_holds_the_tool_and_nothing_below_it(tmp_path):
    hardware = written(scan_of(ARM), tmp_path)[0].described_by(ARM_URDF)

    x, y, z, *_ = tool_pose(hardware.profile, list(HOME.values()))

    box = hardware.limits.workspace
    assert box.low == pytest.approx((x - 0.15, y - 0.15, z), abs=0.002)
    assert box.low[2] < z < box.high[2]


def test_a_velocity_controller_gives_a_profile_that_does_not_drive_until_it_is_settled(tmp_path):
    hardware, decisions = written(scan_of(controller("/fast", HOME, mode="velocity")), tmp_path)

    assert "if no command comes" in decisions
    with pytest.raises(InputError, match="would keep moving"):
        require_drivable(hardware)


def test_a_given_robot_is_used_if_the_urdf_agrees_with_it(tmp_path):
    robot = str(TEMPLATE / "arm.yaml")
    longer = ARM_URDF.replace('<origin xyz="0 0 0.4"', '<origin xyz="0 0 0.45"')
    assert longer != ARM_URDF

    assert written(scan_of(ARM), tmp_path, robot)[0].robot == robot
    with pytest.raises(InputError, match="50 mm apart"):
        Draft(scan_of(ARM, urdf=longer), robot, tmp_path)


def test_a_drivers_names_stay_text(tmp_path):
    urdf = ARM_URDF.replace("<robot name=", '<robot name="a: [b, #c&#10;d" old=')
    scan = scan_of(ARM, urdf=urdf, moving_frames=["tag\njudge: {service: x}"])

    hardware, _ = written(scan, tmp_path)

    assert (hardware.robot.name, hardware.judge) == ("a: [b, #c\nd", None)


@pytest.mark.parametrize(
    ("scan", "message"),
    [
        (replace(scan_of(ARM), controllers=[]), "no controller_manager answers"),
        (replace(scan_of(ARM), joints={}), "activate the joint_state_broadcaster"),
        (scan_of(ARM, urdf=None), "start robot_state_publisher"),
        (scan_of(controller("/left/arm", HOME), controller("/right/arm", HOME)), "--namespace"),
        (scan_of(controller("/all", [*HOME, "finger"])), "a controller of its own"),
        (scan_of(controller("/fast", sorted(HOME), mode="velocity")), "must list its joints as"),
    ],
)
def test_what_cannot_be_driven_is_refused_with_the_cure(scan, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Draft(scan, None, tmp_path)


def test_a_file_that_exists_is_left_alone(tmp_path):
    (tmp_path / "cell.yaml").write_text("mine")

    assert "exists" in refusal("connect", "--out", tmp_path / "cell.yaml")
    assert (tmp_path / "cell.yaml").read_text() == "mine"


def test_the_stand_in_gives_the_shipped_profile(tmp_path, monkeypatch):
    plug = (SHIPPED / "sawyer_plug.yaml").read_text()
    cell = plug[plug.index("objects:") : plug.index("limits:")].replace("rate: 10", "rate: 30")
    text = re.sub(r"objects:.*(?=limits:)", cell, (SHIPPED / "jaco.yaml").read_text(), flags=re.S)
    (path := tmp_path / "driver.yaml").write_text(text.replace("_raw", "_raw/compressed", 1))
    shipped = load_hardware(path=path)
    plan = NodePlan("stand_in_driver", "stand_in", {"hardware": str(path), "procedure": "plug"})
    with private_domain() as domain, NodeStack([plan], domain, "cell") as stack:
        with StackClient(stack) as client:
            client.wait_until(lambda: client.node.count_services("/cell/stand_in/judge"), "it", 90)
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        cli_json("connect", "--out", written := tmp_path / "cell.yaml")

    assert written.read_text().count("freeze_check: strict") == 2
    written.write_text(re.sub(r"    rate: \d+", "    rate: 30", written.read_text()))
    found = load_hardware(path=written)
    assert found.world_spec() == shipped.world_spec()
    assert (found.arm.topic, found.limits) == (f"/cell/{shipped.arm.topic}", shipped.limits)
    assert found.gripper.joints == shipped.gripper.joints


@pytest.mark.parametrize("name", ["ur5e", "fr3", "gen3", "xarm6", "so101"])
def test_a_drivers_shipped_profile_loads_and_says_what_it_was_tried_against(name):
    path = SHIPPED / f"{name}.yaml"
    comments = " ".join(line[2:] for line in path.read_text().splitlines() if line[:1] == "#")

    hardware = load_hardware(path=path)

    assert (hardware.robot.name, hardware.awaited_description) == (name, "robot_description")
    assert hardware.limits.speed[0] / hardware.limits.acceleration[0] <= 0.15 + 1e-9
    assert "Tried against" in comments
    assert "Not tried against" in comments


def test_a_fitted_skill_needs_the_workspace_of_an_arm_that_its_driver_describes(tmp_path):
    hardware, fitted = written(scan_of(ARM), tmp_path)[0], Subtask(fitted=True)
    unstated = hardware.described_by(ARM_URDF).world_spec()
    robot = dataclasses.replace(hardware.robot, workspace=WorkspaceSettings(scale=0.5))
    stated = dataclasses.replace(hardware, robot=robot).described_by(ARM_URDF).world_spec()

    assert Subtask().prepare("move", unstated).workspace.scale == 1
    assert fitted.prepare("move", stated).workspace.scale == 0.5
    with pytest.raises(InputError, match="copy the `workspace` of the arm's profile"):
        fitted.prepare("move", unstated)
