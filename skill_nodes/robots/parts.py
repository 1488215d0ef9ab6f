"""The parts of an arm's profile."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.options.poses import Pose

# Stands in for the limits of a joint that turns freely; JSON has no infinity.
UNLIMITED = (-1e6, 1e6)
GRIPPER_PREFIX = "gripper/"
"""Before each name of a gripper that has a file of its own, so that none is also the arm's."""


class Mimic(NamedTuple):
    """A joint stands at `multiplier` times the position of the joint `leader`, plus `offset`."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Link:
    """One frame, as seen from the one before it.

    Attributes:
        position: In m.
        rotation: A quaternion w, x, y, z of any length.
        slides: The joint in this frame moves along z, and does not turn about it.
    """

    position: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (1, 0, 0, 0)
    slides: bool = False


class Geometry(NamedTuple):
    """What a model says of the joints that lead to its tool. Limits are by name, where stated.

    Attributes:
        joints: Those that are driven.
        drives: If some joints mimic others: for each joint of `chain`, the driven one that it is
            or follows.
    """

    joints: tuple[str, ...]
    chain: tuple[Link, ...]
    range: dict[str, tuple[float, float]]
    speed: dict[str, float]
    torque: dict[str, float]
    other_joints: tuple[str, ...]
    drives: tuple[Mimic, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Joint:
    """A joint of the arm. For one that slides, read m for rad and N for N m.

    Attributes:
        range: In rad.
        speed: The highest speed, in rad/s.
        torque: The highest torque, in N m.
        home: Where simulated episodes start, in rad.
        servo_gain: Of the simulated velocity servo, in N m s/rad.
    """

    name: str
    range: tuple[float, float]
    speed: float
    torque: float
    home: float
    servo_gain: float

    def __post_init__(self) -> None:
        for setting in ("speed", "torque", "servo_gain"):
            if getattr(self, setting) <= 0:
                raise InputError(f"the {setting} of {self.name} must be above zero", (setting,))
        low, high = self.range
        if not low <= self.home <= high:
            problem = f"{self.name} cannot start at {self.home:g}"
            raise InputError(f"{problem}; its range is {low:g} to {high:g} rad", ("home",))


@dataclass(frozen=True, kw_only=True)
class Gripper:
    """Fingers that all follow one command, from 0 (open) to 1 (closed).

    Attributes:
        joints: Those that are driven. Others may follow through the model's own couplings.
        open: The position of each of `joints` when open, in m or rad.
        closed: The same when closed on nothing.
        mirrored: Joints that the model leaves loose, and that move opposite to `joints`.
        effort: The highest force or torque of each joint, in N or N m.
        stiffness: Of the simulated position servo, in N/m or N m/rad.
    """

    joints: tuple[str, ...]
    open: float
    closed: float
    mirrored: tuple[str, ...] = ()
    effort: float | None = None
    stiffness: float | None = None

    def __post_init__(self) -> None:
        if self.open == self.closed:
            raise InputError("`open` and `closed` must differ", ("closed",))
        if self.mirrored and not self.joints:
            raise InputError("name at least one joint of the gripper", ("joints",))
        for setting, value in (("effort", self.effort), ("stiffness", self.stiffness)):
            if value is not None and value <= 0:
                raise InputError(f"{setting} must be above zero", (setting,))


NO_GRIPPER = Gripper(joints=(), open=0, closed=1)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """The grasp point, in the frame of `body`. Its z points forward; the fingers close along y.

    Attributes:
        position: In m.
        rotation: A quaternion w, x, y, z.
    """

    body: str
    position: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (1, 0, 0, 0)

    def __post_init__(self) -> None:
        if not any(self.rotation):
            raise InputError("a rotation is a quaternion such as [1, 0, 0, 0]", ("rotation",))

    @classmethod
    def at(cls, body: str, pose: Pose) -> "Tool":
        x, y, z, qw, qx, qy, qz = pose
        return cls(body=body, position=(x, y, z), rotation=(qw, qx, qy, qz))

    @property
    def pose(self) -> Pose:
        length = math.hypot(*self.rotation)
        return *self.position, *(part / length for part in self.rotation)


@dataclass(frozen=True, kw_only=True)
class StatedFrame(Tool):
    """A frame as a profile gives it: in a body or link, or else in an MJCF's site."""

    body: str = ""
    site: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.body) == bool(self.site):
            raise InputError("name either a `body` or a `site`")

    def in_body(self) -> Tool:
        """For a model that has no sites."""
        if self.site:
            raise InputError(f"only an MJCF file has sites; write `body: {self.site}`", ("site",))
        return Tool(body=self.body, position=self.position, rotation=self.rotation)


@dataclass(frozen=True, kw_only=True)
class GripperModel:
    """A gripper that has a file of its own.

    Attributes:
        arguments: For a xacro file.
        at: Where on the arm the origin of that file lies.
    """

    model: Path
    arguments: Mapping[str, str] = field(default_factory=dict, hash=False)
    at: StatedFrame


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """The files of an arm of the user's. Each is MJCF, URDF or xacro, which takes `arguments`."""

    model: Path
    arguments: Mapping[str, str] = field(default_factory=dict, hash=False)
    gripper: GripperModel | None = None
