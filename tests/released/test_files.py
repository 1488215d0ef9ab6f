"""The first release's model, run and YAML files mean what they meant."""

from operator import attrgetter

import numpy as np
import pytest

from skill_nodes.evaluation.run_file import read_run
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.profile import load_profile
from tests.released.conftest import FILES
from tests.support import cli_json

SHIPPED = {
    "joint_states": ("joint_states",),
    "arm.mode": "trajectory",
    "arm.topic": "arm_controller/joint_trajectory",
    "gripper.mode": "trajectory",
    "gripper.topic": "gripper_controller/joint_trajectory",
    "objects": {"block": "objects/block/pose", "target": "objects/target/pose"},
    "limits.workspace.high": (0.8, 0.45, 0.6),
    "limits.following_error": 0.1,
    "stale_after.arm": 0.1,
    "stale_after.gripper": 0.25,
    "stale_after.objects": 0.25,
}
HARDWARE = {
    "sawyer": {
        **SHIPPED,
        "robot": "sawyer",
        "base_frame": "base",
        "arm.joints": tuple(f"right_j{number}" for number in range(7)),
        "gripper.joints": ("right_gripper_l_finger_joint",),
        "gripper.open": 0.044,
        "gripper.closed": 0,
        "limits.acceleration": (8, 8, 8, 8, 12, 12, 12),
        "limits.workspace.low": (0.25, -0.45, 0.018),
    },
    "jaco": {
        **SHIPPED,
        "robot": "jaco",
        "base_frame": "j2n6s300_link_base",
        "arm.joints": tuple(f"j2n6s300_joint_{number}" for number in range(1, 7)),
        "gripper.joints": tuple(f"j2n6s300_joint_finger_{number}" for number in (1, 2, 3)),
        "gripper.open": 0.35,
        "gripper.closed": 1.35,
        "limits.acceleration": (3, 3, 3, 2, 2, 2),
        "limits.workspace.low": (0.25, -0.45, 0.005),
    },
    "velocity": {
        "robot": "sawyer",
        "base_frame": "cell",
        "joint_states": ("arm/joint_states", "gripper/joint_states"),
        "arm.mode": "velocity",
        "arm.topic": "velocity_controller/commands",
        "arm.joints": tuple(f"j{number}" for number in range(7)),
        "gripper.mode": "position",
        "gripper.topic": "finger_controller/commands",
        "gripper.joints": ("finger",),
        "gripper.open": 0.04,
        "gripper.closed": 0.002,
        "objects": {"block": "tracker/block", "target": "tracker/target"},
        "limits.acceleration": (4,),
        "limits.speed": (0.5,),
        "limits.range": {"j0": (-1.5, 1.25)},
        "limits.workspace.low": (0.3, -0.4, 0.02),
        "limits.workspace.high": (0.7, 0.4, 0.5),
        "limits.following_error": 0.2,
        "stale_after.arm": 0.05,
        "stale_after.gripper": 0.3,
        "stale_after.objects": 0.4,
    },
}


def test_a_model_gives_its_actions_and_serves_its_skill():
    model = OnnxOption(FILES / "align.onnx")
    use = "--seed", 7, "--use", f"align={FILES / 'align.onnx'}"

    actions, termination = model.run(
        np.float32([[-0.001, -0.001, 0.049, 0.972, 0.234, 0.002, 0.234, -0.972, 0.001]])
    )
    [episode] = cli_json("run", "pick_place", "--runtime", "local", *use)["episodes"]

    assert actions.ravel() == pytest.approx(
        [-0.03253, -0.03926, 0.10486, 0.65499, -0.02032, -0.00933, 0.09701, 0.73127], abs=1e-4
    )
    assert termination.ravel() == pytest.approx([0.15546, 0.24098], abs=1e-4)
    assert (model.info.horizon, model.info.provenance["steps"]) == (2, 139)
    assert episode["skills"][1]["ticks"] == 27


def test_a_runs_json_reaches_a_report(tmp_path):
    replay, results, _ = read_run(FILES / "run.json")

    cli_json("report", FILES / "run.json", "--out", tmp_path / "report.html")

    assert (replay.procedure, replay.robot) == ("pick_place", "jaco")
    assert [(r.seed, r.success, r.ticks) for r in results] == [(7, True, 358), (8, True, 334)]
    assert all(result.judged for result in results)
    assert [run.ticks for run in results[0].skills] == [56, 117, 71, 114]
    assert results[0].skills[2].outcome.data == {"resting_height": 0.01998668730237554}
    assert "2 of 2 episodes succeeded" in (tmp_path / "report.html").read_text()


def test_a_procedure_runs():
    [episode] = cli_json("run", FILES / "procedure.yaml", "--runtime", "local")["episodes"]

    assert [run["name"] for run in episode["skills"]] == ["approach", "align", "grasp", "place"]
    assert episode["success"]


def test_a_robots_profile_loads():
    profile = load_profile(str(FILES / "arm.yaml"))

    assert [joint.home for joint in profile.joints] == [0, 0.3, 1.5, 0, 1.34, 0]
    assert (profile.tool.body, profile.tool.position) == ("hand", (0, 0, 0.1))
    assert attrgetter("joints", "open", "closed")(profile.gripper) == (("finger",), 0.04, 0)


@pytest.mark.parametrize("name", HARDWARE)
def test_a_hardware_profile_keeps_its_values(name):
    hardware = load_hardware(path=FILES / f"hardware_{name}.yaml")

    assert {key: attrgetter(key)(hardware) for key in HARDWARE[name]} == HARDWARE[name]
