import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skill_nodes.cli
from skill_nodes.errors import InputError
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.model_file import MjcfModel, read_model
from skill_nodes.robots.model_xml import parse_xml
from skill_nodes.robots.parts import Tool
from skill_nodes.robots.profile import measured_profile
from skill_nodes.robots.urdf import Urdf

VECTORS = st.tuples(*[st.integers(-30, 30).map(lambda tenths: tenths / 10)] * 3)
KINDS = st.sampled_from(["revolute", "continuous", "prismatic", "fixed"])
JOINTS = st.tuples(KINDS, VECTORS, VECTORS, VECTORS.filter(any))
LINK = (
    '<link name="{}"><inertial><mass value="1"/>'
    '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>'
)


def joint(name, kind, parent, child, xyz=(0, 0, 0), rpy=(0, 0, 0), axis=(0, 0, 1)):
    xyz, rpy, axis = (" ".join(map(str, vector)) for vector in (xyz, rpy, axis))
    return (
        f'{LINK.format(child)}<joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/></joint>'
    )


def robot(*parts):
    return f'<robot name="r">{LINK.format("l0")}{"".join(parts)}</robot>'


def measure(text, tool, base=None):
    return Urdf(parse_xml(text, "the URDF"), "the URDF").measure(tool, base)


def pose(geometry, positions):
    return np.array(tool_pose(measured_profile("r", geometry, Tool(body="tool"), 50), positions))


@settings(max_examples=25)
@given(st.lists(JOINTS, max_size=6))
def test_the_tool_is_where_mujoco_has_it(tmp_path_factory, drawn):
    drawn = [*drawn, ("revolute", (0, 0, 0), (0, 0, 0), (0, 0, -1))]
    text = robot(
        *(joint(f"j{n}", it[0], f"l{n}", f"l{n + 1}", *it[1:]) for n, it in enumerate(drawn))
    )
    path = tmp_path_factory.getbasetemp() / "drawn.urdf"
    path.write_text(text)
    ours, theirs = (
        measure(text, f"l{len(drawn)}"),
        MjcfModel(read_model(path), path).measure(f"l{len(drawn)}"),
    )
    positions = np.random.default_rng(0).uniform(-2, 2, len(ours.joints))

    found, expected = pose(ours, positions), pose(theirs, positions)

    assert ours.joints == theirs.joints
    np.testing.assert_allclose(found[:3], expected[:3], atol=1e-7)
    assert abs(found[3:] @ expected[3:]) == pytest.approx(1)


def test_the_base_may_be_a_turned_side_branch_and_other_joint_tags_are_ignored():
    text = robot(
        joint("turned", "fixed", "l0", "base", rpy=(0, 0, np.pi), axis=(0, 0, 0)),
        joint("pan", "revolute", "l0", "hand", xyz=(1, 2, 3)),
        '<ros2_control><joint name="pan"/></ros2_control>',
    )

    assert pose(measure(text, "hand", "base"), [0])[:3] == pytest.approx([-1, -2, 3])


@pytest.mark.parametrize(
    ("text", "base", "message"),
    [
        ("<mujoco/>", None, "not a URDF"),
        (robot(joint("a", "floating", "l0", "hand")), None, "cannot be driven"),
        (robot(joint("a", "revolute", "l0", "hand", xyz=("0,5", 0, 0))), None, "must be 3 numbers"),
        (robot(joint("a", "revolute", "l0", "hand", axis=(0, 0, 0))), None, "no direction"),
        (robot(joint("a", "revolute", "hand", "hand")), None, "form a loop"),
        (robot(*(joint(n, "revolute", "l0", n) for n in ("hand", "b"))), "b", "is moved by b"),
    ],
)
def test_a_mistake_is_named(text, base, message):
    with pytest.raises(InputError, match=message):
        measure(text, "hand", base)


def test_a_urdf_arm_loads_where_there_is_no_mujoco():
    arm = Path(skill_nodes.cli.__file__).with_name("template") / "arm.yaml"
    program = (
        "import sys; sys.modules['mujoco'] = None\n"
        "from skill_nodes.robots.profile import load_profile\n"
        "print(len(load_profile(sys.argv[1]).joints))"
    )

    ended = subprocess.run([sys.executable, "-c", program, arm], capture_output=True, text=True)

    assert (ended.stdout, ended.stderr) == ("6\n", "")
