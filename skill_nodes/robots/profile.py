"""An arm's profile: its joints, limits, gripper and tool frame, and the file that gives them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import ClassVar, NewType

from skill_nodes.errors import InputError, choose, require_choice, within
from skill_nodes.options.observation_spec import ObservationSpec, Types, one_unit, sizes_of
from skill_nodes.options.poses import POSE_NAMES, POSE_SIZE, POSE_UNITS
from skill_nodes.options.requests import JOINT_EFFORTS, TOOL_WRENCH
from skill_nodes.options.sensor import SimulatedSensor, by_observation, require_sensor_name
from skill_nodes.options.spec import ActionSpec, WorldSpec
from skill_nodes.options.workspace import Workspace
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.loading.measuring import measure
from skill_nodes.robots.parts import (
    NO_GRIPPER,
    UNLIMITED,
    Assembly,
    Geometry,
    Gripper,
    GripperModel,
    Joint,
    Link,
    Mimic,
    StatedFrame,
    Tool,
)
from skill_nodes.robots.reach import WorkspaceSettings, usual_workspace
from skill_nodes.robots.wrench import WRENCH_TYPE, WrenchSettings
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document, file_path
from skill_nodes.yaml_files.imports import import_from

RobotName = NewType("RobotName", str)
"""The name of a shipped arm, or the whole path of a profile."""
PROFILE_VERSION = 1
BASE_FRAME = "base"
"""What specs call the frame of an arm's base, whatever its model or its driver does."""
DEFAULT_ROBOT = "sawyer"
_PROFILES = Path(__file__).with_name("profiles")
_USUAL_SPEED, _USUAL_TORQUE = 1.0, 100.0
"""For joints of which neither the profile nor the model says more, in rad/s and N m."""
_GAIN_PER_TORQUE = 5.0
"""In s/rad: a servo gives all its torque when it is 0.2 rad/s off."""


