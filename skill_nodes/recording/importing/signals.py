"""What a recording holds, wherever it was read from. All times are in s, on one clock."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import Series
from skill_nodes.recording.importing.trajectories import CommandedTrajectory
from skill_nodes.robots.hardware.frames import FrameTree


class Transform(NamedTuple):
    """A frame's poses in its `parent`: x, y, z and a quaternion w, x, y, z.

    Attributes:
        static: Each pose holds until the next, however long that takes.
    """

    parent: str
    poses: Series
    static: bool = False


@dataclass(kw_only=True)
class Signals:
    """The values as they were recorded: in any unit, with NaN and glitches left in.

    Attributes:
        joints: The position and velocity of each joint, by name. An unknown velocity is NaN.
        objects: The frame of each object, which `transforms` joins to the base frame.
        transforms: By child frame.
        arm: Twists or lists of joint values, before the mapping's `scale` and `order`.
        trajectories: The arm's commands in `mode: trajectory`.
        gripper: Its commands: one value, or one for each finger.
        sensors: The readings of the declared sensors, by name, each in its declared type.
        wrench_frame: That of `tool_wrench` among them. `static_frames` may join it to the tool.
        active, success: The marks of episodes, as 0 or 1.
        holes: When the recording itself stopped. An episode may have ended there unseen.
        warnings: What the source left out or put right.
    """

    joints: dict[str, Series]
    objects: dict[str, str] = field(default_factory=dict)
    transforms: dict[str, Transform] = field(default_factory=dict)
    arm: Series | None = None
    trajectories: list[CommandedTrajectory] = field(default_factory=list)
    gripper: Series | None = None
    sensors: dict[str, Series] = field(default_factory=dict)
    wrench_frame: str = ""
    static_frames: FrameTree = field(default_factory=FrameTree)
    active: Series | None = None
    success: Series | None = None
    holes: Array = field(default_factory=lambda: np.empty(0))
    warnings: list[str] = field(default_factory=list)
