from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.robots.kinematics import tool_pose, tool_state
from skill_nodes.robots.profile import load_profile, robot_names
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.task import Task


@cache
def simulated(robot):
    return ArmWorld(load_profile(robot), Task())


@pytest.mark.parametrize("robot", robot_names())
@given(angles=st.lists(st.floats(-7, 7), min_size=7, max_size=7))
def test_the_tool_state_is_mujocos(robot, angles):
    profile, world = load_profile(robot), simulated(robot)
    angles = angles[: len(profile.joints)]
    for joint, angle in zip(profile.joints, angles, strict=True):
        world.data.joint(joint.name).qpos = angle
    world.advance(0)
    expected = world._observe()

    pose, jacobian = tool_state(profile, angles)

    assert jacobian.shape == (6, len(angles))
    np.testing.assert_allclose(pose, expected["tool_pose"], atol=1e-12)
    np.testing.assert_allclose(jacobian.ravel(), expected["tool_jacobian"], atol=1e-12)
    assert tool_pose(profile, angles) == tuple(pose)
