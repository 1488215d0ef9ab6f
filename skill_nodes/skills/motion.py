"""General scripted options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from skill_nodes.errors import InputError
from skill_nodes.options import Context, Observation, Option, SkillSpec
from skill_nodes.options.batches import elementwise
from skill_nodes.options.cartesian import require_plausible_speed
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.poses import POSE_SIZE, Quaternion, atan2, rotate, rotation_between
from skill_nodes.options.spec import size_of
from skill_nodes.options.workspace import Workspace

TWIST = ("vx", "vy", "vz", "wx", "wy", "wz")
TOOL_TWIST = tuple(f"tool_{name}" for name in TWIST)
_FURTHEST = 10.0
"""From the base, in m. A position beyond it is most likely in mm."""
_GAIN = 6.0
"""In 1/s: errors shrink by a factor of e in a sixth of a second."""
_CRUISE_SPEED = 0.3
"""In m/s."""


def require(spec: SkillSpec, poses: Sequence[str], actions: Sequence[str]) -> None:
    """Stop unless a scripted option is given the poses and the actions that it is written for."""
    for name in poses:
        size_of(name, spec.observations, POSE_SIZE)
    if spec.action.names != tuple(actions):
        raise InputError(
            f"its option needs the actions {', '.join(actions)}, "
            f"but `action` offers {', '.join(spec.action.names)}",
            ("action",),
        )


def yaw_of(pose: Sequence[float]) -> float:
    """The heading of a pose's x axis, in rad."""
    x, y, _ = rotate(pose[3:], (1, 0, 0))
    return atan2(y, x)


def pointing_down(yaw: float) -> Quaternion:
    return 0.0, math.cos(yaw / 2), math.sin(yaw / 2), 0.0


def twist_towards(
    pose: Sequence[float], position: Sequence[float], rotation: Sequence[float]
) -> list[float]:
    """Base-frame velocities that take `pose` along a straight line to the goal."""
    x, y, z = position[0] - pose[0], position[1] - pose[1], position[2] - pose[2]
    gain = _gain_at(x, y, z)
    wx, wy, wz = rotation_between(pose[3:], rotation)
    return [gain * x, gain * y, gain * z, _GAIN * wx, _GAIN * wy, _GAIN * wz]


@elementwise
def _gain_at(x: float, y: float, z: float) -> float:
    return min(_GAIN, _CRUISE_SPEED / (math.hypot(x, y, z) or 1.0))


@dataclass
class MoveTo(Option):
    """Takes the tool to a fixed point, pointing down. Needs the action space `cartesian`.

    Attributes:
        position: In m, in the base frame.
        yaw: In rad.
        tolerance: In m. The rotation must be right to ten times that in rad.
    """

    position: tuple[float, float, float]
    yaw: float = 0.0
    tolerance: float = 0.01

    def prepare(self, spec: SkillSpec) -> None:
        require(spec, ["tool_pose"], TWIST)
        if (distance := math.hypot(*self.position)) > _FURTHEST:
            problem = f"position is {distance:.0f} m from the base; write it in m"
            raise InputError(problem, ("option", "position"))
        workspace = spec.workspace
        self.goal, self._near = workspace.point(self.position), self.tolerance * workspace.scale
        self._rotation = pointing_down(self.yaw + workspace.yaw)

    def start(self, observation: Observation, context: Context) -> None:
        self._first_distance = self._distance(observation)

    def termination(self, observation: Observation) -> float:
        if self._distance(observation) > self._near:
            return 0.0
        turn = rotation_between(observation["tool_pose"].tolist()[3:], self._rotation)
        return float(math.hypot(*turn) < 10 * self.tolerance)

    def act(self, observation: Observation) -> list[float]:
        return twist_towards(observation["tool_pose"].tolist(), self.goal, self._rotation)

    def progress(self, observation: Observation) -> float:
        return 1 - self._distance(observation) / max(self._first_distance, self._near)

    def _distance(self, observation: Observation) -> float:
        return math.dist(observation["tool_pose"].tolist()[:3], self.goal)


@dataclass
class Constant(Option):
    """Repeats `action`, or zeros, and succeeds after `steps` steps or `seconds` s, or never."""

    action: Sequence[float] | None = None
    steps: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        require_seconds("seconds", self.seconds)
        if self.steps is not None and self.seconds is not None:
            raise InputError("give either `steps` or `seconds`")

    @property
    def _endless(self) -> bool:
        return self.steps is None and self.seconds is None

    def prepare(self, spec: SkillSpec) -> None:
        names = spec.action.names
        self._action = [0.0] * len(names) if self.action is None else self.action
        if len(self._action) != len(names):
            problem = f"its action must have {len(names)} values: {', '.join(names)}"
            raise InputError(problem, ("option",))
        for name, value, low, high in zip(
            names, self._action, spec.action.low, spec.action.high, strict=True
        ):
            # Clipped, a speed in mm/s would be the highest that there is.
            if name in TWIST + TOOL_TWIST and not low <= value <= high:
                is_angular = name.removeprefix("tool_").startswith("w")
                require_plausible_speed(name, value, is_angular, ("option",))
        self._action = _fitted_action(names, self._action, spec.workspace)

    def start(self, observation: Observation, context: Context) -> None:
        self._context = context

    def termination(self, observation: Observation) -> float:
        if self.seconds is not None:
            return float(self._context.elapsed_seconds >= self.seconds)
        return float(self.steps is not None and self._context.elapsed >= self.steps)

    def act(self, observation: Observation) -> Sequence[float]:
        return self._action


def _fitted_action(
    names: Sequence[str], action: Sequence[float], workspace: Workspace
) -> list[float]:
    """The tool's velocities shrink and turn as the layout does."""
    values = [
        value * workspace.scale if name in TWIST[:3] + TOOL_TWIST[:3] else value
        for name, value in zip(names, action, strict=True)
    ]
    for axes in (("vx", "vy"), ("wx", "wy")):
        given = (values[names.index(name)] if name in names else 0.0 for name in axes)
        for name, value in zip(axes, workspace.turned(*given), strict=True):
            if name in names:
                values[names.index(name)] = value
            elif not math.isclose(value, 0, abs_tol=1e-9):
                problem = f"this arm's workspace is turned by {workspace.heading:.2f} rad"
                raise InputError(
                    f"{problem}, so the motion needs {name}; add that to the skill's `action`",
                    ("action",),
                )
    return values
