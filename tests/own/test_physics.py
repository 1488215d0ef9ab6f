"""What the files of an arm and a scene say is what is simulated."""

import mujoco
import numpy as np
import pytest

from skill_nodes.errors import InputError
from skill_nodes.options import Cartesian, Compose, Scale, Slice
from skill_nodes.options.poses import rotate
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import load_profile
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.task import Task
from tests.own.support import edit, successes

# A pan, a shoulder, an elbow and a wrist. At home the forearm is level and the hand points down.
ARM = """
<mujoco>
  <compiler angle="radian"/>
  <default><geom type="capsule" size="0.03"/></default>
  <worldbody>
    <body name="base"><geom fromto="0 0 0.04 0 0 0.3"/>
      <body name="turret" pos="0 0 0.3"><joint name="pan"/><geom fromto="0 0 0 0 0 0.05"/>
        <body name="upper"><joint name="shoulder" axis="0 1 0"/><geom fromto="0 0 0 0 0 0.3"/>
          <body pos="0 0 0.3"><joint name="elbow" axis="0 1 0"/><geom fromto="0 0 0 0.3 0 0"/>
            <body name="hand" pos="0.3 0 0">
              <joint name="wrist" axis="0 1 0"/><geom name="palm" fromto="0 0 0 0 0 -0.1"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>"""
WRIST = '<joint name="wrist" axis="0 1 0"/>'


def own_arm(folder, *changes, more="", settings=""):
    (folder / "arm.xml").write_text(ARM.replace("</mujoco>", f"{more}</mujoco>"))
    for old, new in changes:
        edit(folder / "arm.xml", old, new)
    tool = "tool: {body: hand, position: [0, 0, -0.1]}"
    (folder / "arm.yaml").write_text(f"version: 1\nmodel: arm.xml\nhome: 0\n{tool}\n{settings}")
    return load_profile(folder / "arm.yaml")


def scene(folder, text):
    task = Task()
    task.scene_file = folder / "scene.xml"
    task.scene_file.write_text(f"<mujoco>{text}</mujoco>")
    return task


def drive(world, velocities, ticks):
    world.reset(0)
    return [world.step({"arm": np.array(velocities, float)}) for _ in range(ticks)][-1]


def lid(masks, x=0.3, z=0.3):
    geom = f'<geom name="lid" type="box" size="0.2 0.2 0.03" {masks}/>'
    return f'<worldbody><body name="lid" pos="{x} 0 {z}">{geom}</body></worldbody>'


@pytest.mark.parametrize(("stated", "step"), [(None, 5), (2, 5 / 3), (1, 1), (10, 5)])
def test_a_shorter_time_step_is_honoured_and_a_tick_keeps_its_length(tmp_path, stated, step):
    option = f'<option timestep="{stated}e-3"/>' if stated else ""
    for world in (
        ArmWorld(own_arm(tmp_path), scene(tmp_path, option)),
        ArmWorld(own_arm(tmp_path, more=option), Task()),
    ):
        drive(world, [0] * 4, 1)
        assert (world.model.opt.timestep, world.data.time) == pytest.approx((step / 1000, 0.02))


def test_a_scenes_other_options_are_honoured_or_refused_by_name(tmp_path):
    arm = own_arm(tmp_path)
    stated = '<option gravity="0 0 -1.6" viscosity="0.1" noslip_iterations="2" integrator="RK4"/>'

    option = ArmWorld(arm, scene(tmp_path, stated)).model.opt

    assert (option.gravity[2], option.viscosity, option.noslip_iterations) == (-1.6, 0.1, 2)
    with pytest.raises(InputError, match='<flag actuation="disable"/>'):
        ArmWorld(arm, scene(tmp_path, '<option><flag actuation="disable"/></option>'))


