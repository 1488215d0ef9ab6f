"""The mapping file: a hardware profile's topics and names, and what a recording adds to them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.sensor import require_alike
from skill_nodes.robots.hardware import Hardware, Staleness, load_hardware
from skill_nodes.robots.hardware.sections import GripperController, TfFrame
from skill_nodes.robots.hardware.sensor_sections import CellSensors
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document

MAPPING_VERSION = 1
ANGLES = {"rad": 1.0, "deg": math.pi / 180}
LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
Unit = Literal["rad", "deg", "m", "cm", "mm"]
ClockName = Literal["stamps", "recorder"]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ArmSource:
    """Where the arm's commands come from. What is left out is the hardware profile's.

    Attributes:
        order: The joints in the order of a list of joint values.
        frame: Whose axes a twist is along.
        scale: Multiplies a twist or a list of joint values: one factor, or one for each value.
        timeout: How long a command stays in force, in s.
        delay: Added to the time of each command, in s.
        velocities: `derived` takes them from the positions, whatever the driver reports.
    """

    mode: Literal["trajectory", "velocity", "position", "twist", "measured"] | None = None
    topic: str | None = None
    joints: tuple[str, ...] | None = None
    order: tuple[str, ...] = ()
    frame: Literal["base", "tool"] = "base"
    scale: tuple[float, ...] = (1.0,)
    timeout: float = 0.25
    delay: float = 0.0
    velocities: Literal["reported", "derived"] = "reported"

    def __post_init__(self) -> None:
        if self.timeout <= 0:
            raise InputError("timeout must be above zero", ("timeout",))


@dataclass(frozen=True, kw_only=True)
class Travel:
    """The values of a command that opens the gripper, and of one that closes it."""

    open: float
    closed: float

    def __post_init__(self) -> None:
        if self.open == self.closed:
            raise InputError("`open` and `closed` must differ", ("closed",))


@dataclass(frozen=True, kw_only=True)
class GripperSource:
    """Where the gripper's commands come from. With `none`, the bag need not hold a gripper.

    Attributes:
        commands: For commands that are not in the units of the finger joints.
        initially: How a `binary` gripper without joint states stands before its first command.
    """

    mode: Literal["trajectory", "position", "binary", "measured", "none"] | None = None
    topic: str | None = None
    joints: tuple[str, ...] | None = None
    open: float | None = None
    closed: float | None = None
    commands: Travel | None = None
    initially: Literal["open", "closed"] | None = None


@dataclass(frozen=True, kw_only=True)
class Marks:
    """Bool topics that divide a bag into episodes.

    Attributes:
        active: True starts an episode and false ends it. Without it, a bag is one episode.
        success: Its last value before the next start counts. Without it, all episodes succeeded.
    """

    active: str | None = None
    success: str | None = None
    keep: Literal["all", "successful"] = "all"


@dataclass(frozen=True, kw_only=True)
class TopicMapping:
    """A mapping file laid over its hardware profile.

    Attributes:
        hardware: Holds every topic and joint name; `arm` and `gripper` say how to read them.
        units: Of the readings of `arm`, and of each object's position: a name, or in rad or m.
        orientations: Quaternions w, x, y, z in the base frame, which replace the tracker's.
        clock: Which is right where the stamps and the recorder's clock disagree.
        publishers: The numbers of those to believe, where several give one joint.
        declared: The sensors that the task declares.
        tared: The procedure tares `tool_wrench` before the skill.
    """

    hardware: Hardware
    arm: ArmSource
    gripper: GripperSource
    episodes: Marks
    units: Mapping[str, float | Unit] = field(default_factory=dict)
    orientations: Mapping[str, tuple[float, float, float, float]] = field(default_factory=dict)
    clock: ClockName | None = None
    publishers: tuple[int, ...] = ()
    declared: Types = field(default_factory=dict)
    tared: bool = False

    def __post_init__(self) -> None:
        self._check_arm()
        for name, unit in self.units.items():
            require_choice("name", name, ("arm", *self.hardware.objects))
            if isinstance(unit, str):
                require_choice("unit", unit, ANGLES if name == "arm" else LENGTHS)
            elif not 0 < unit < math.inf:
                raise InputError("a unit must be above zero", ("units", name))
        for name, rotation in self.orientations.items():
            require_choice("object", name, self.hardware.objects)
            if not any(rotation):
                raise InputError("an orientation is a quaternion such as [1, 0, 0, 0]", (name,))

    def unit_of(self, name: str) -> float | None:
        """The stated unit of `arm` in rad, or of an object in m."""
        unit = self.units.get(name)
        return (ANGLES | LENGTHS)[unit] if isinstance(unit, str) else unit

    def _check_arm(self) -> None:
        joints = self.hardware.arm.joints
        if self.arm.order and sorted(self.arm.order) != sorted(joints):
            raise InputError(f"order must name each of {', '.join(joints)} once", ("arm", "order"))
        count = 6 if self.arm.mode == "twist" else len(self.hardware.arm.joints)
        if len(self.arm.scale) not in (1, count):
            problem = f"scale needs 1 value or {count}, not {len(self.arm.scale)}"
            raise InputError(problem, ("arm", "scale"))
        if self.arm.scale != (1.0,) and self.arm.mode in ("trajectory", "measured"):
            problem = f"mode {self.arm.mode} is in rad already; remove `scale`"
            raise InputError(problem, ("arm", "scale"))


def load_mapping(
    path: Path,
    robot: str | None,
    default_robot: str | None = None,
    declared: Types | None = None,
    tared: bool = False,
) -> TopicMapping:
    """The file must agree with `robot`. `default_robot` counts only if nothing else names one.

    Args:
        declared, tared: As in `TopicMapping`.
    """
    asked = robot

    def mapping(
        robot: str | None = None,
        hardware: str | None = None,
        base_frame: str | None = None,
        joint_states: tuple[str, ...] | None = None,
        objects: Mapping[str, str | TfFrame] | None = None,
        stale_after: Staleness | None = None,
        arm: ArmSource | None = None,
        gripper: GripperSource | None = None,
        episodes: Marks | None = None,
        units: Mapping[str, float | Unit] | None = None,
        orientations: Mapping[str, tuple[float, float, float, float]] | None = None,
        clock: ClockName | None = None,
        publishers: tuple[int, ...] = (),
        sensors: CellSensors | None = None,
    ) -> TopicMapping:
        if robot and asked and robot.lower() != asked.lower():
            raise InputError(f"this is for a {robot}, not a {asked}; leave out --robot", ("robot",))
        if hardware:
            cell = load_hardware(robot or asked, path.parent / Path(hardware).expanduser())
        else:
            cell = load_hardware(robot or asked or default_robot)
        arm, gripper = arm or ArmSource(), gripper or GripperSource()
        if arm.joints and sorted(arm.joints) == sorted(cell.arm.joints):
            # The profile knows which is nearest to the base, so these can only be a list's order.
            arm = replace(arm, joints=None, order=arm.order or arm.joints)
        gripper = replace(gripper, mode=gripper.mode or _usual_mode(cell.gripper))
        cell = _with(
            replace(cell, gripper=_recorded_gripper(cell.gripper, gripper), judge=None),
            base_frame=base_frame,
            joint_states=joint_states,
            objects=objects,
            sensors=_recorded_sensors(sensors or cell.sensors, declared or {}),
            stale_after=stale_after,
            arm=_with(cell.arm, topic=arm.topic, joints=arm.joints),
        )
        return TopicMapping(
            hardware=cell,
            arm=replace(arm, mode=arm.mode or cell.arm.mode),
            gripper=gripper,
            episodes=episodes or Marks(),
            units=units or {},
            orientations=orientations or {},
            clock=clock,
            publishers=publishers,
            declared=declared or {},
            tared=tared,
        )

    document = Document(path)
    builder = Builder(document)
    return builder.call(mapping, document.root, builder.top_level(MAPPING_VERSION))


def _recorded_sensors(sensors: CellSensors, declared: Types) -> CellSensors:
    others: dict[str, Any] = {}
    for name, sensor in sensors.on_topics.items():
        if declared and isinstance(sensors.others[name], str):
            require_choice("sensor", name, declared)
        if name in declared:
            sensor = sensor.completed(declared[name])
            require_alike(name, sensor.stated_type(), declared[name])
        others[name] = sensor
    return replace(sensors, others=others)


def _usual_mode(gripper: GripperController | None) -> Any:
    """An action's goals are not in a bag, so such a gripper is judged by its fingers."""
    return "none" if gripper is None else "measured" if gripper.takes_goals else gripper.mode


def _recorded_gripper(
    gripper: GripperController | None, source: GripperSource
) -> GripperController | None:
    if source.mode == "none":
        return None
    if gripper is None:
        raise InputError("the hardware profile has no `gripper`; add it there", ("gripper",))
    if gripper.takes_goals:
        gripper = replace(gripper, mode="position", topic=gripper.action, action="", effort=None)
    return _with(
        gripper, topic=source.topic, joints=source.joints, open=source.open, closed=source.closed
    )


def _with(settings: T, **changes: Any) -> T:
    given = {name: value for name, value in changes.items() if value is not None}
    return replace(settings, **given)  # type: ignore[type-var]
