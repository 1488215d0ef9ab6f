"""Grippers from files of their own: linkages, a single jaw, and tools that are named by a site."""

import re
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh

from skill_nodes.errors import InputError
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.model_file import read_model
from skill_nodes.robots.profile import load_profile
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.own_arm import repairs_of
from skill_nodes.worlds.task import Task
from tests.own.support import edit, successes

SIDES = {"left": 1, "right": -1}


def link(name, size="", z=0.0):
    box = f'<collision><origin xyz="0 0 {z}"/><geometry><box size="{size}"/></geometry></collision>'
    return f'<link name="{name}">{box if size else ""}</link>'


def joint(name, kind, parent, xyz, more=""):
    ends = f'<parent link="{parent}"/><child link="{name}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin xyz="{xyz}"/>{more}</joint>'


def mimic_finger(side, sign):
    axis = f'<axis xyz="{sign} 0 0"/><limit lower="0" upper="0.95"/>'
    follows = '<mimic joint="left" multiplier="{}"/><dynamics friction="5"/>'.format
    return (
        link(side, "0.01 0.005 0.05", 0.025)
        + joint(side, "revolute", "base", f"0 {sign * 0.045} 0", axis + follows(1) * (sign < 0))
        + link(f"{side}_pad", "0.024 0.008 0.05", 0.03)
        + joint(f"{side}_pad", "revolute", side, "0 0 0.05", axis + follows(-1))
    )


def loop_finger(side, sign):
    """A parallelogram, whose outer bar is pinned to the pad."""
    bar, axis = '<geom size="0.005 0.0025 0.025" pos="0 0 0.025"/>', f'axis="{sign} 0 0"'
    return f"""
      <body pos="0 {sign * 0.045} 0"><joint name="{side}" {axis} range="0 0.95"/>{bar}
        <body name="{side}_pad" pos="0 0 0.05">
          <joint name="{side}_pad" {axis}/><geom size="0.012 0.004 0.025" pos="0 0 0.03"/>
        </body>
      </body>
      <body name="{side}_bar" pos="0 {sign * 0.06} 0"><joint name="{side}_bar" {axis}/>{bar}
      </body>"""


# As in the arm's file, there is a `base`.
MIMICS = f"""<robot name="g">{link("world")}{link("base", "0.04 0.06 0.01")}{link("pinch")}
  {joint("base", "fixed", "world", "0 0 0")}{joint("pinch", "fixed", "base", "0 0 0.09")}
  {"".join(mimic_finger(*side) for side in SIDES.items())}</robot>"""
LOOP = f"""<mujoco><compiler angle="radian"/>
  <default><geom type="box"/><joint frictionloss="5"/><equality solref="0.005 1"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1"/>
    <body name="toy" pos="0 0 0.09"><freejoint/><geom size="0.02 0.02 0.02"/></body>
    <body name="base"><joint type="free"/><geom size="0.02 0.03 0.005"/>
      <body pos="0 0 0.04"><site name="pinch" pos="0 0 0.05"/></body>
      {"".join(loop_finger(*side) for side in SIDES.items())}
    </body>
  </worldbody>
  <tendon><fixed name="both">
    <joint joint="left" coef="1"/><joint joint="right" coef="1"/></fixed></tendon>
  <equality><joint joint1="right" joint2="left"/>
    <connect body1="left_bar" body2="left_pad" anchor="0 0 0.05"/>
    <connect body1="right_bar" body2="right_pad" anchor="0 0 0.05"/></equality>
  <actuator><position tendon="both"/></actuator>
</mujoco>"""
GRIPPERS = {
    "urdf": (MIMICS, "body"),
    "xacro": (MIMICS.replace("0.09", "${3 * 0.03}"), "body"),
    "xml": (LOOP, "site"),
}
PROFILE = """version: 1
model: arm.{arm}
gripper_model: {{model: hand.{hand}, at: {{body: hand, position: [0, 0, 0.045]}}}}
tool: {{{kind}: gripper/pinch}}
gripper: {{joints: gripper/left, open: 0, closed: 0.95}}
home: [0, 0.3, 1.5, 0, 1.34, 0]
"""


@pytest.fixture
def attach(project):
    """Takes the fingers off the project's arm, and gives it a gripper in either format."""
    path = project / "arm.urdf"
    fingers = r'<(link|joint) name="\w*finger".*?</\1>'
    path.write_text(re.sub(fingers, "", path.read_text(), flags=re.DOTALL))

    def attach(hand, arm="urdf"):
        if arm == "xml":
            spec = read_model(path)
            spec.body("hand").add_site(name="flange", pos=(0, 0.01, 0.04), quat=(1, 1, 0, 0))
            spec.compile()
            path.with_suffix(".xml").write_text(spec.to_xml())
        text, kind = GRIPPERS[hand]
        (project / f"hand.{hand}").write_text(text)
        (project / "arm.yaml").write_text(PROFILE.format(arm=arm, hand=hand, kind=kind))
        return project / "arm.yaml"

    return attach


@pytest.mark.parametrize(
    ("arm", "hand"), [("urdf", "urdf"), ("urdf", "xml"), ("xml", "xacro"), ("xml", "xml")]
)
def test_a_linkage_at_the_flange_picks_the_block(attach, arm, hand):
    assert successes("pick_place", "--robot", attach(hand, arm), count=1) == 1


