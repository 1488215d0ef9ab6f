import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from skill_nodes.doctor.examination import Concerns, check_concerns
from skill_nodes.options.poses import rotation_between
from skill_nodes.options.workspace import FULL_SIZE, Workspace
from skill_nodes.procedures.loading import find_procedure, load_procedure
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.profile import load_profile
from skill_nodes.robots.reach import solve, unreached
from skill_nodes.runtime.job import Job
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.insert import Insert
from skill_nodes.skills.motion import Constant, pointing_down
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.task import Task
from tests.own.support import edit, successes
from tests.support import refusal

WORKSPACE = "workspace: {center: [0.17, 0], scale: 0.4, yaw: 1.57}\n"
PAN = '<origin xyz="0 0 0.04"/><axis'
RELEASED = Path(__file__).parents[1] / "released/files"


@pytest.fixture
def arm(tmp_path):
    """A desk arm with five joints and one moving jaw. Stating its workspace saves the search."""
    for name in ("five_joints.urdf", "five_joints.yaml"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    edit(tmp_path / "five_joints.yaml", "home:", f"{WORKSPACE}home:")
    return tmp_path / "five_joints.yaml"


def findings(procedure, arm):
    found = check_concerns(Concerns(procedure=str(procedure), robot=str(arm)), has_ros=False)
    return {each.check: f"{each.status}: {each.text}; {each.fix}" for each in found}


@pytest.mark.parametrize("robot", ["sawyer", "jaco", RELEASED / "arm.yaml"])
def test_an_arm_that_reaches_the_full_size_layout_keeps_it(robot):
    assert load_profile(robot).workspace == FULL_SIZE


def test_a_workspace_keeps_the_layouts_shape_and_has_it_face_the_base():
    workspace, rng = Workspace((0, -0.2), 0.4), np.random.default_rng(0)

    assert workspace.point((0.6, 0.1, 0.1)) == pytest.approx((0.04, -0.24, 0.04))
    for first, second in rng.uniform(-1, 1, (20, 2, 3)).tolist():
        distance = math.dist(workspace.point(first), workspace.point(second))
        assert distance == pytest.approx(0.4 * math.dist(first, second))
        assert list(FULL_SIZE.point(first)) == first


def test_a_solution_has_the_pose_that_was_asked_for_within_the_ranges(arm):
    profile, rng = load_profile(arm), np.random.default_rng(0)
    for *position, yaw in rng.uniform((0.14, -0.05, 0, 0), (0.2, 0.05, 0.05, 3), (20, 4)):
        joints = solve(profile, position, yaw)

        pose = tool_pose(profile, joints)
        assert math.dist(pose[:3], position) < 0.001
        assert math.hypot(*rotation_between(pose[3:], pointing_down(yaw))) < 0.01
        assert (joints == joints.clip(*np.transpose([j.range for j in profile.joints]))).all()
    assert solve(profile, (0.3, 0, 0.02)) is None
    assert solve(profile, (0.3, 0, 0.02), down=False) is not None


def test_a_small_arm_that_faces_sideways_finds_its_workspace_and_places_the_block(arm):
    edit(arm, WORKSPACE, "")
    edit(arm.with_suffix(".urdf"), PAN, PAN.replace("/>", ' rpy="0 0 -1.5708"/>'))
    edit(arm.with_suffix(".urdf"), 'lower="-2" upper="2"', 'lower="-1.2" upper="1.2"')
    profile = load_profile(arm)

    assert profile.workspace == Workspace((0, -0.17), 0.4, 0, 0.032)
    assert unreached(profile, profile.workspace) is None
    assert successes("pick_place", "--robot", arm, count=5) == 5


def test_the_small_block_is_not_placed_without_align(arm):
    runner = Job("pick_place", str(arm)).check()
    runner.procedure.skill("align").use(Constant(steps=1))

    assert not any(runner.run(seed)[0].success for seed in range(5))


def test_a_slow_arm_gets_more_time_only_in_fitted_skills(project):
    edit(project / "arm.yaml", "home:", "speed: 0.1\nhome:")
    robot = ("--robot", project / "arm.yaml")

    assert successes("pick_place", *robot, count=2) == 2
    for procedure, limit in (("pick_place", 1800), (RELEASED / "procedure.yaml", 300)):
        prepared = load_procedure(procedure)
        prepared.prepare(load_profile(robot[1]).world_spec(("block", "target")))
        assert prepared.skill("align").subtask.step_limit == limit


def test_the_drawer_shrinks_for_a_small_arm(project, arm):
    assert successes(project / "procedure.yaml", "--robot", arm) == 3


def test_a_fitted_scene_and_its_skills_move_and_turn_together(project, arm):
    edit(arm, WORKSPACE, "workspace: {center: [0, -0.17], scale: 0.4, yaw: 0}\n")
    edit(arm.with_suffix(".urdf"), PAN, PAN.replace("/>", ' rpy="0 0 -1.5708"/>'))
    post = '<geom name="post" size="0.01" pos="0.6 0.4 0.1"/>'
    edit(project / "drawer.xml", "</worldbody>", f"{post}</worldbody>")
    procedure = load_procedure(project / "procedure.yaml")
    world = procedure.make_world(str(arm))
    procedure.prepare(world.spec)
    start = world.reset(0)["knob_pose"][:3].copy()

    assert LocalRuntime(procedure, world).run(0).success

    assert world.data.geom("post").xpos == pytest.approx((0.16, -0.21, 0.04))
    assert world.data.body("knob").xpos - start == pytest.approx((0, 0.054, 0), abs=0.01)
    edit(project / "procedure.yaml", "[-0.15, 0]", "-0.15")
    edit(project / "procedure.yaml", "[vx, vy]", "vx")
    assert "the motion needs vy" in refusal("run", project / "procedure.yaml", "--robot", arm)


def test_a_scene_that_cannot_shrink_is_refused(project, arm):
    tie = '<equality><joint joint1="drawer"/></equality></mujoco>'
    edit(project / "drawer.xml", "</mujoco>", tie)

    assert "cannot be shrunk" in refusal("run", project / "procedure.yaml", "--robot", arm)


def test_an_arm_without_a_gripper_is_told_so(arm):
    edit(arm, "gripper:", "# gripper:")

    assert "the five_joints has no `gripper`" in refusal("run", "pick_place", "--robot", arm)


def test_a_task_keeps_a_workspace_of_its_own(arm):
    class Bounded(Task):
        workspace = (0.1, 0.2)

    assert ArmWorld(load_profile(arm), Bounded()).task.workspace == (0.1, 0.2)


def test_the_tool_pushes_inside_the_small_arms_rectangle(arm):
    procedure = load_procedure("push")
    procedure.skill("push").option = Constant((0, 0.25))
    world = procedure.make_world(str(arm))
    procedure.prepare(world.spec)

    LocalRuntime(procedure, world).run(0)

    assert world.data.site("tool").xpos == pytest.approx((0.17, 0.072, 0.01), abs=0.004)


def test_the_small_peg_is_judged_by_its_own_size(arm):
    world = ArmWorld(load_profile(arm), Insert())
    for short, success in ((0.003, True), (0.005, False)):
        slot = world.reset(0)["slot_pose"].copy()
        slot[:3] -= short * world.data.body("slot").xmat[::3]
        world.data.joint("peg").qpos = slot

        assert world.verdict().success is success
        assert world.data.contact.dist.min(initial=0) > -0.0001


def test_the_plug_is_refused_for_an_arm_that_cannot_hold_it(arm):
    assert "the plug keeps its real size" in refusal("run", "plug_search", "--robot", arm)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[0.17, 0]", "[170, 0]", "line 5: center is 170 m from the base"),
        ("scale: 0.4", "scale: 40", "line 5: scale must be from 0.1 to 1"),
        ("yaw: 1.57", "yaw: 90", "line 5: yaw is in rad"),
        ("yaw: 1.57", "grip: 40", "line 5: grip must be above 0"),
        ("center", "centre", "did you mean 'center'"),
    ],
)
def test_a_mistake_in_the_workspace_is_named(arm, old, new, expected):
    edit(arm, old, new)

    assert expected in refusal("run", "pick_place", "--robot", arm)


