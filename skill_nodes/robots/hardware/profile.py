"""A hardware profile: how a real arm's driver is spoken to, and within which limits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.conditions import OBSERVED_CONDITIONS, Condition
from skill_nodes.options.sensor import require_alike
from skill_nodes.options.spec import WorldSpec
from skill_nodes.robots.force.control import with_compliance
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.hardware.sections import (
    AdmittanceController,
    ArmController,
    DescribedRobot,
    GripperController,
    Judge,
    Limits,
    Staleness,
    TfFrame,
)
from skill_nodes.robots.hardware.sensor_sections import CellSensors
from skill_nodes.robots.parts import NO_GRIPPER, Geometry, Gripper
from skill_nodes.robots.profile import (
    DEFAULT_ROBOT,
    Profile,
    RobotName,
    load_profile,
    locate_robot,
    measured_profile,
)
from skill_nodes.robots.reach import WorkspaceSettings
from skill_nodes.robots.urdf import Urdf
from skill_nodes.yaml_files.builder import Builder, Family
from skill_nodes.yaml_files.document import Document
from skill_nodes.yaml_files.imports import import_from

HARDWARE_VERSION = 1
MAX_OBJECTS = 32
SHIPPED = Path(__file__).parents[1] / "hardware_profiles"
_TOPIC = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_MAX_TOPIC_LENGTH = 200
_OBJECT = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class _MeasuredRobot(DescribedRobot):
    geometry: Geometry


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """One arm, its driver and its cell.

    Attributes:
        robot: The name of a shipped arm, the path of an arm's profile, or where its URDF comes.
        base_frame: The driver's name for the arm's base. Skills see every pose in this frame.
        joint_states: The JointState topics that between them hold every joint.
        objects: The PoseStamped topic or the TF frame of each object, seen as `<name>_pose`.
        intermittent: The objects that may be out of sight while no skill has chosen them.
        sensors: Every other observation.
        force_limit: In place of the usual one, which holds wherever there is a `tool_wrench`.
        admittance_controller: It applies a skill's compliance, in place of the bridge.
    """

    robot: RobotName | DescribedRobot
    base_frame: str
    joint_states: tuple[str, ...] = ("joint_states",)
    arm: ArmController
    gripper: GripperController | None = None
    objects: Mapping[str, str | TfFrame] = field(default_factory=dict)
    intermittent: tuple[str, ...] = ()
    sensors: CellSensors = field(default_factory=CellSensors)
    limits: Limits
    force_limit: ForceLimit | None = None
    admittance_controller: AdmittanceController | None = None
    stale_after: Staleness = field(default_factory=Staleness)
    judge: Judge | None = None

    def __post_init__(self) -> None:
        _require_distinct("joint", [*self.arm.joints, *self.finger_joints])
        self._check_objects()
        self._check_touch()
        if not self.awaited_description:
            self._check_against_robot()
        self._check_limits()
        self._check_topics()

    @property
    def awaited_description(self) -> str | None:
        """The topic whose URDF must be given to `described_by` before the arm is known."""
        if isinstance(self.robot, DescribedRobot) and not isinstance(self.robot, _MeasuredRobot):
            return self.robot.description
        return None

    def described_by(self, urdf: str) -> "Hardware":
        robot = self.robot
        assert isinstance(robot, DescribedRobot)
        try:
            model = Urdf.from_topic(urdf, robot.description)
            geometry = model.measure(robot.tool.body, self.base_frame.lstrip("/"))
            if geometry.joints != self.arm.joints:
                raise InputError(f"the joints that carry the tool are {', '.join(geometry.joints)}")
        except InputError as error:
            settings = "`base_frame`, `robot.tool` and `arm.joints`"
            raise InputError(f"{error}; {settings} must fit the URDF") from error
        return replace(self, robot=_MeasuredRobot(**{**vars(robot), "geometry": geometry}))

    @cached_property
    def profile(self) -> Profile:
        robot = self.robot
        if isinstance(robot, _MeasuredRobot):
            # No search: without the arm's `home`, it would find another than its simulation has.
            workspace = robot.workspace or WorkspaceSettings()
            return measured_profile(robot.name, robot.geometry, robot.tool, robot.rate, workspace)
        if isinstance(robot, DescribedRobot):
            raise InputError(
                f"the model of the {robot.name} comes from a running driver, and none is at hand "
                "here; set the hardware profile's `robot` to an arm's profile such as arm.yaml"
            )
        return load_profile(robot)

    @property
    def finger_joints(self) -> tuple[str, ...]:
        return self.gripper.joints if self.gripper else ()

    @property
    def pose_topics(self) -> dict[str, str]:
        """By object, for those that are not TF frames."""
        return {name: topic for name, topic in self.objects.items() if isinstance(topic, str)}

    def world_spec(self) -> WorldSpec:
        """The same as that of a simulation with the same objects, in the same order."""
        hand = self.gripper
        real = Gripper(joints=hand.joints, open=hand.open, closed=hand.closed) if hand else None
        bare = replace(self.profile, gripper=real or NO_GRIPPER).world_spec(tuple(self.objects))
        withheld = {
            name: msgspec.structs.replace(sensor.stated_type(), privileged=True)
            for name, sensor in self.profile.sensors.declared.items()
            if sensor.privileged and name not in self.sensors.others
        }
        spec = bare.with_sensors(self.sensors.types(self.profile))
        if self.sensors.tool_wrench:
            frame = self.admittance_controller.frame if self.admittance_controller else None
            spec = with_compliance(spec, self.force_limit or ForceLimit(), frame)
        intermittent = {f"{name}_pose": self.stale_after.objects for name in self.intermittent}
        return msgspec.structs.replace(
            spec,
            withheld=withheld,
            cameras=self.sensors.calibrations,
            intermittent=intermittent,
            workspace_known=not isinstance(self.robot, DescribedRobot)
            or bool(self.robot.workspace),
        )

    def limited_by(self, limit: ForceLimit | None) -> "Hardware":
        """With a procedure's `limit` too, if this cell can feel. It can only lower the cell's."""
        if limit is None or not self.sensors.tool_wrench:
            return self
        return replace(self, force_limit=limit.tightened(self.force_limit or ForceLimit()))

    def judged_by(self, condition: Condition | None) -> "Hardware":
        """With a procedure's judge, unless this cell has one of its own."""
        if self.judge or condition is None:
            return self
        return replace(self, judge=Judge(condition=condition))

    def joint_ranges(self) -> list[tuple[float, float]]:
        """The part of each joint's own range that `limits` leaves, in rad."""
        ranges = []
        for name, joint in zip(self.arm.joints, self.profile.joints, strict=True):
            low, high = self.limits.range.get(name, joint.range)
            ranges.append((max(low, joint.range[0]), min(high, joint.range[1])))
        return ranges

    def _check_against_robot(self) -> None:
        count, named = len(self.profile.joints), len(self.arm.joints)
        if named != count:
            problem = f"a {self.profile.name} has {count} joints, not {named}"
            raise InputError(problem, ("arm", "joints"))
        for name, (low, high) in zip(self.arm.joints, self.joint_ranges(), strict=True):
            if low >= high:
                problem = f"the range of {name} leaves it no room; write [low, high] in rad"
                raise InputError(problem, ("range", name))
        spec = self.world_spec()
        for name, simulated in self.profile.sensors.declared.items():
            if name in self.sensors.others and simulated.shape:
                require_alike(name, spec.types[name], simulated.stated_type())
        if self.judge and self.judge.condition:
            self.judge.condition.prepare(spec.observations, spec)

    def _check_limits(self) -> None:
        count = len(self.arm.joints)
        for name in ("acceleration", "speed"):
            values = getattr(self.limits, name)
            if values is not None and len(values) not in (1, count):
                raise InputError(f"{name} needs 1 value or {count}, not {len(values)}", (name,))
        for name in self.limits.range:
            if name not in self.arm.joints:
                raise unknown("joint", name, self.arm.joints)

    def _check_touch(self) -> None:
        for name in ("force_limit", "admittance_controller"):
            if getattr(self, name) and not self.sensors.tool_wrench:
                raise InputError(f"`{name}` needs a `tool_wrench` under `sensors`", (name,))
        if self.admittance_controller and self.arm.mode != "trajectory":
            problem = "`admittance_controller` needs the arm's `mode: trajectory`"
            raise InputError(problem, ("admittance_controller",))
        if self.sensors.tool_wrench:
            force, torque = self.sensors.tool_wrench.max_offset
            # A gentle procedure lowers the limit, and must not be refused for that.
            limits = ForceLimit(), self.force_limit or ForceLimit()
            if all(force >= each.force or torque >= each.torque for each in limits):
                raise InputError(
                    f"a `max_offset` of {force:g} N and {torque:g} N m would hide a load over the "
                    "force limit; lower it, and zero the sensor in its driver",
                    ("sensors", "tool_wrench", "max_offset"),
                )

    def _check_objects(self) -> None:
        if len(self.objects) > MAX_OBJECTS:
            raise InputError(f"there may be {MAX_OBJECTS} objects at most", ("objects",))
        for name in self.objects:
            if name == "tool" or not _OBJECT.fullmatch(name):
                problem = f"{name!r} cannot name an object; write a word such as block"
                raise InputError(problem, ("objects", name))
        for name in self.intermittent:
            if name not in self.objects:
                raise InputError(str(unknown("object", name, self.objects)), ("intermittent",))

    def _check_topics(self) -> None:
        if not self.joint_states:
            raise InputError("name at least one topic of joint states", ("joint_states",))
        names = [*self.joint_states, self.arm.topic, *self.pose_topics.values()]
        names += [self.admittance_controller.name] if self.admittance_controller else []
        names += [self.gripper.address] if self.gripper else []
        names += [self.judge.service] if self.judge and self.judge.service else []
        names += [self.robot.description] if isinstance(self.robot, DescribedRobot) else []
        for name in (*names, *self.sensors.topics.values()):
            if len(name) > _MAX_TOPIC_LENGTH or not _TOPIC.fullmatch(name):
                problem = f"{name!r} is not a ROS topic; write one like /arm/joint_states"
                raise InputError(problem, (name,))
        _require_distinct("topic", names)