@pytest.mark.parametrize("masks", ['contype="0"', 'conaffinity="0"'])
@pytest.mark.parametrize("robot", ["sawyer", "jaco", "own"])
def test_what_stops_a_default_geom_stops_the_arm(tmp_path, robot, masks):
    unmasked = 'size="0.03"', f'size="0.03" {masks}'
    arm = own_arm(tmp_path, unmasked) if robot == "own" else load_profile(robot)
    world, space = ArmWorld(arm, scene(tmp_path, lid(masks, 0.45, 0.1))), Cartesian()
    space.prepare(world.spec)
    seen = world.reset(0)
    for _ in range(120):
        seen = world.step(space.command(np.array([0, 0, -0.25, 0, 0, 0]), seen))

    assert 0.09 < seen["tool_pose"][2] < 0.17


@pytest.mark.parametrize(
    ("masks", "contact", "stopped"),
    [
        ("", '<exclude body1="lid" body2="hand"/>', False),
        ('contype="0" conaffinity="0"', '<pair geom1="lid" geom2="palm"/>', True),
    ],
)
def test_a_scenes_pairs_and_exclusions_reach_the_arm(tmp_path, masks, contact, stopped):
    task = scene(tmp_path, f"{lid(masks, z=0.4)}<contact>{contact}</contact>")

    seen = drive(ArmWorld(own_arm(tmp_path), task), [0, 0, 0.5, 0], 40)

    assert (seen["tool_pose"][2] > 0.44) == stopped


def test_a_pair_with_a_misspelt_geom_is_not_dropped_in_silence(tmp_path):
    task = scene(tmp_path, f'{lid("")}<contact><pair geom1="lid" geom2="plam"/></contact>')

    with pytest.raises(InputError, match="1 of the pairs in"):
        ArmWorld(own_arm(tmp_path), task)


@pytest.mark.parametrize("excluded", [False, True])
def test_an_arms_links_collide_unless_its_file_excludes_them(tmp_path, excluded):
    pairs = "".join(f'<exclude body1="{it}" body2="hand"/>' for it in ("base", "turret", "upper"))
    arm = own_arm(tmp_path, more=f"<contact>{pairs * excluded}</contact>")

    elbow = drive(ArmWorld(arm, Task()), [0, 0, 1, 0], 75)["joint_positions"][2]

    assert (elbow > 1.25) == excluded


def test_neighbours_and_links_that_overlap_at_home_do_not_hold_the_arm(tmp_path):
    world = ArmWorld(own_arm(tmp_path), Task())  # The base overlaps the turret and the upper arm.

    seen = drive(world, [0.5, 0.3, -0.3, 0.5], 20)

    assert seen["joint_velocities"] == pytest.approx([0.5, 0.3, -0.3, 0.5], rel=0.01)
    assert world.data.ncon == 0


def test_fingers_that_are_only_seen_collide_as_they_look_or_are_refused(project):
    urdf = project / "arm.urdf"
    arm, mark, fingers = urdf.read_text().partition('<link name="left_finger">')
    urdf.write_text(arm + mark + fingers.replace("collision>", "visual>"))
    assert successes("pick_place", "--robot", project / "arm.yaml", count=1) == 1

    urdf.write_text(urdf.read_text().replace(mark, f"{mark}<!--").replace("</visual>", "-->", 1))
    with pytest.raises(InputError, match="'left_finger' has no collision shape"):
        ArmWorld(load_profile(project / "arm.yaml"), Task())


@pytest.mark.parametrize(
    "change",
    [
        ("<default>", '<default><joint actuatorfrclimited="false"/>'),
        ('angle="radian"', 'angle="radian" autolimits="false"'),
    ],
)
def test_the_profiles_limits_hold_whatever_the_files_defaults(tmp_path, change):
    world = ArmWorld(own_arm(tmp_path, change, settings="torque: 20\nspeed: 0.5"), Task())

    assert drive(world, [9, 0, 0, 0], 30)["joint_velocities"][0] == pytest.approx(0.5, rel=0.01)
    drive(world, [0.5, 0, 0, 0], 1)
    world.data.qvel[0] = -5
    mujoco.mj_forward(world.model, world.data)
    assert world.data.qfrc_actuator[0] == 20


