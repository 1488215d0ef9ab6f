import math
from pathlib import Path

import numpy as np
import pytest

import skill_nodes.robots
from skill_nodes.errors import InputError
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import load_profile
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.task import Task
from tests.own.support import edit, episodes, successes
from tests.support import refusal

# In degrees, on a rail, with skew axes, three kinds of actuator, a floor and a stray object.
ODD_ARM = """
<mujoco>
  <option timestep="0.1" gravity="0 0 0"/>
  <default><general gear="2"/><geom type="capsule" size="0.02 0.05"/></default>
  <worldbody>
    <geom name="table" type="plane" size="1 1 1"/>
    <body name="ball" pos="1 0 1"><freejoint/><geom/></body>
    <body name="carriage" pos="0 0 0.5" euler="10 20 30">
      <joint name="rail" type="slide" axis="1 1 0" range="-0.5 0.5"/><geom/>
      <body name="link" pos="0.1 0 0.1">
        <joint name="hip" axis="0 1 1" pos="0 0.05 0" range="-90 90" ref="20" damping="50"/>
        <joint name="twist" axis="-1 0 0" frictionloss="9"/><geom/>
        <body name="hand" pos="0.2 0 0" euler="0 90 0">
          <site name="tool"/><geom/>
          <body pos="0 0.03 0"><joint name="left" type="slide" axis="0 1 0"/><geom/></body>
          <body pos="0 -0.03 0"><joint name="right" type="slide" axis="0 1 0"/><geom/></body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="rail" ctrlrange="-1 1" gear="200"/>
    <position joint="hip" kp="100" forcerange="-15 15"/>
    <velocity joint="twist" kv="3"/>
  </actuator>
  <sensor><jointpos joint="hip"/></sensor>
  <keyframe><key ctrl="1 1 1"/></keyframe>
</mujoco>"""
ODD_PROFILE = "version: 1\nmodel: odd.xml\nhome: 0\ntool: {body: hand, position: [0, 0.1, 0.1]}\n"
FINGERS = "gripper: {joints: left, mirrored: right, open: 0.03, closed: 0}\n"


def odd_arm(folder, more=FINGERS):
    (folder / "odd.xml").write_text(ODD_ARM)
    (folder / "odd.yaml").write_text(ODD_PROFILE + more)
    return load_profile(folder / "odd.yaml")


def test_a_urdf_gives_its_joints_and_their_limits(project):
    profile = load_profile(project / "arm.yaml")

    limits = [(joint.name, joint.range, joint.speed, joint.torque) for joint in profile.joints]
    assert (profile.name, len(limits)) == ("arm", 6)
    assert limits[2:4] == [("elbow", (-2.6, 2.6), 2, 40), ("roll", (-3, 3), 3, 12)]


def test_an_mjcf_gives_its_limits_whatever_its_actuators(tmp_path):
    profile = odd_arm(tmp_path, "range: {twist: [-1, 2]}\nspeed: [0.2, 1, 1]")

    assert [joint.torque for joint in profile.joints] == [200, 30, 100]
    assert [joint.speed for joint in profile.joints] == [0.2, 1, 1]
    expected = [(-0.5, 0.5), (-math.pi / 2, math.pi / 2), (-1, 2)]
    np.testing.assert_allclose(ArmWorld(profile, Task()).model.jnt_range[:3], expected)


def test_the_measured_chain_gives_mujocos_tool_pose_and_jacobian(tmp_path):
    profile, rng = odd_arm(tmp_path), np.random.default_rng(0)
    world = ArmWorld(profile, Task())
    for positions in rng.uniform(-2, 2, (20, 3)):
        world.data.qpos[:3] = positions
        world.advance(0)
        expected = world._observe()

        pose, jacobian = tool_state(profile, positions)

        pose[3:] *= np.sign(pose[3:] @ expected["tool_pose"][3:])
        np.testing.assert_allclose(pose, expected["tool_pose"], atol=1e-9)
        np.testing.assert_allclose(jacobian.ravel(), expected["tool_jacobian"], atol=1e-9)


def test_any_actuators_give_way_to_velocity_servos_and_mirrored_fingers(tmp_path, capfd):
    world, wanted = ArmWorld(odd_arm(tmp_path), Task()), np.array([0.1, -0.3, 0.5])
    assert world.reset(0)["gripper_position"] == pytest.approx(0)
    assert world.data.joint("right").qpos == -0.03
    for _ in range(25):
        observation = world.step({"arm": wanted, "gripper": np.array([0.5])})

    assert observation["joint_velocities"] == pytest.approx(wanted, rel=0.02)
    assert observation["gripper_position"] == pytest.approx(0.5, abs=0.02)
    assert world.data.joint("right").qpos == pytest.approx(-0.015, abs=0.001)
    assert capfd.readouterr() == ("", "")


