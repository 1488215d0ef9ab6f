"""How the shipped Walker2d skills see and act. The functions also take a batch, row by row."""

from dataclasses import dataclass

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options import ActionSpace
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, WorldSpec

# For the hip, the knee and the ankle of each leg. Gains are in full torques per rad and per rad/s.
_STIFFNESS = np.tile((1.5, 1.5, 0.8), 2)
_DAMPING = np.tile((0.06, 0.05, 0.015), 2)
_REST_ANGLES = np.tile((-0.6, -0.7, 0.0), 2)
_TRAVEL = np.tile((1.4, 1.6, 1.3), 2)

_HIP_BELOW_TORSO = 0.2
_LINK_LENGTHS = np.array([0.45, 0.5, 0.2])
_LINK_OFFSETS = np.array([0.0, 0.0, np.pi / 2])
_SOLE_BELOW_TOE = 0.1

_SIGHT = 5.0
_MARKS, _MARK_WIDTH = np.linspace(-1.2, 2.4, 13), 0.45
_HEEL_REACH = 1.5


@dataclass
class Servos(ActionSpace):
    """A target for each joint, from -1 to 1 over its travel, to which a damped spring pulls it."""

    takes_batches = True

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if world.robot != "walker2d":
            raise InputError(f"Servos drives the Walker2d tasks, not {world.robot!r}")
        self.groups, torques = ("action",), world.group("action")
        names = tuple(f"target_{index}" for index in range(len(torques.names)))
        return ActionSpec(names, torques.low, torques.high)

    def command(self, action: Array, observation: Observation) -> Command:
        return {"action": servo_torques(action, observation)}


def servo_torques(targets: Array, observation: Observation) -> Array:
    errors = _REST_ANGLES + _TRAVEL * targets - observation["positions"][..., 2:]
    torques: Array = _STIFFNESS * errors - _DAMPING * observation["velocities"][..., 3:]
    return torques.clip(-1, 1)


def leg_points(positions: Array) -> tuple[Array, Array, Array]:
    """Each leg's knee, heel and toe: m ahead of the torso, m up, and the angle of the link to it.

    Each is `[..., 2, 3]`. An angle is 0 for a link that hangs straight down.
    """
    height, pitch = positions[..., 0, None, None], positions[..., 1, None, None]
    joints = positions[..., 2:].reshape(*positions.shape[:-1], 2, 3)
    angles = joints.cumsum(-1) + _LINK_OFFSETS - pitch
    ahead = (_LINK_LENGTHS * np.sin(angles)).cumsum(-1) - _HIP_BELOW_TORSO * np.sin(pitch)
    below = (_LINK_LENGTHS * np.cos(angles)).cumsum(-1) + _HIP_BELOW_TORSO * np.cos(pitch)
    return ahead, height - below, angles


def curb_view(observation: Observation) -> Array:
    """21 values: where the heels are, and how near the curb is to them and to marks on the way.

    `obstacle` itself is hard to learn from: it swings with whichever foot trails, and leaps when
    the curb comes into sight. These values fade to zero within 3 m of the curb instead.
    """
    ahead, up, angles = leg_points(observation["positions"])
    soles = ahead[..., 2] - _SOLE_BELOW_TOE * np.cos(angles[..., 2])
    rear, edges = soles.min(-1, keepdims=True).clip(max=0), observation["obstacle"]
    near, far = edges[..., :1], edges[..., 1:]
    curb = np.where(near < _SIGHT, rear + (near + far) / 2, _SIGHT)
    from_heels = curb - ahead[..., 1]
    near_heels = (1 - abs(from_heels) / _HEEL_REACH).clip(0)
    near_marks = (1 - abs(curb - _MARKS) / _MARK_WIDTH).clip(0)
    parts = ahead[..., 1], up[..., 1], near_marks, from_heels * near_heels, near_heels
    return np.concatenate(parts, -1)


curb_view.takes_batches = True  # type: ignore[attr-defined]
