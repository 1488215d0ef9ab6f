"""The Cartesian action space: tool velocities in, joint velocities out."""

from collections.abc import Collection
from dataclasses import dataclass
from math import hypot, pi
from operator import truediv
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.linalg import solve

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.action_spaces import ActionSpace
from skill_nodes.options.batches import components, vector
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
    takes_batches = True

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if min(self.linear_speed, self.angular_speed) <= 0:
            raise InputError("linear_speed and angular_speed must be above zero")
        require_choice("frame", self.frame, ("base", "tool"))
        self.groups = ("arm",)
        self._joint_speeds = world.group("arm").high
        self._slowest = min(self._joint_speeds)
        self._tool = world.tool
        size_of("tool_pose", world.observations, POSE_SIZE)
        size_of("tool_jacobian", world.observations, 6 * len(self._joint_speeds))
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
        jacobian, speeds = observation["tool_jacobian"], self._joint_speeds
        jacobian = jacobian.reshape((6, -1) if action.ndim == 1 else (len(action), 6, -1))
        rotation = components(observation["tool_pose"])[3:] if self.frame == "tool" else None
        if len(speeds) < 6:
            if rotation:
                jacobian = _along(rotation, jacobian)
            velocities = _by_priority(jacobian, action, self._priorities)
        else:
            if rotation:
                vx, vy, vz, wx, wy, wz = components(action)
                action = vector(rotate(rotation, (vx, vy, vz)) + rotate(rotation, (wx, wy, wz)))
            velocities = least_squares(jacobian, action)
        if action.ndim == 1 and hypot(*velocities.tolist()) <= self._slowest:
            return {"arm": velocities}  # As on most ticks, and far quicker to tell.
        return {"arm": slowed(velocities, speeds)}


def require_plausible_speed(
    name: str, speed: float, is_angular: bool, trail: tuple[str, ...]
) -> None:
    """Stop if a speed of the tool is most likely in mm/s or in degrees per second."""
    most, unit, meant, size = (
        (pi, "rad/s", "degrees per second", pi / 180) if is_angular else (1, "m/s", "mm/s", 1e-3)
    )
    if abs(speed) > most:
        problem = f"{name} is in {unit}, and {speed:g} is too fast"
        raise InputError(f"{problem}; for {speed:g} {meant} write {speed * size:.3g}", trail)


def least_squares(jacobian: Array, twist: Array) -> Array:
    """Damped. SciPy's bare solver saves 5 µs, but its import costs every node 0.3 s."""
    velocities: Array
    if twist.ndim == 1:  # The same products as below. For one row `dot` is twice as fast as `@`.
        velocities = solve(jacobian.dot(jacobian.T) + _DAMPING_MATRIX, twist).dot(jacobian)
    else:
        weights = solve(jacobian @ jacobian.swapaxes(1, 2) + _DAMPING_MATRIX, twist[..., None])
        velocities = (weights.swapaxes(1, 2) @ jacobian)[:, 0]
    return velocities


def slowed(velocities: Array, speeds: tuple[float, ...]) -> Array:
    if velocities.ndim > 1:
        rows: Array = velocities / abs(velocities / speeds).max(1, keepdims=True, initial=1)
        return rows
    excess: float = max(map(abs, map(truediv, velocities.tolist(), speeds)))
    return velocities / excess if excess > 1 else velocities


def _along(rotation: list[float], jacobian: Array) -> Array:
    """The Jacobian of the velocities along the axes of a frame with this rotation."""
    axes = vector([part for axis in np.eye(3).tolist() for part in rotate(rotation, axis)])
    rows = jacobian.shape[:-2]
    turned = np.ascontiguousarray(axes).reshape(*rows, 1, 3, 3) @ jacobian.reshape(*rows, 2, 3, -1)
    return turned.reshape(jacobian.shape)


def _by_priority(jacobian: Array, twist: Array, priorities: list[list[int]]) -> Array:
    """Damped least squares for each group of axes, in the null space of the groups before it."""
    joints = jacobian.shape[-1]
    velocities, free = np.zeros((*twist.shape[:-1], 1, joints)), np.eye(joints)
    for axes in priorities:
        rows = jacobian.take(axes, -2)
        outputs, gains, inputs = np.linalg.svd(rows @ free, full_matrices=False)
        missing = twist.take(axes, -1)[..., None, :] - velocities @ rows.swapaxes(-1, -2)
        velocities += (missing @ outputs * (gains / (gains**2 + _DAMPING))[..., None, :]) @ inputs
        # A direction that the damping all but stops is one that the arm lacks.
        spent = inputs * (gains**2 > _DAMPING)[..., None]
        free = free - spent.swapaxes(-1, -2) @ spent
    return velocities[..., 0, :]