def test_an_arm_on_a_floating_base_is_refused(tmp_path):
    odd_arm(tmp_path)
    edit(tmp_path / "odd.xml", 'type="slide" axis="1 1 0" range="-0.5 0.5"', 'type="free"')

    with pytest.raises(InputError, match="a fixed base with named hinges and slides"):
        load_profile(tmp_path / "odd.yaml")


def test_an_arm_may_have_no_gripper(tmp_path):
    world = ArmWorld(odd_arm(tmp_path, ""), Task())

    assert list(world.spec.groups) == ["arm"]
    assert {name: len(values) for name, values in world.reset(0).items()} == world.spec.observations


def test_the_built_in_pick_place_works_on_an_arm_of_ones_own(project):
    assert successes("pick_place", "--robot", project / "arm.yaml") == 3


def test_meshes_are_found_in_the_package_around_a_urdf(project):
    corners = "".join(f"v {x} {y} {z}\n" for x in (0, 0.1) for y in (0, 0.1) for z in (0, 0.1))
    (project / "meshes").mkdir()
    (project / "meshes/base.obj").write_text(corners)
    mesh = '<mesh filename="package://vendor/meshes/base.obj"/>'
    edit(project / "arm.urdf", '<cylinder radius="0.08" length="0.1"/>', mesh)

    assert ArmWorld(load_profile(project / "arm.yaml"), Task()).model.nmesh == 1


def test_files_as_windows_saves_them_run_the_same(project):
    (project / "drawer.xml").rename(project / "drawer.MJCF")
    edit(project / "drawer.py", "drawer.xml", "drawer.MJCF")
    expected = episodes(project / "procedure.yaml", count=1)
    (project / "models").mkdir()
    (project / "arm.urdf").rename(project / "models/ARM.URDF")
    edit(project / "arm.yaml", "model: arm.urdf", r"Model: models\ARM.URDF")
    edit(project / "arm.yaml", "0.04", "4e-2")
    for name in ("procedure.yaml", "arm.yaml", "models/ARM.URDF", "drawer.MJCF", "drawer.py"):
        path = project / name
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")

    assert episodes(project / "procedure.yaml", count=1) == expected


def test_a_hardware_profile_can_name_an_arm_of_ones_own(project):
    cell = (Path(skill_nodes.robots.__file__).parent / "hardware_profiles/jaco.yaml").read_text()
    (project / "cell.yaml").write_text(cell.replace("robot: jaco", "robot: arm.yaml"))
    arm = str(project / "arm.yaml")

    hardware = load_hardware(arm, project / "cell.yaml")

    assert hardware.world_spec() == load_profile(arm).world_spec(("block", "target"))
    with pytest.raises(InputError, match="no hardware profile is shipped"):
        load_hardware(arm)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("arm.yaml", "arm.urdf", "leg.urdf", "arm.yaml, line 2: there is no model file"),
        ("arm.yaml", "body: hand", "body: hnad", "line 3: unknown body 'hnad' (did you mean"),
        ("arm.yaml", "body: hand", "body: base", "line 3: no joint moves 'base'"),
        ("arm.yaml", "joints: finger", "joints: pan", "line 4: unknown gripper joint 'pan'"),
        ("arm.yaml", "closed: 0", "closed: 0.04", "line 4: `open` and `closed` must differ"),
        ("arm.yaml", ", 1.34, 0]", "]", "line 5: home has 4 values, but the arm's joints are pan"),
        ("arm.yaml", "1.5,", "86,", "line 5: elbow cannot start at 86"),
        ("arm.yaml", "0.3, 1.5, 0, 1.34", "1.2, 1.2, 0, 0.74", "deep in the table"),
        ("arm.yaml", "home:", "speed: 0\nhome:", "line 5: the speed of pan must be above zero"),
        ("arm.yaml", "home:", "rate: 30\nhome:", "one that divides 200"),
        ("arm.urdf", "</robot>", "", "neither MJCF nor URDF"),
        (
            "arm.urdf",
            "<link",
            '<xacro:if xmlns:xacro="http://ros.org/wiki/xacro"/><link',
            "xacro cannot expand",
        ),
        ("arm.urdf", 'child link="turret"', 'child link="tower"', "there is no link 'tower'"),
        ("arm.urdf", "<box", '<mesh filename="package://a/b.stl"', "b.stl is not there"),
        ("procedure.yaml", "arm.yaml", "arm.urdf", "line 3: arm.urdf is a model"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_in_the_arm_is_named(project, file, old, new, expected):
    edit(project / file, old, new)

    assert expected in refusal("run", project / "procedure.yaml")
