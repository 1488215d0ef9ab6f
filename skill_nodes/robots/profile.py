"""An arm's joints, limits, gripper and tool frame."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from skill_nodes.errors import choose
from skill_nodes.options.poses import POSE_SIZE
from skill_nodes.options.spec import ActionSpec, WorldSpec
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document

PROFILE_VERSION = 1
DEFAULT_ROBOT = "sawyer"
_PROFILES = Path(__file__).with_name("profiles")
# Stands in for the limits of a joint that turns freely; JSON has no infinity.
_UNLIMITED = (-1e6, 1e6)


@dataclass(frozen=True, kw_only=True)
class Link:
    """One frame, as seen from the one before it.

    Attributes:
        position: In m.
        rotation: A quaternion w, x, y, z of any length.
    """

    position: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (1, 0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Joint:
    """A revolute joint of the arm.

    Attributes:
        range: In rad.
        speed: The highest speed, in rad/s.
        torque: The highest torque, in N m.
        home: Where simulated episodes start, in rad.
        servo_gain: Of the simulated velocity servo, in N m s/rad.
    """

    name: str
    range: tuple[float, float] = _UNLIMITED
    speed: float
    torque: float
    home: float
    servo_gain: float


@dataclass(frozen=True, kw_only=True)
class Gripper:
    """Fingers that all follow one command, from 0 (open) to 1 (closed).

    Attributes:
        open: The position of each of `joints` when open, in m or rad.
        closed: The same when closed on nothing.
        stiffness: Of the simulated position servo, in N/m or N m/rad.
        effort: The highest force or torque of each joint, in N or N m.
    """

    joints: tuple[str, ...]
    open: float
    closed: float
    stiffness: float
    effort: float


@dataclass(frozen=True, kw_only=True)
class Tool:
    """The grasp point, in the frame of `body`. Its z points forward; the fingers close along y.

    Attributes:
        position: In m.
        rotation: A quaternion w, x, y, z.
    """

    body: str
    position: tuple[float, float, float]
    rotation: tuple[float, float, float, float] = (1, 0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Everything that differs between arms.

    Attributes:
        model: Which MuJoCo model to simulate.
        rate: Control ticks per second.
        chain: From the base to each joint at zero, and last to the tool's body. A joint turns
            about the z axis of its frame.
    """

    name: str
    model: str
    rate: float
    joints: tuple[Joint, ...]
    gripper: Gripper
    tool: Tool
    chain: tuple[Link, ...]

    def world_spec(self, objects: tuple[str, ...]) -> WorldSpec:
        """The spec of this arm among `objects` whose poses are known, simulated or real."""
        speeds = tuple(joint.speed for joint in self.joints)
        names = tuple(joint.name for joint in self.joints)
        return WorldSpec(
            robot=self.name,
            rate=self.rate,
            observations={
                "joint_positions": len(names),
                "joint_velocities": len(names),
                "gripper_position": 1,
                "tool_pose": POSE_SIZE,
                **{f"{name}_pose": POSE_SIZE for name in objects},
                "tool_jacobian": 6 * len(names),
            },
            groups={
                "arm": ActionSpec(names, tuple(-speed for speed in speeds), speeds),
                "gripper": ActionSpec(("gripper",), (0.0,), (1.0,)),
            },
            joint_limits=tuple(joint.range for joint in self.joints),
        )


def robot_names() -> list[str]:
    return sorted(path.stem for path in _PROFILES.glob("*.yaml"))


@cache
def load_profile(robot: str) -> Profile:
    document = Document(_PROFILES / f"{choose('robot', robot, robot_names())}.yaml")
    builder = Builder(document)
    return builder.call(Profile, document.root, builder.top_level(PROFILE_VERSION))
