"""The mapping file: a hardware profile's topics and names, and what a recording adds to them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from skill_nodes.errors import InputError
from skill_nodes.robots.hardware import Hardware, Staleness, load_hardware
from skill_nodes.robots.hardware.sections import GripperController
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document

MAPPING_VERSION = 1
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ArmSource:
    """Where the arm's commands come from. What is left out is the hardware profile's.

    Attributes:
        frame: Whose axes a twist is along.
        scale: Multiplies a twist or a list of joint values: one factor, or one for each value.
        timeout: How long a command stays in force, in s.
    """

    mode: Literal["trajectory", "velocity", "position", "twist", "measured"] | None = None
    topic: str | None = None
    joints: tuple[str, ...] | None = None
    frame: Literal["base", "tool"] = "base"
    scale: tuple[float, ...] = (1.0,)
    timeout: float = 0.25

    def __post_init__(self) -> None:
        if self.timeout <= 0:
            raise InputError("timeout must be above zero", ("timeout",))


@dataclass(frozen=True, kw_only=True)
class GripperSource:
    """Where the gripper's commands come from. With `none`, the bag need not hold a gripper."""

    mode: Literal["trajectory", "position", "measured", "none"] | None = None
    topic: str | None = None
    joints: tuple[str, ...] | None = None
    open: float | None = None
    closed: float | None = None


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
    """

    hardware: Hardware
    arm: ArmSource
    gripper: GripperSource
    episodes: Marks

    def __post_init__(self) -> None:
        count = 6 if self.arm.mode == "twist" else len(self.hardware.arm.joints)
        if len(self.arm.scale) not in (1, count):
            problem = f"scale needs 1 value or {count}, not {len(self.arm.scale)}"
            raise InputError(problem, ("arm", "scale"))
        if self.arm.scale != (1.0,) and self.arm.mode in ("trajectory", "measured"):
            problem = f"mode {self.arm.mode} is in rad already; remove `scale`"
            raise InputError(problem, ("arm", "scale"))


def load_mapping(path: Path, robot: str | None, default_robot: str | None = None) -> TopicMapping:
    """The file must agree with `robot`. `default_robot` counts only if nothing else names one."""
    asked = robot

    def mapping(
        robot: str | None = None,
        hardware: str | None = None,
        base_frame: str | None = None,
        joint_states: tuple[str, ...] | None = None,
        objects: Mapping[str, str] | None = None,
        stale_after: Staleness | None = None,
        arm: ArmSource | None = None,
        gripper: GripperSource | None = None,
        episodes: Marks | None = None,
    ) -> TopicMapping:
        if robot and asked and robot.lower() != asked.lower():
            raise InputError(f"this is for a {robot}, not a {asked}; leave out --robot", ("robot",))
        if hardware:
            cell = load_hardware(robot or asked, path.parent / Path(hardware).expanduser())
        else:
            cell = load_hardware(robot or asked or default_robot)
        arm, gripper = arm or ArmSource(), gripper or GripperSource()
        gripper = replace(gripper, mode=gripper.mode or _usual_mode(cell.gripper))
        cell = _with(
            replace(cell, gripper=_recorded_gripper(cell.gripper, gripper), judge=None),
            base_frame=base_frame,
            joint_states=joint_states,
            objects=objects,
            stale_after=stale_after,
            arm=_with(cell.arm, topic=arm.topic, joints=arm.joints),
        )
        if on_tf := cell.objects.keys() - cell.pose_topics.keys():
            problem = f"the {min(on_tf)} is a TF frame, and poses are imported from topics alone"
            raise InputError(f"{problem}; give `objects` a PoseStamped topic for each")
        return TopicMapping(
            hardware=cell,
            arm=replace(arm, mode=arm.mode or cell.arm.mode),
            gripper=gripper,
            episodes=episodes or Marks(),
        )

    document = Document(path)
    builder = Builder(document)
    return builder.call(mapping, document.root, builder.top_level(MAPPING_VERSION))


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
    return _with(gripper, **{**vars(source), "mode": None})


def _with(settings: T, **changes: Any) -> T:
    given = {name: value for name, value in changes.items() if value is not None}
    return replace(settings, **given)  # type: ignore[type-var]