def require_kinematics_as_simulated(world, seen):
    pose, jacobian = tool_state(world._profile, seen["joint_positions"])
    np.testing.assert_allclose(pose[:3], seen["tool_pose"][:3], atol=1e-4)
    np.testing.assert_allclose(jacobian.ravel(), seen["tool_jacobian"], atol=1e-4)


def test_an_mjcf_joint_that_follows_another_is_not_driven(tmp_path):
    tie = '<equality><joint joint1="wrist" joint2="elbow" polycoef="0.1 -2 0 0 0"/></equality>'
    arm = own_arm(tmp_path, (WRIST, WRIST.replace("/", ' ref="0.2" range="-0.7 1.3"/')), more=tie)
    world = ArmWorld(arm, Task())

    seen = drive(world, [0.2, 0.1, -0.5], 20)

    assert [joint.name for joint in arm.joints] == ["pan", "shoulder", "elbow"]
    assert arm.joints[2].range == pytest.approx((-0.5, 0.5))
    assert seen["joint_velocities"] == pytest.approx([0.2, 0.1, -0.5], rel=0.01)
    require_kinematics_as_simulated(world, seen)


def test_a_urdf_joint_that_mimics_another_is_not_driven(project):
    rule = '<mimic joint="pan" multiplier="-4" offset="0.1"/>'
    edit(project / "arm.urdf", '<child link="forearm"/>', f'<child link="forearm"/>{rule}')
    edit(project / "arm.yaml", "1.5, 0,", "1.5,")
    arm = load_profile(project / "arm.yaml")
    world = ArmWorld(arm, Task())

    seen = drive(world, [0.3, 0, 0, 0, 0], 20)

    assert (arm.joints[0].speed, arm.slides) == (3 / 4, [False] * 5)
    require_kinematics_as_simulated(world, seen)


@pytest.mark.parametrize(
    "tie",
    [
        '<joint name="tie" joint1="wrist" joint2="elbow" polycoef="0 1 1 0 0"/>',
        '<connect name="tie" body1="hand" body2="turret" anchor="0 0 0"/>',
    ],
)
def test_any_other_equality_between_driven_joints_is_refused_by_name(tmp_path, tie):
    with pytest.raises(InputError, match="equality 'tie'"):
        ArmWorld(own_arm(tmp_path, more=f"<equality>{tie}</equality>"), Task())


@pytest.mark.parametrize(
    ("space", "action"),
    [
        (Cartesian(), [0, 0.1, 0, 0, 0, 0]),
        (Slice(Cartesian(), ["vx", "vy", "vz"]), [0, 0.1, 0]),
        (Slice(Scale(Compose([Cartesian()])), ["vy"]), [1 / 3]),
    ],
)
@pytest.mark.parametrize("wrist", [WRIST, ""], ids=["four", "three"])
def test_an_arm_of_few_joints_moves_as_far_as_it_is_told(tmp_path, wrist, space, action):
    world = ArmWorld(own_arm(tmp_path, (WRIST, wrist)), Task())
    space.prepare(world.spec)
    first = seen = world.reset(0)
    for _ in range(50):
        seen = world.step(space.command(np.array(action), seen))

    assert (seen["tool_pose"] - first["tool_pose"])[:3] == pytest.approx([0, 0.1, 0], abs=0.003)


def test_an_arm_of_few_joints_serves_the_commanded_axes_first(tmp_path):
    arm = own_arm(tmp_path, (WRIST, ""))
    pose, jacobian = tool_state(arm, [0.5, 0.2, 0.3])  # As the hardware bridge has them.

    def twist(space, action):
        space.prepare(arm.world_spec(()))
        seen = {"tool_pose": pose, "tool_jacobian": jacobian.ravel()}
        return jacobian @ space.command(np.array(action), seen)["arm"]

    assert twist(Slice(Cartesian(), ["wz"]), [0.5])[5] == pytest.approx(0.5, rel=0.01)
    along_tool = twist(Slice(Cartesian("tool"), ["tool_vy"]), [0.1])[:3]
    assert along_tool == pytest.approx(rotate(pose[3:], (0, 0.1, 0)), abs=0.001)