@pytest.mark.parametrize("hand", ["urdf", "xml"])
def test_the_tool_is_measured_through_a_turned_site_at_the_flange(attach, hand):
    path = attach(hand, "xml")
    edit(path, "body: hand, position: [0, 0, 0.045]", "site: flange, rotation: [2, -1, 0, 1]")
    edit(path, "gripper/pinch", "gripper/pinch, position: [0.01, 0, 0]")
    profile = load_profile(path)
    world = ArmWorld(profile, Task())

    seen = world.reset(0)

    pinch = world.data.body("gripper/base")
    expected = pinch.xpos + pinch.xmat.reshape(3, 3) @ (0.01, 0, 0.09)
    assert profile.tool.body == "hand"  # A driver's URDF may lack the gripper.
    assert seen["tool_pose"][:3] == pytest.approx(expected)
    assert tool_pose(profile, seen["joint_positions"])[:3] == pytest.approx(expected)
    assert abs(seen["tool_pose"][3:] @ pinch.xquat) == pytest.approx(1)


def test_a_closed_loop_starts_closed_wherever_its_fingers_open(attach, capfd):
    path = attach("xml")
    edit(path, "open: 0,", "open: 0.7,")
    profile = load_profile(path)
    world = ArmWorld(profile, Task())

    world.reset(0)

    angles = [world.data.joint(f"gripper/right{part}").qpos[0] for part in ("", "_pad", "_bar")]
    assert angles == pytest.approx([0.7, -0.7, 0.7], abs=1e-4)
    assert mujoco.mj_name2id(world.model, mujoco.mjtObj.mjOBJ_BODY, "gripper/toy") == -1
    assert repairs_of(profile) == ["hand.xml: fixed the floating base to the flange"]
    assert capfd.readouterr() == ("", "")


def test_an_equality_that_is_switched_off_ties_nothing(attach, project):
    path = attach("xml")
    edit(project / "hand.xml", "<equality solref", '<equality active="false" solref')
    edit(path, "open: 0,", "open: 0.7,")
    edit(project / "hand.xml", ' frictionloss="5"', "")
    world = ArmWorld(load_profile(path), Task())

    world.reset(0)

    assert world.data.joint("gripper/left_bar").qpos == 0


def test_a_fixed_jaw_whose_hull_fills_the_gap_picks_the_block(attach, project):
    path = attach("urdf")
    palm = trimesh.creation.box(bounds=[(-0.012, -0.04, 0), (0.012, 0.06, 0.04)])
    jaw = trimesh.creation.box(bounds=[(-0.012, -0.04, 0.04), (0.012, -0.03, 0.1)])
    (palm + jaw).export(project / "wrist.stl")
    slide = '<axis xyz="0 -1 0"/><limit lower="0" upper="0.07"/>'
    (project / "hand.urdf").write_text(f"""<robot name="g">
      <link name="base"><collision><geometry><mesh filename="wrist.stl"/></geometry></collision></link>
      {link("pinch")}{joint("pinch", "fixed", "base", "0 0 0.09")}
      {link("left", "0.024 0.01 0.06", 0.07)}{joint("left", "prismatic", "base", "0 0.045 0", slide)}
    </robot>""")  # noqa: E501  # fmt: skip
    edit(path, "closed: 0.95", "closed: 0.07")
    profile = load_profile(path)
    model = ArmWorld(profile, Task()).model

    assert "cut the concave shapes of gripper/base into convex pieces" in repairs_of(profile)
    whole = read_model(project / "hand.urdf").compile()
    assert model.body("gripper/base").mass == pytest.approx(whole.body("base").mass)
    assert successes("pick_place", "--robot", path, count=1) == 1


def test_the_robots_computer_needs_no_mujoco_for_an_attached_gripper(attach, project):
    expected = tool_pose(load_profile(attach("xacro")), np.ones(6))
    (project / "arm.yaml").rename(project / "first.yaml")
    edit(attach("xml"), "site: gripper/pinch", "body: hand, position: [0, 0, 0.135]")
    program = (
        "import sys; sys.modules['mujoco'] = sys.modules['trimesh'] = None\n"
        "from skill_nodes.robots.profile import load_profile, tool_pose\n"
        "for path in sys.argv[1:]: print(*tool_pose(load_profile(path), [1] * 6))"
    )
    command = [sys.executable, "-c", program, project / "first.yaml", project / "arm.yaml"]

    ended = subprocess.run(command, capture_output=True, text=True)

    assert not ended.stderr
    assert list(map(float, ended.stdout.split())) == pytest.approx([*expected, *expected])


@pytest.mark.parametrize(
    ("hand", "old", "new", "expected"),
    [
        ("urdf", "gripper/left", "left", "line 5: .* valid choices: gripper/left"),
        ("urdf", "gripper/pinch", "gripper/left_pad", "a joint of the gripper moves"),
        ("urdf", "body: gripper/pinch", "site: gripper/pinch", "only an MJCF file has sites"),
        ("urdf", "body: gripper/pinch", "body: wrist", "a joint lies between the tool and"),
        ("urdf", "body: hand", "body: hnad", "line 3: unknown body 'hnad'"),
        ("urdf", "body: hand", "body: hand, site: hand", "either a `body` or a `site`"),
        ("urdf", "hand.urdf", "foot.urdf", "there is no model file"),
        ("xml", "gripper/pinch", "gripper/pnich", "line 4: in the gripper's model: unknown site"),
        ("xml", "gripper/pinch", "pinch", "gripper/pinch"),
        ("xml", "arm.urdf", "sawyer", "the sawyer takes no"),
    ],
)
def test_a_mistake_in_attaching_is_named(attach, hand, old, new, expected):
    edit(path := attach(hand), old, new)

    with pytest.raises(InputError, match=expected):
        load_profile(path)