@dataclass(frozen=True, kw_only=True)
class ArmSensors:
    """What a simulation of the arm has with any task. `others` are by their own names."""

    tool_wrench: WrenchSettings | None = None
    others: Mapping[str, SimulatedSensor] = field(default_factory=dict, hash=False)
    takes_others: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name, sensor in self.others.items():
            require_sensor_name(name)
            try:
                sensor.require_source()
            except InputError as error:
                raise within(f"sensor {name!r}", error, name) from error
        by_observation(self.others)

    @property
    def declared(self) -> dict[str, SimulatedSensor]:
        """`others`, by observation."""
        return by_observation(self.others)


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Everything that differs between arms.

    Attributes:
        model: The name of a shipped MuJoCo model, or the user's files.
        tool: In a body of the arm's own model, even if the profile names a site or the gripper.
        rate: Control ticks per second.
        chain: From the base to each joint at zero, and last to the tool's body.
        drives: If some joints of `chain` mimic others, the one of `joints` that each is or follows.
    """

    name: str
    model: str | Assembly
    rate: float
    joints: tuple[Joint, ...]
    gripper: Gripper
    tool: Tool
    chain: tuple[Link, ...]
    drives: tuple[Mimic, ...] = ()
    sensors: ArmSensors = field(default_factory=ArmSensors)
    stated_workspace: WorkspaceSettings | None = None

    @property
    def workspace(self) -> Workspace:
        if self.stated_workspace:
            return self.stated_workspace.completed()
        # The search is kept for all profiles with these kinematics.
        return usual_workspace(replace(self, model="", gripper=NO_GRIPPER, sensors=ArmSensors()))

    @property
    def slides(self) -> list[bool]:
        """Whether each of `joints` slides, and does not turn."""
        drives = self.drives or [Mimic(joint.name) for joint in self.joints]
        return [self.chain[drives.index(Mimic(joint.name))].slides for joint in self.joints]

    def world_spec(self, objects: tuple[str, ...]) -> WorldSpec:
        """The spec of this arm among `objects` whose poses are known, simulated or real."""
        speeds = tuple(joint.speed for joint in self.joints)
        names = tuple(joint.name for joint in self.joints)
        types = self._observation_types(objects)
        groups = {
            "arm": ActionSpec(names, tuple(-speed for speed in speeds), speeds),
            "gripper": ActionSpec(("gripper",), (0.0,), (1.0,)),
        }
        if not self.gripper.joints:
            del types["gripper_position"], groups["gripper"]
        limits = tuple(joint.range for joint in self.joints)
        sizes, tool = sizes_of(types), self._tool_at_zero()
        return WorldSpec(
            self.name, self.rate, sizes, groups, limits, types, tool=tool, workspace=self.workspace
        )

    def built_in_types(self, names: Collection[str]) -> Types:
        """Of those among `names` that every arm has on request."""
        units = one_unit("N" if slides else "N m" for slides in self.slides)
        joints = tuple(joint.name for joint in self.joints)
        efforts = ObservationSpec((len(joints),), unit=units, names=joints)
        types = {JOINT_EFFORTS: efforts, TOOL_WRENCH: WRENCH_TYPE}
        return {name: kind for name, kind in types.items() if name in names}

    def _tool_at_zero(self) -> tuple[float, ...]:
        """The same whichever body the tool is given from, and on every machine."""
        # The first rounding keeps the last bits from deciding a tie in the second.
        pose = [round(round(part, 9), 5) for part in tool_pose(self, [0.0] * len(self.joints))]
        turn = max(pose[3:], [-part for part in pose[3:]])
        return tuple(part + 0.0 for part in pose[:3] + turn)

    def _observation_types(self, objects: tuple[str, ...]) -> Types:
        names = tuple(joint.name for joint in self.joints)
        units = ["m" if slides else "rad" for slides in self.slides]
        speeds = one_unit(f"{unit}/s" for unit in units)
        pose = ObservationSpec((POSE_SIZE,), unit=POSE_UNITS, frame=BASE_FRAME, names=POSE_NAMES)
        twist = {"vx": "m", "vy": "m", "vz": "m", "wx": "rad", "wy": "rad", "wz": "rad"}
        return {
            "joint_positions": ObservationSpec((len(names),), unit=one_unit(units), names=names),
            "joint_velocities": ObservationSpec((len(names),), unit=speeds, names=names),
            "gripper_position": ObservationSpec((1,), unit="1", names=("closure",)),
            "tool_pose": pose,
            **{f"{name}_pose": pose for name in objects},
            "tool_jacobian": ObservationSpec(
                (len(twist) * len(names),),
                unit=tuple(f"{moved}/{unit}" for moved in twist.values() for unit in units),
                frame=BASE_FRAME,
                names=tuple(f"{row}/{name}" for row in twist for name in names),
            ),
        }


@dataclass(frozen=True, kw_only=True)
class _Settings:
    """A profile as its file has it. Numbers for the joints are one value, or one per joint.

    Attributes:
        joints: From the base to the tool. It and `chain` are measured in a model file.
    """

    model: str
    arguments: Mapping[str, str] = field(default_factory=dict)
    gripper_model: GripperModel | None = None
    tool: StatedFrame
    home: tuple[float, ...]
    gripper: Gripper = NO_GRIPPER
    name: str | None = None
    rate: float = 50.0
    speed: tuple[float, ...] = ()
    torque: tuple[float, ...] = ()
    servo_gain: tuple[float, ...] = ()
    range: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    joints: tuple[str, ...] = ()
    chain: tuple[Link, ...] = ()
    sensors: ArmSensors = field(default_factory=ArmSensors)
    workspace: WorkspaceSettings | None = None

    def filled_from(self, found: Geometry) -> "_Settings":
        """These settings, with the gaps filled from a model."""
        names = found.joints
        if self.joints not in ((), names):
            problem = f"the joints that carry the tool are {', '.join(names)}"
            raise InputError(f"{problem}; leave out `joints`", ("joints",))
        return replace(
            self,
            joints=names,
            chain=found.chain,
            range={**found.range, **self.range},
            speed=self.speed or tuple(found.speed.get(name, _USUAL_SPEED) for name in names),
            torque=self.torque or tuple(found.torque.get(name, _USUAL_TORQUE) for name in names),
        )

    def profile(
        self, name: str, model: str | Assembly, tool: Tool, drives: tuple[Mimic, ...] = ()
    ) -> Profile:
        if self.rate <= 0:
            raise InputError("rate must be above zero", ("rate",))
        return Profile(
            name=name,
            model=model,
            rate=self.rate,
            joints=self._arm_joints(some_mimic=bool(drives)),
            gripper=self.gripper,
            tool=tool,
            chain=self.chain,
            drives=drives,
            sensors=self.sensors,
            stated_workspace=self.workspace,
        )

    def _arm_joints(self, some_mimic: bool) -> tuple[Joint, ...]:
        for name in self.range:
            require_choice("joint", name, self.joints)
        gains = self.servo_gain or tuple(_GAIN_PER_TORQUE * torque for torque in self.torque)
        columns = {"home": self.home, "speed": self.speed, "torque": self.torque}
        columns["servo_gain"] = gains
        for setting, values in columns.items():
            if len(values) not in (1, len(self.joints)):
                problem = f"{setting} has {len(values)} values, but the arm's joints are"
                hint = "; a mimic joint follows its leader, and takes no value" * some_mimic
                raise InputError(f"{problem} {', '.join(self.joints)}{hint}", (setting,))
        return tuple(
            Joint(
                name=name,
                range=self.range.get(name, UNLIMITED),
                **{setting: values[index % len(values)] for setting, values in columns.items()},
            )
            for index, name in enumerate(self.joints)
        )


def robot_names() -> list[str]:
    return sorted(path.stem for path in _PROFILES.glob("*.yaml"))


def locate_robot(robot: str | Path, folder: Path = Path()) -> RobotName:
    """What `robot` stands for, if a path is taken as relative to `folder`."""
    path = file_path(str(robot))
    if not path.suffix and len(path.parts) == 1:
        try:
            return RobotName(choose("robot", str(robot), robot_names()))
        except InputError as error:
            raise InputError(f"{error}, or a profile such as arm.yaml", error.trail) from None
    if path.suffix.lower() in (".xml", ".urdf", ".xacro"):
        raise InputError(f"{path} is a model; name a YAML profile that has `model: {path.name}`")
    return RobotName(str((folder / path).resolve()))


def load_profile(robot: str | Path) -> Profile:
    """The profile of a shipped arm by its name, or the one in a file."""
    located = locate_robot(robot)
    return _shipped(located) if located in robot_names() else _read(Path(located))


def measured_profile(
    name: str,
    geometry: Geometry,
    tool: Tool,
    rate: float,
    workspace: WorkspaceSettings | None = None,
) -> Profile:
    """Of an arm that is known by its geometry alone, and so cannot be simulated."""
    ranges = (geometry.range.get(joint, UNLIMITED) for joint in geometry.joints)
    home = tuple(min(max(low, 0.0), high) for low, high in ranges)
    place = StatedFrame(body=tool.body)
    settings = _Settings(model="", tool=place, home=home, rate=rate, workspace=workspace)
    return settings.filled_from(geometry).profile(name, settings.model, tool, geometry.drives)


@cache
def _shipped(name: str) -> Profile:
    return _read(_PROFILES / f"{name}.yaml")


def _read(path: Path) -> Profile:
    document = Document(path)
    builder = Builder(document)
    settings = builder.call(_Settings, document.root, builder.top_level(PROFILE_VERSION))
    if any(sensor.function for sensor in settings.sensors.others.values()):
        import_from(path.parent)
    with document.blaming(document.root):
        name, model = settings.name or path.stem, settings.model.lower()
        if model not in robot_names():
            files = Assembly(
                model=path.parent / file_path(settings.model),
                arguments=settings.arguments,
                gripper=settings.gripper_model,
            )
            fingers = settings.gripper.joints + settings.gripper.mirrored
            geometry, tool = measure(files, settings.tool, fingers)
            return settings.filled_from(geometry).profile(name, files, tool, geometry.drives)
        if settings.arguments or settings.gripper_model:
            raise InputError(f"the {model} takes no `arguments` and no `gripper_model`")
        if len(settings.chain) != len(settings.joints) + 1:
            raise InputError(f"to change the {model}, edit a copy of {_PROFILES / model}.yaml")
        return settings.profile(name, model, settings.tool.in_body())
