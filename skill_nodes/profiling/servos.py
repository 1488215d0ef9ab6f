"""The limits and gains of the joints and the fingers, where a model lacks usable ones."""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array
from skill_nodes.profiling.grasp import GraspGeometry
from skill_nodes.profiling.hand import HandGeometry
from skill_nodes.profiling.posing import Mannequin
from skill_nodes.profiling.sheet import Sheet
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.parts import Geometry
from skill_nodes.robots.profile import Profile

_ACCELERATION = 10.0
"""What a guessed torque must manage beside twice the arm's weight, in rad/s²."""
_PUSH, _POSTURES = 10.0, 40
"""It must also push so hard with the tool, in N, in so many postures."""
_WEAKEST = 0.1
"""A wrist bears little of the arm, but must turn a load. It gets this share of the most."""
_STRONGEST = 100
"""A limit that is this many times what any joint needs is a placeholder."""
_LAG = 0.01
"""The longest time constant of a velocity servo, in s."""
_FASTEST = 2 * math.pi
"""In rad/s. Exporters write more than this where nobody gave them a limit."""
_LIKELY_SPEED = 2.0
_GRIP_FORCE, _LEAST_GRIP_FORCE = 20.0, 5.0
"""With which a finger presses, in N."""


def add_servos(sheet: Sheet, profile: Profile, stated: Geometry, arm: Mannequin) -> None:
    """`speed` and `torque` are written only if the model's own will not do."""
    names = np.array(stated.joints)
    speeds = np.array([stated.speed.get(name, math.inf) for name in names])
    if (unknown := speeds > _FASTEST).any():
        speeds[unknown] = np.where(profile.slides, _LIKELY_SPEED / 4, _LIKELY_SPEED)[unknown]
        problem = f"the model has no likely speed limit for {_some(names, unknown)}"
        sheet.add("speed", speeds, f"{problem}. Take it from the data sheet, in rad/s.")

    weights, inertias = arm.loads()
    torques = np.array([stated.torque.get(name, 0.0) for name in names])
    ample = 2 * weights + _ACCELERATION * inertias
    if (unfit := (torques <= weights) | (torques > _STRONGEST * ample.max())).any():
        jacobians = [tool_state(profile, posture)[1][:3] for posture in arm.postures(_POSTURES)]
        ample += _PUSH * np.linalg.norm(jacobians, axis=1).max(axis=0)
        torques[unfit] = _two_digits(np.maximum(ample, _WEAKEST * ample.max()))[unfit]
        problem = f"the model has no likely torque limit for {_some(names, unfit)}"
        sheet.add("torque", torques, f"{problem}. This holds the arm with room to spare, in N m.")
    usual = torques * [joint.servo_gain / joint.torque for joint in profile.joints]
    sheet.add("servo_gain", _two_digits(np.maximum(usual, inertias / _LAG)))


def finger_effort(
    model: mujoco.MjModel, hand: HandGeometry, grasp: GraspGeometry
) -> tuple[float, float]:
    """The effort of each driven joint, in N or N m, and the force of the pads in N."""
    joints = hand.drive.joints
    lever = (grasp.width - grasp.least_width) / abs(grasp.open - grasp.closed) / len(joints)
    stated = model.jnt_actfrcrange[joints[0], 1] / lever or _GRIP_FORCE
    force = float(np.clip(stated, _LEAST_GRIP_FORCE, _GRIP_FORCE))
    return float(f"{force * lever:.2g}"), force


def _two_digits(values: Array) -> Array:
    return np.array([float(f"{value:.2g}") for value in values])


def _some(names: NDArray[np.str_], chosen: NDArray[np.bool_]) -> str:
    return "its joints" if chosen.all() else ", ".join(names[chosen])
