"""The Cartesian action space: tool velocities in, joint velocities out."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from operator import truediv
from types import ModuleType
from typing import Literal

import numpy as np
from msgspec.structs import replace

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.action_spaces import ActionSpace
from skill_nodes.options.meaning import TOOL, Trace
from skill_nodes.options.plain import plain
from skill_nodes.options.poses import POSE_SIZE, rotate
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, WorldSpec, size_of
from skill_nodes.options.traced import term_of

_AXES = ("vx", "vy", "vz", "wx", "wy", "wz")
# Keeps joint speeds finite near a singularity, at the price of a small error everywhere.
_DAMPING = 1e-4
_DAMPING_MATRIX = _DAMPING * np.eye(6)


@dataclass
class Cartesian(ActionSpace):
    """The tool's linear and angular velocity, turned into joint velocities for the group `arm`.

    A motion that is too fast for some joint is slowed as a whole, so it keeps its direction.

    An arm of fewer than six joints cannot make all six velocities. It serves the axes that the
    skill commands before those that a `slice` leaves out, and linear ones before angular ones.

    Attributes:
        frame: Whose axes the velocities are along. In the tool's, the names begin with `tool_`.
        linear_speed: The bound on each linear velocity, in m/s.
        angular_speed: The bound on each angular velocity, in rad/s.
    """

    frame: Literal["base", "tool"] = "base"
    linear_speed: float = 0.3
    angular_speed: float = 1.5

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if min(self.linear_speed, self.angular_speed) <= 0:
            raise InputError("linear_speed and angular_speed must be above zero")
        require_choice("frame", self.frame, ("base", "tool"))
        self.groups = ("arm",)
        self._joint_speeds = world.group("arm").high
        self._tool = world.tool
        size_of("tool_pose", world.observations, POSE_SIZE)
        size_of("tool_jacobian", world.observations, 6 * len(self._joint_speeds))
        _lapack()  # No tick has the time to import it.
        self._left_out: set[str] = set()
        self._names = tuple(f"tool_{axis}" if self.frame == "tool" else axis for axis in _AXES)
        high = (float(self.linear_speed),) * 3 + (float(self.angular_speed),) * 3
        self.leave_out(())
        return ActionSpec(self._names, tuple(-bound for bound in high), high)

    def _trace(self) -> Trace:
        return Trace.of(replace(term_of(self), facts={TOOL: plain(self._tool)}))

    def leave_out(self, names: Collection[str]) -> None:
        self._left_out.update(names)
        ranks: dict[tuple[bool, bool], list[int]] = {}
        for axis, name in enumerate(self._names):
            ranks.setdefault((name in self._left_out, axis >= 3), []).append(axis)
        self._priorities = [ranks[rank] for rank in sorted(ranks)]

    def command(self, action: Array, observation: Observation) -> Command:
        jacobian = observation["tool_jacobian"].reshape(6, -1)
        if len(self._joint_speeds) < 6:
            if self.frame == "tool":
                rotation = observation["tool_pose"].tolist()[3:]
                axes = np.array([rotate(rotation, axis) for axis in np.eye(3).tolist()])
                jacobian = np.vstack([axes @ jacobian[:3], axes @ jacobian[3:]])
            velocities = _by_priority(jacobian, action, self._priorities)
        else:
            if self.frame == "tool":
                rotation = observation["tool_pose"].tolist()[3:]
                vx, vy, vz, wx, wy, wz = action.tolist()
                action = np.array(rotate(rotation, (vx, vy, vz)) + rotate(rotation, (wx, wy, wz)))
            damped = jacobian.dot(jacobian.T) + _DAMPING_MATRIX
            velocities = _lapack().dgesv(damped, action)[2].dot(jacobian)
        excess = max(map(abs, map(truediv, velocities.tolist(), self._joint_speeds)))
        return {"arm": velocities / excess if excess > 1 else velocities}


@cache
def _lapack() -> ModuleType:
    """`np.linalg.solve` calls the same routine, but its checks take a tenth of a tick."""
    return import_module("scipy.linalg.lapack")


def _by_priority(jacobian: Array, twist: Array, priorities: list[list[int]]) -> Array:
    """Damped least squares for each group of axes, in the null space of the groups before it."""
    velocities, free = np.zeros(jacobian.shape[1]), np.eye(jacobian.shape[1])
    for axes in priorities:
        rows = jacobian[axes]
        outputs, gains, inputs = np.linalg.svd(rows @ free, full_matrices=False)
        missing = (twist[axes] - rows @ velocities) @ outputs
        velocities += (missing * gains / (gains**2 + _DAMPING)) @ inputs
        # A direction that the damping all but stops is one that the arm lacks.
        spent = inputs[gains**2 > _DAMPING]
        free -= spent.T @ spent
    return velocities
