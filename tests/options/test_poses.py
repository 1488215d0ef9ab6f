import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.options import poses


def random_pose(seed):
    values = np.random.default_rng(seed).normal(size=7)
    values[3:] /= np.linalg.norm(values[3:])
    return values


POSES = st.integers(0, 10**6).map(random_pose)


@given(POSES, POSES)
def test_a_relative_pose_composes_back_under_mujocos_convention(pose, frame):
    position, rotation = poses.relative(pose, frame)

    composed = np.empty(3), np.empty(4)
    mujoco.mju_mulPose(*composed, frame[:3], frame[3:], np.array(position), np.array(rotation))
    assert np.concatenate(composed) == pytest.approx(pose)


@given(POSES, POSES)
def test_the_rotation_between_two_poses_is_the_short_way_round(start, end):
    turn = np.array(poses.rotation_between(start[3:], end[3:]))

    angle, rotation = np.linalg.norm(turn), np.empty(4)
    mujoco.mju_axisAngle2Quat(rotation, turn / (angle or 1), angle)
    assert angle <= np.pi + 1e-9
    assert abs(np.dot(poses.multiply(rotation, start[3:]), end[3:])) == pytest.approx(1)


@given(POSES)
def test_the_axes_are_the_first_columns_of_the_rotation_matrix(pose):
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, pose[3:])

    assert poses.axes(pose[3:]) == pytest.approx(matrix.reshape(3, 3).T[:2].ravel())


@given(POSES, st.integers(2, 6))
def test_rotations_that_look_alike_have_one_nearest_equivalent(pose, symmetry):
    turn = np.pi / symmetry
    alike = poses.multiply(pose[3:], (np.cos(turn), 0, 0, np.sin(turn)))

    nearest = poses.axes(poses.nearest_equivalent(tuple(pose[3:]), symmetry))

    assert poses.axes(poses.nearest_equivalent(alike, symmetry)) == pytest.approx(nearest)
    assert nearest[0] >= poses.axes(alike)[0] - 1e-9