def test_doctor_passes_the_small_arm_after_trying_it(arm):
    found = findings("pick_place", arm)

    assert found["reach"].startswith("ok: it reaches block, target")
    assert found["grasp"].startswith("ok: it picks and places a block in 20 of 20")


@pytest.mark.parametrize(
    ("suffix", "old", "new", "reason"),
    [
        (".yaml", "[0.17, 0]", "[0.28, 0]", "write `workspace: {center: [0.17, 0], scale: 0.4"),
        (".yaml", "open: 0.45", "open: -0.1", "no room for a block 16 mm wide"),
        (".yaml", "0, 0.078", "0, 0.06", "hits the table"),
        (".yaml", "closed: -0.3", "closed: 0.3", "the block did not come up"),
        (".yaml", "home:", "torque: 0.1\nhome:", "shoulder needs a `torque` of"),
        (".urdf", '"-2.7" upper="2.7"', '"-0.1" upper="0.1"', "cannot turn to a yaw"),
    ],
    ids=["far", "narrow", "long", "loose", "weak", "stiff"],
)
def test_doctor_says_why_an_arm_cannot_pick(arm, suffix, old, new, reason):
    edit(arm.with_suffix(suffix), old, new)

    errors = [each for each in findings("pick_place", arm).values() if each.startswith("error")]

    assert reason in errors[-1]


def test_doctor_finds_skills_and_tasks_that_are_not_fitted(project, arm):
    copy = project / "copy.yaml"
    copy.write_text(find_procedure("pick_place").read_text().replace("fitted: true", ""))
    edit(project / "drawer.py", "self.workspace.point((x, y, 0))", "x, y, 0")

    assert "give the skills `fitted: true`" in findings(copy, arm)["reach"]
    concerns = Concerns(procedure=str(project / "procedure.yaml"), robot=str(arm))
    drawer = check_concerns(concerns, has_ros=False)
    assert "cannot reach 'knob' in 10" in next(e.text for e in drawer if e.status == "error")