def load_hardware(robot: str | None = None, path: Path | None = None) -> Hardware:
    """The hardware profile at `path`, which must be for `robot`; without one, `robot`'s default."""
    robot = locate_robot(robot) if robot else None
    if robot and not path and Path(robot).is_absolute():
        raise InputError(
            f"no hardware profile is shipped for {robot}; write one with `skill-nodes connect`, "
            f"or edit a copy of {SHIPPED / DEFAULT_ROBOT}.yaml, and name that"
        )
    document = Document(path.expanduser() if path else SHIPPED / f"{robot or DEFAULT_ROBOT}.yaml")
    if document.path.resolve().parent != SHIPPED.resolve():
        import_from(document.path.resolve().parent)  # A judge may name a function beside the file.
    # By name, because the package that runs models builds on this one.
    learned = {"classifier": resolve_name("skill_nodes.policies.classifier:Classifier")}
    families: dict[type, Family] = {Condition: Family("condition", OBSERVED_CONDITIONS | learned)}
    builder = Builder(document, families, {RobotName: locate_robot})
    hardware = builder.call(Hardware, document.root, builder.top_level(HARDWARE_VERSION))
    if robot not in (None, hardware.robot):
        own = getattr(hardware.robot, "name", hardware.robot)
        raise InputError(f"{path} is for a {own}, not a {robot}; leave the robot out")
    return hardware


def _require_distinct(kind: str, names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"the {kind} {name!r} is given twice; each needs its own", (name,))
        seen.add(name)
