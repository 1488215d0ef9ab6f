"""What is found in a gripper must not depend on how its author chose frames and signs."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from skill_nodes.profiling.flange import find_flange
from skill_nodes.profiling.grasp import measure_grasp
from skill_nodes.profiling.hand import find_hand

TIE = '<equality><joint joint1="right" joint2="left" polycoef="0 {} 0 0 0"/></equality>'


def words(values):
    return " ".join(map(str, values))


def wrist(hand, rest="", turn=None):
    """Two joints, and then a palm whose face lies 20 mm along its z."""
    x, y, z, w = (turn or Rotation.identity()).as_quat()
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco><compiler angle="radian"/><worldbody><body quat="{w} {x} {y} {z}">
          <joint name="pitch" axis="0 1 0" range="-2 -0.1"/>
          <geom type="capsule" size="0.02" fromto="0 0 0 0 0 0.1"/>
          <body name="palm" pos="0 0 0.12">
            <joint name="roll" range="-3 3"/>
            <geom type="box" size="0.02 0.05 0.02"/>
            {hand}
          </body>
        </body></worldbody>{rest}</mujoco>""")


def finger(name, side, joint):
    """60 mm long. Its inner face lies at y = 0 while its joint is at zero."""
    return f"""<body pos="0 {0.004 * side} 0.02"><joint name="{name}" {joint}/>
        <geom type="box" size="0.01 0.004 0.03" pos="0 0 0.03"/></body>"""


def slide(name, side, sign, low, high):
    travel = words(sorted((sign * low, sign * high)))
    return finger(name, side, f'type="slide" axis="0 {side * sign} 0" range="{travel}"')


@pytest.mark.parametrize("seed", range(12))
def test_parallel_fingers_are_found_however_they_are_turned_signed_and_tied(seed):
    rng = np.random.default_rng(seed)
    turn, travel = Rotation.from_rotvec(rng.normal(size=3)), rng.uniform(0.04, 0.06)
    (left, right), tied, overshoot = rng.choice((-1, 1), 2), seed % 2, rng.choice((0, -0.01))
    fingers = slide("left", 1, left, overshoot, travel)
    fingers += slide("right", -1, right, overshoot, travel)
    model = wrist(fingers, TIE.format(left * right) * tied, turn)

    hand = find_hand(model)
    grasp = measure_grasp(hand, scale=1)

    loose = ((2, 3), ()) if left == right else ((2,), (3,))
    assert hand.drive == (((2,), ()) if tied else loose)
    assert abs(hand.axes.T @ turn.as_matrix()) == pytest.approx(np.eye(3), abs=1e-4)
    assert hand.axes[:, 2] == pytest.approx(turn.apply((0, 0, 1)), abs=1e-4)
    assert (grasp.open, grasp.closed) == pytest.approx((left * travel, 0), abs=2e-4)
    assert grasp.width == pytest.approx(2 * travel, abs=2e-4)
    assert grasp.point == pytest.approx(turn.apply((0, 0, 0.2 - 0.015)), abs=2e-4)


@pytest.mark.parametrize("scale", [0.3, 0.4])
def test_one_jaw_opens_as_far_as_the_workspace_needs(scale):
    fixed = '<geom type="box" size="0.01 0.004 0.03" pos="0 -0.004 0.05"/>'
    hand = find_hand(wrist(fixed + finger("jaw", 1, 'axis="-1 0 0" range="0 1.7"')))

    grasp = measure_grasp(hand, scale)

    assert hand.fixed_jaw
    assert grasp.closed == 0
    assert 60 * np.sin(grasp.open) == pytest.approx(100 * scale, abs=8)
    assert grasp.point[1] == pytest.approx(grasp.width / 2, abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_fingers_that_may_turn_all_the_way_round_open_without_crossing(sign):
    free = f'axis="{-sign} 0 0" range="-6.28 6.28"'
    model = wrist(finger("left", 1, free) + finger("right", -1, free), TIE.format(-1))

    grasp = measure_grasp(find_hand(model), scale=1)

    assert 0.5 < sign * grasp.open < 0.7
    assert grasp.closed == pytest.approx(0, abs=0.01)


def test_a_motor_that_turns_with_the_fingers_is_no_finger():
    crank = '<body pos="0.03 0 0"><joint name="crank" range="0 1"/><geom size="0.008"/></body>'
    ties = TIE.format(1) + TIE.format(25).replace("right", "crank")
    model = wrist(slide("left", 1, 1, 0, 0.04) + slide("right", -1, 1, 0, 0.04) + crank, ties)

    assert measure_grasp(find_hand(model), scale=1).width == pytest.approx(0.08, abs=2e-4)


@pytest.mark.parametrize(
    "joint", ['axis="1 0 0" range="-2.5 2.5"', 'range="-3 3"', 'type="slide" range="0 0.1"']
)
def test_the_last_joint_of_a_bare_arm_is_no_jaw(joint):
    assert find_hand(wrist(finger("last", 3, joint))) is None


@pytest.mark.parametrize(
    ("frames", "marker", "height"),
    [
        ("", None, 0.14),
        ('<site name="out" pos="0 0 0.021"/><site name="aside" pos="0.02 0 0.03"/>', "out", 0.141),
        ('<body name="inwards" pos="0 0 0.02" quat="0 1 0 0"/>', None, 0.14),
    ],
)
def test_the_flange_is_a_frame_that_points_out_or_else_the_face(frames, marker, height):
    model = wrist(frames)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)

    flange = find_flange(model, data)

    assert flange.marker == marker
    assert flange.position == pytest.approx((0, 0, height))
    assert flange.axes[:, 2] == pytest.approx((0, 0, 1))
