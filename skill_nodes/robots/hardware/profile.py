"""A hardware profile: how a real arm's driver is spoken to, and within which limits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.spec import WorldSpec
from skill_nodes.robots.profile import DEFAULT_ROBOT, Profile, RobotName, load_profile, locate_robot
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document

HARDWARE_VERSION = 1
MAX_OBJECTS = 32
_DEFAULTS = Path(__file__).parents[1] / "hardware_profiles"
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_TOPIC_LENGTH = 200
_OBJECT = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class ArmController:
    """The controller that moves the arm.

    Attributes:
        mode: `trajectory` sends JointTrajectory; `velocity` sends Float64MultiArray in rad/s.
        joints: The driver's names, from the base to the wrist.
    """

    mode: Literal["trajectory", "velocity"] = "trajectory"
    topic: str
    joints: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class GripperController:
    """The controller that moves the fingers.

    Attributes:
        mode: `trajectory` sends JointTrajectory; `position` sends Float64MultiArray.
        joints: The driver's names. All get the same position.
        open: The position of each joint when open, in the driver's units.
        closed: The same when closed on nothing.
    """

    mode: Literal["trajectory", "position"] = "trajectory"
    topic: str
    joints: tuple[str, ...]
    open: float
    closed: float

    def __post_init__(self) -> None:
        if not self.joints:
            raise InputError("name at least one joint of the gripper", ("joints",))
        if self.open == self.closed:
            raise InputError("`open` and `closed` must differ", ("closed",))

    def position(self, closure: float) -> float:
        """The driver's position for a closure from 0 (open) to 1 (closed)."""
        return self.open + closure * (self.closed - self.open)

    def closure(self, position: float) -> float:
        return (position - self.open) / (self.closed - self.open)


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """The box that the grasp point stays in, as its corners in the base frame, in m."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]

    def __post_init__(self) -> None:
        if any(low >= high for low, high in zip(self.low, self.high, strict=True)):
            raise InputError("each value of `low` must be below that of `high`", ("low",))


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What the bridge never commands. The robot's own ranges and speeds hold as well.

    Attributes:
        acceleration: In rad/s², one value or one per joint. Stops brake at this rate too.
        speed: In rad/s, one value or one per joint.
        range: In rad, by the driver's joint name.
        following_error: How far a joint may stray from its trajectory, in rad.
    """

    acceleration: tuple[float, ...]
    workspace: Workspace
    speed: tuple[float, ...] | None = None
    range: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    following_error: float = 0.1

    def __post_init__(self) -> None:
        _require_positive(acceleration=min(self.acceleration, default=0))
        _require_positive(following_error=self.following_error)
        if self.speed is not None:
            _require_positive(speed=min(self.speed, default=0))


@dataclass(frozen=True, kw_only=True)
class Staleness:
    """How long each kind of sensor may stay silent before the arm is stopped, in s."""

    arm: float = 0.1
    gripper: float = 0.25
    objects: float = 0.25

    def __post_init__(self) -> None:
        _require_positive(**vars(self))


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """One arm, its driver and its cell.

    Attributes:
        robot: The name of a shipped arm, or the path of an arm's profile.
        base_frame: The driver's name for the arm's base. Object poses must be in this frame.
        joint_states: The JointState topics that between them hold every joint.
        objects: The PoseStamped topic of each object that skills see as `<name>_pose`.
    """

    robot: RobotName
    base_frame: str
    joint_states: tuple[str, ...] = ("joint_states",)
    arm: ArmController
    gripper: GripperController
    objects: Mapping[str, str] = field(default_factory=dict)
    limits: Limits
    stale_after: Staleness = field(default_factory=Staleness)

    def __post_init__(self) -> None:
        self._check_joints()
        self._check_limits()
        self._check_objects()
        self._check_topics()

    @cached_property
    def profile(self) -> Profile:
        return load_profile(self.robot)

    def world_spec(self) -> WorldSpec:
        """The same as that of a simulation with the same objects, in the same order."""
        return self.profile.world_spec(tuple(self.objects))

    def joint_ranges(self) -> list[tuple[float, float]]:
        """The part of each joint's own range that `limits` leaves, in rad."""
        ranges = []
        for name, joint in zip(self.arm.joints, self.profile.joints, strict=True):
            low, high = self.limits.range.get(name, joint.range)
            ranges.append((max(low, joint.range[0]), min(high, joint.range[1])))
        return ranges

    def _check_joints(self) -> None:
        count, named = len(self.profile.joints), len(self.arm.joints)
        if named != count:
            problem = f"a {self.profile.name} has {count} joints, not {named}"
            raise InputError(problem, ("arm", "joints"))
        if not self.profile.gripper.joints:
            raise InputError("the hardware bridge needs an arm with a gripper", ("robot",))
        _require_distinct("joint", [*self.arm.joints, *self.gripper.joints])

    def _check_limits(self) -> None:
        count = len(self.arm.joints)
        for name in ("acceleration", "speed"):
            values = getattr(self.limits, name)
            if values is not None and len(values) not in (1, count):
                raise InputError(f"{name} needs 1 value or {count}, not {len(values)}", (name,))
        for name in self.limits.range:
            if name not in self.arm.joints:
                raise unknown("joint", name, self.arm.joints)
        for name, (low, high) in zip(self.arm.joints, self.joint_ranges(), strict=True):
            if low >= high:
                problem = f"the range of {name} leaves it no room; write [low, high] in rad"
                raise InputError(problem, ("range", name))

    def _check_objects(self) -> None:
        if len(self.objects) > MAX_OBJECTS:
            raise InputError(f"there may be {MAX_OBJECTS} objects at most", ("objects",))
        for name in self.objects:
            if name == "tool" or not _OBJECT.fullmatch(name):
                problem = f"{name!r} cannot name an object; write a word such as block"
                raise InputError(problem, ("objects", name))

    def _check_topics(self) -> None:
        if not self.joint_states:
            raise InputError("name at least one topic of joint states", ("joint_states",))
        topics = [*self.joint_states, self.arm.topic, self.gripper.topic, *self.objects.values()]
        for topic in topics:
            if len(topic) > _MAX_TOPIC_LENGTH or not _TOPIC.fullmatch(topic):
                problem = f"{topic!r} is not a ROS topic; write one like /arm/joint_states"
                raise InputError(problem, (topic,))
        _require_distinct("topic", topics)


def load_hardware(robot: str | None = None, path: Path | None = None) -> Hardware:
    """The hardware profile at `path`, which must be for `robot`; without one, `robot`'s default."""
    robot = locate_robot(robot) if robot else None
    if robot and not path and Path(robot).is_absolute():
        raise InputError(
            f"no hardware profile is shipped for {robot}; edit a copy of "
            f"{_DEFAULTS / DEFAULT_ROBOT}.yaml, and name that"
        )
    document = Document(path.expanduser() if path else _DEFAULTS / f"{robot or DEFAULT_ROBOT}.yaml")
    builder = Builder(document, readers={RobotName: locate_robot})
    hardware = builder.call(Hardware, document.root, builder.top_level(HARDWARE_VERSION))
    if robot not in (None, hardware.robot):
        raise InputError(f"{path} is for a {hardware.robot}, not a {robot}; leave the robot out")
    return hardware


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise InputError(f"{name} must be above zero", (name,))


def _require_distinct(kind: str, names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"the {kind} {name!r} is given twice; each needs its own", (name,))
        seen.add(name)
