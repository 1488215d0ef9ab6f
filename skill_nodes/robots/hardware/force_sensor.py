"""A real force sensor: where it sits, what it weighs, and its zero."""

import math
from collections.abc import Sequence
from operator import add, mul

from skill_nodes.options.poses import IDENTITY, Pose, compose, inverse, invert, rotate
from skill_nodes.robots.hardware.frames import FrameError, FrameTree
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.sensor_sections import Mount, WrenchSource
from skill_nodes.robots.hardware.stuck_wrench import StuckWatch
from skill_nodes.robots.parts import Tool
from skill_nodes.robots.wrench import (
    NO_WRENCH,
    Payload,
    ToolWrench,
    Wrench,
    blend,
    minus,
    transformed,
)

_AVERAGING = 0.1
"""For how long an offset is measured, in s."""
_STEADY = 0.2
"""Two such means in a row must agree within this share of `max_offset`."""
_UNSTEADY = "it has yet to read steadily, so that its offset can be measured"


class ForceSensor:
    """Feeds `wrench` with a driver's messages, live or recorded.

    Its offset is measured once, from the first steady readings that are small enough to be one.
    So no more than `max_offset` of a load that is there at the start can escape a force limit.

    Attributes:
        payload: What it weighs besides the load.
        mount: Of the profile's `mount`, or else of the tool's body, in the tool's frame.
        unready: Why `wrench` means nothing yet.
        gravity: Along the tool's axes at the latest reading, in m/s².
    """

    def __init__(self, hardware: Hardware, source: WrenchSource) -> None:
        tool = hardware.profile.tool
        self._source, self._body, self._base = source, tool.body, hardware.base_frame
        self._to_tool = invert(_pose(tool))
        self.mount = compose(self._to_tool, _pose(source.mount or Mount()))
        x, y, z, *_ = compose(self._to_tool, (*(source.center_of_mass or (0, 0, 0)), *IDENTITY[3:]))
        self.payload = Payload(source.mass or 0.0, (x, y, z))
        self.wrench = ToolWrench(source, self.payload)
        self.unready: str | None = _UNSTEADY
        self.gravity = source.gravity
        self._scale = source.scale * (6 // len(source.scale))
        self._watch = StuckWatch(source.max_offset)
        self._time = -math.inf
        self._recent: Wrench | None = None
        self._mean, self._steady = NO_WRENCH, False
        self._count, self._span = 0, 0.0

    def needs_tf(self, frame: str) -> bool:
        known = self._body.lstrip("/"), self._base.lstrip("/")
        return not (self._source.mount or frame.lstrip("/") in known)

    def locate(self, frame: str, tool_pose: Pose, frames: FrameTree, now: float) -> Pose:
        """The pose of a message's `frame` in the tool's.

        Raises:
            FrameError: Neither the profile nor TF tells.
        """
        if self._source.mount:
            return self.mount
        # The way to the tool's body is static as a rule, and so needs no joint's angle.
        anchors = {self._body: self._to_tool, self._base: invert(tool_pose)}
        problem = f"nothing relates its frame {frame!r} to {self._body!r} or {self._base!r}"
        for anchor, pose in anchors.items():
            try:
                time = min(frames.known_until(frame, anchor), now)
            except FrameError:
                continue
            if now - time <= self._source.stale_after:
                return compose(pose, frames.lookup(frame, anchor, time))
            problem = f"TF from its frame {frame!r} to {anchor!r} is stale"
        raise FrameError(f"{problem}; publish that transform on TF, or give the sensor's `mount`")

    def doubt(self, values: Sequence[float], time: float) -> str | None:
        """Why a live reading at `time`, in s, shows the sensor to be frozen or saturated."""
        scaled = tuple(map(mul, values, self._scale))
        return self._watch.complaint(scaled, time, at_rest=self.unready is not None)

    def take(self, values: Sequence[float], time: float, place: Pose, tool_pose: Pose) -> None:
        """A reading at `time` in s, in the frame that `locate` has found at `place`."""
        x, y, z, *turn = place
        measured = transformed(list(map(mul, values, self._scale)), (x, y, z), turn)
        elapsed, self._time = max(time - self._time, 0.0), time
        self.gravity = rotate(inverse(tool_pose[3:]), self._source.gravity)
        self.wrench.update(measured, self.gravity, elapsed)
        self._count += 1
        self._mean = blend(self._mean, self.wrench.unfiltered, 1 / self._count)
        self._span += elapsed if self._count > 1 else 0.0
        if self._span >= _AVERAGING:
            before, self._recent, self._count, self._span = self._recent, self._mean, 0, 0.0
            self._steady = before is not None and self._within(minus(self._mean, before), _STEADY)
            if self.unready:
                self._zero(self._mean, measured)

    def restart(self) -> None:
        """Begin an episode. What could be the offset's drift is tared, and anything more shows."""
        drift = self._recent if self._steady and self._recent else NO_WRENCH
        is_small = self._within(tuple(map(add, self.wrench.offset, drift)))
        self.wrench.restart(drift if is_small else NO_WRENCH)

    def _zero(self, rest: Wrench, measured: Wrench) -> None:
        if not self._within(rest):
            force, torque = self._source.max_offset
            self.unready = (
                f"it reads {math.hypot(*rest[:3]):.3g} N and {math.hypot(*rest[3:]):.2g} N m "
                f"beyond the tool's weight, over its `max_offset` of {force:g} N and {torque:g} "
                "N m; free the tool, zero the sensor in its driver, or correct `mass`, "
                "`center_of_mass` and the unit and sign in `scale`"
            )
        elif not self._steady:
            self.unready = _UNSTEADY
        else:
            self.wrench.offset, self._recent, self.unready = rest, NO_WRENCH, None
            self.wrench.update(measured, self.gravity)

    def _within(self, wrench: Wrench, share: float = 1.0) -> bool:
        """Of `max_offset`."""
        force, torque = (share * most for most in self._source.max_offset)
        return math.hypot(*wrench[:3]) <= force and math.hypot(*wrench[3:]) <= torque


def _pose(frame: Tool | Mount) -> Pose:
    length = math.hypot(*frame.rotation)
    return *frame.position, *(part / length for part in frame.rotation)
