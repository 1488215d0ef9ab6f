"""The sections of a hardware profile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from skill_nodes.errors import InputError
from skill_nodes.options.conditions import Condition
from skill_nodes.robots.parts import Tool
from skill_nodes.robots.reach import WorkspaceSettings

DRIVER_TIMEOUTS = (0.05, 0.5)
"""In s. A shorter one would lapse between ticks; a longer one leaves the arm to itself too long."""
COMMAND_TYPES = {
    "trajectory": "trajectory_msgs/msg/JointTrajectory",
    "velocity": "std_msgs/msg/Float64MultiArray",
    "position": "std_msgs/msg/Float64MultiArray",
    "gripper_command": "control_msgs/action/GripperCommand",
    "parallel_gripper_command": "control_msgs/action/ParallelGripperCommand",
}
"""The message or the action that each `mode` sends."""


@dataclass(frozen=True, kw_only=True)
class DescribedRobot:
    """An arm whose model is the URDF that its driver publishes.

    Attributes:
        name: Stored in bags and models, which fit only an arm of that name.
        tool: The grasp point, in one of the URDF's links.
        description: The latched topic of the URDF.
        rate: Control ticks per second.
        workspace: As in an arm's profile. Without it, `fitted` skills are refused.
    """

    name: str
    tool: Tool
    description: str = "robot_description"
    rate: float = 50.0
    workspace: WorkspaceSettings | None = None


@dataclass(frozen=True, kw_only=True)
class ArmController:
    """The controller that moves the arm.

    Attributes:
        mode: `trajectory` sends JointTrajectory; `velocity` sends Float64MultiArray in rad/s.
        joints: The driver's names, from the base to the wrist.
        timeout: How long the driver obeys a velocity that is not renewed, in s.
    """

    mode: Literal["trajectory", "velocity"] = "trajectory"
    topic: str
    joints: tuple[str, ...]
    timeout: float | None = None

    def __post_init__(self) -> None:
        shortest, longest = DRIVER_TIMEOUTS
        if self.timeout is None:
            return
        if self.mode != "velocity":
            raise InputError("`timeout` is for `mode: velocity`; remove it", ("timeout",))
        if not shortest <= self.timeout <= longest:
            problem = f"the driver's timeout must be from {shortest:g} to {longest:g} s"
            raise InputError(f"{problem}; set it so in the driver too", ("timeout",))


@dataclass(frozen=True, kw_only=True)
class GripperController:
    """The controller that moves the fingers.

    Attributes:
        mode: `trajectory` sends JointTrajectory and `position` Float64MultiArray, both on `topic`.
            The other two send goals of GripperCommand and ParallelGripperCommand to `action`.
        joints: The driver's names. All get the same position.
        open: The position of each joint when open, in the driver's units.
        closed: The same when closed on nothing.
        effort: The goals' highest effort, in the driver's units.
    """

    mode: Literal["trajectory", "position", "gripper_command", "parallel_gripper_command"] = (
        "trajectory"
    )
    topic: str = ""
    action: str = ""
    joints: tuple[str, ...]
    open: float
    closed: float
    effort: float | None = None

    def __post_init__(self) -> None:
        if not self.joints:
            raise InputError("name at least one joint of the gripper", ("joints",))
        if self.open == self.closed:
            raise InputError("`open` and `closed` must differ", ("closed",))
        needed, *unused = ("action", "topic") if self.takes_goals else ("topic", "action", "effort")
        for name in unused:
            if getattr(self, name):
                problem = f"`mode: {self.mode}` has no use for `{name}`"
                raise InputError(f"{problem}; remove it, or correct `mode`", (name,))
        if not getattr(self, needed):
            raise InputError(f"`mode: {self.mode}` needs the controller's `{needed}`")
        # A goal cannot leave the effort out, and drivers disagree on what zero means.
        if self.mode == "gripper_command" and self.effort is None:
            raise InputError("`mode: gripper_command` needs the `effort` to grip with, such as 20")
        if self.effort is not None:
            _require_positive(effort=self.effort)

    @property
    def takes_goals(self) -> bool:
        return self.mode.endswith("gripper_command")

    @property
    def address(self) -> str:
        """The name of the topic or the action."""
        return self.topic or self.action

    def position(self, closure: float) -> float:
        """The driver's position for a closure from 0 (open) to 1 (closed)."""
        return self.open + closure * (self.closed - self.open)

    def closure(self, position: float) -> float:
        return (position - self.open) / (self.closed - self.open)


@dataclass(frozen=True, kw_only=True)
class AdmittanceController:
    """ros2_control's admittance_controller, chained behind the arm's trajectory controller.

    Attributes:
        name: Of its node.
        frame: Whose axes its `control.frame.id` has.
    """

    name: str = "admittance_controller"
    frame: Literal["base", "tool"]


@dataclass(frozen=True, kw_only=True)
class TfFrame:
    """An object whose pose is that of a TF frame."""

    frame: str


@dataclass(frozen=True, kw_only=True)
class WorkspaceBox:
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
        following_error: How far a joint may stray from its setpoint, in rad.
    """

    acceleration: tuple[float, ...]
    workspace: WorkspaceBox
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
    """How old each kind of reading may be before the arm is stopped, in s."""

    arm: float = 0.1
    gripper: float = 0.25
    objects: float = 0.25

    def __post_init__(self) -> None:
        _require_positive(**vars(self))


@dataclass(frozen=True, kw_only=True)
class Judge:
    """What says, after each episode, whether the task is achieved.

    Attributes:
        condition: A test on the last observation.
        service: A std_srvs/Trigger service, whose `success` is the verdict.
    """

    condition: Condition | None = None
    service: str = ""

    def __post_init__(self) -> None:
        if bool(self.condition) == bool(self.service):
            raise InputError("a judge is either a `condition` or a `service`; give one")


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise InputError(f"{name} must be above zero", (name,))
