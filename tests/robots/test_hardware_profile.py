from pathlib import Path

import pytest

import skill_nodes.robots
from skill_nodes.errors import InputError
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.profile import robot_names

SAWYER = (Path(skill_nodes.robots.__file__).parent / "hardware_profiles/sawyer.yaml").read_text()


@pytest.fixture
def edited(tmp_path):
    def load(old, new, robot=None):
        assert old in SAWYER
        path = tmp_path / "cell.yaml"
        path.write_text(SAWYER.replace(old, new, 1))
        return load_hardware(robot, path)

    return load


@pytest.mark.parametrize("robot", robot_names())
def test_skills_cannot_tell_the_default_hardware_from_the_simulation(robot):
    real = load_hardware(robot, None).world_spec()
    simulated = load_procedure("pick_place").make_world(robot).spec

    assert real == simulated
    assert list(real.observations) == list(simulated.observations)


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    text = SAWYER.replace("robot: sawyer", "Robot: Sawyer").replace("0.018", "18e-3")
    path = tmp_path / "cell.yaml"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert load_hardware("SAWYER", path) == load_hardware(None, None)


def test_a_range_can_narrow_the_robots_own_but_not_widen_it(edited):
    hardware = edited("limits:", "limits:\n  range: {right_j0: [-9, 1]}")

    assert hardware.joint_ranges()[:2] == [(-3.05, 1), (-3.81, 2.27)]


def test_a_file_for_another_robot_is_refused(edited):
    with pytest.raises(InputError, match="is for a sawyer, not a jaco"):
        edited("", "", robot="jaco")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "line 2: this release reads up to version 1"),
        ("robot: sawyer", "robot: ur5", "line 3: unknown robot 'ur5'"),
        ("joint_states: joint_states", "joint_states: []", "line 5: name at least one topic"),
        ("mode: trajectory", "mode: torque", "line 7: unknown value 'torque'"),
        ("arm_controller/", "arm controller/", "line 8: .* is not a ROS topic"),
        (", right_j6", "", "line 9: a sawyer has 7 joints, not 6"),
        ("right_j6", "right_j5", "line 9: the joint 'right_j5' is given twice"),
        ("[right_gripper_l_finger_joint]", "[]", "line 13: name at least one joint"),
        ("closed: 0", "closed: 0.044", "line 16: `open` and `closed` must differ"),
        ("block:", "tool:", "line 18: 'tool' cannot name an object"),
        ("objects/target", "objects/block", "line 18: the topic .* is given twice"),
        ("[8, 8, 8, 8, 12, 12, 12]", "[8, 8]", "line 21: acceleration needs 1 value or 7"),
        ("[8, 8, 8, 8, 12, 12, 12]", "0", "line 21: acceleration must be above zero"),
        ("[8, 8, 8, 8, 12, 12, 12]", ".nan", "line 21: expected a number"),
        ("low: [0.25", "low: [0.9", "line 23: each value of `low` must be below"),
        ("following_error: 0.1", "range: {right_j0: [1, -1]}", "line 24: .* leaves it no room"),
        ("following_error: 0.1", "range: {elbow: [-1, 1]}", "line 24: unknown joint 'elbow'"),
        ("{arm: 0.1", "{arm: -1", "line 25: arm must be above zero"),
    ],
)
def test_a_mistake_is_reported_with_its_line(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


GRIPPER = "mode: trajectory\n  topic: gripper_controller/joint_trajectory"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (GRIPPER, "mode: gripper_command\n  topic: hand", "line 12: .* no use for `topic`"),
        (GRIPPER, "mode: gripper_command\n  action: hand", "needs the `effort`"),
        (GRIPPER, "action: hand", "line 11: .* no use for `action`; remove it, or correct `mode`"),
        ("mode: trajectory", "timeout: 0.1", "line 7: `timeout` is for `mode: velocity`"),
        ("mode: trajectory", "mode: velocity\n  timeout: 100", "line 8: .* from 0.05 to 0.5 s"),
        ("objects/block/pose", "{fram: tag}", "line 18: unknown setting 'fram'"),
        ("robot: sawyer", "robot: {name: ur}", "line 3: 'tool' is missing"),
        ("limits:", "judge: {}\nlimits:", "line 20: a judge is either"),
        ("limits:", "judge: {condition: {steps: 3}}\nlimits:", "unknown condition 'steps'"),
        ("limits:", "judge: {condition: {threshold: {of: bloc, above: 1}}}\nlimits:", "line 20"),
    ],
)
def test_a_mistake_about_the_driver_is_reported(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_a_described_arm_must_fit_the_urdf(edited):
    hardware = edited("robot: sawyer", "robot: {name: arm, tool: {body: hand}}")
    urdf = (Path(skill_nodes.__file__).parent / "cli/template/arm.urdf").read_text()

    with pytest.raises(InputError, match="comes from a running driver"):
        hardware.world_spec()
    with pytest.raises(InputError, match="the joints that carry the tool are pan, shoulder"):
        hardware.described_by(urdf)
