"""The readings of a running arm: aged by their stamps, unwrapped, and put into the base frame."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.poses import Pose, compose
from skill_nodes.options.requests import JOINT_EFFORTS, TOOL_WRENCH
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.camera_feed import CameraFeed, CameraFrame
from skill_nodes.robots.hardware.clocks import DriverClock, Envelope
from skill_nodes.robots.hardware.force_sensor import ForceSensor
from skill_nodes.robots.hardware.frames import FrameError, FrameTree
from skill_nodes.robots.hardware.joint_tracker import JointTracker
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.sections import TfFrame
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.sensors import Sensors, unit_pose

_WAITING_POSES = 30
"""How many of an object's poses may wait for the transforms of their time."""
WAITING_WRENCHES = 100
"""How many wrenches may wait for the next tick."""
_NEARLY_STALE = 0.85


class ControllerState(NamedTuple):
    """What a trajectory controller says of itself. Joints are in the profile's order.

    Attributes:
        position, velocity: Its setpoint, in rad and rad/s.
        scaling: How fast it plays trajectories; 1 is as written.
        heard: In monotonic s.
    """

    position: Array
    velocity: Array
    scaling: float
    heard: float


class _Sighting(NamedTuple):
    frame: str
    values: tuple[float, ...]
    stamp: float
    measured: float


class LiveSensors(Sensors):
    """A reading's age counts from when it was measured, however long it then took to arrive.

    Attributes:
        controller: None for a driver whose controller reports nothing.
        needs_tf: Whether an object or the wrench has come in a frame that only TF knows.
        force_sensor, wrench: None unless the profile has `tool_wrench`.
    """

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.clock = DriverClock()
        self.controller: ControllerState | None = None
        self.needs_tf = len(hardware.pose_topics) < len(hardware.objects)
        profile = hardware.profile
        trackers = map(
            JointTracker,
            profile.joints,
            hardware.joint_ranges(),
            profile.slides,
        )
        self._trackers = dict(zip(hardware.arm.joints, trackers, strict=True))
        self._turning = np.logical_not(profile.slides)
        self._reported = dict.fromkeys(hardware.arm.joints, 0.0)
        self._frames = FrameTree()
        self._waiting = {name: deque[_Sighting](maxlen=_WAITING_POSES) for name in self.objects}
        source = hardware.sensors.tool_wrench
        self.force_sensor = ForceSensor(hardware, source) if source else None
        self.wrench = self.force_sensor.wrench if self.force_sensor else None
        self._wrenches = deque[_Sighting](maxlen=WAITING_WRENCHES)
        self._efforts = dict.fromkeys(hardware.arm.joints, (0.0, -math.inf))
        types = hardware.sensors.types(profile).items()
        self._arrays = {name: np.zeros(kind.shape, kind.dtype) for name, kind in types}
        cameras = hardware.sensors.cameras.items()
        self.cameras = {name: CameraFeed(sensor, profile.rate) for name, sensor in cameras}

    def receive_joints(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        envelope: Envelope,
        efforts: Sequence[float] = (),
    ) -> None:
        """Take a JointState."""
        unwrapped = list(positions)
        for index, (name, position) in enumerate(zip(names, positions, strict=False)):
            if (tracker := self._trackers.get(name)) and math.isfinite(position):
                tracker.hear(position, envelope)
                self._reported[name], unwrapped[index] = position, tracker.position
        if self._hardware.arm.joints[0] in names:
            self.clock.hear_joints(envelope)
        lateness = self.clock.lateness(envelope)
        for name in self.joints.keys() & names:
            self.joints[name].lateness = lateness
        self.hear_joints(names, unwrapped, velocities, envelope.stamp, envelope.departed - lateness)
        if (source := self._hardware.sensors.joint_efforts) and self._efforts.keys() & names:
            self._hear_efforts(names, efforts, source.scale, envelope.departed - lateness)

    def receive_reading(self, name: str, values: NDArray[Any], envelope: Envelope) -> None:
        """Take a sound reading of a sensor on a topic."""
        self.declared[name].lateness = lateness = self.clock.lateness(envelope)
        if self.hear_sensor(name, (), envelope.stamp, envelope.departed - lateness):
            self._arrays[name] = values

    def receive_frame(
        self, name: str, unpack: Callable[[], NDArray[Any]], envelope: Envelope
    ) -> None:
        """Take a camera's message. It counts once it has been unpacked, and found sound."""
        self.declared[name].lateness = lateness = self.clock.lateness(envelope)
        frame = CameraFrame(unpack, envelope.stamp, envelope.departed - lateness)
        urgent = self._needs_frame(name, envelope.departed)
        self.cameras[name].receive(frame, envelope.sequence, urgent)

    def next_frames(self) -> dict[str, NDArray[Any]]:
        """Each camera's picture for the next tick. One that has no new frame repeats its array."""
        for name, feed in self.cameras.items():
            if feed.waiting:
                self._look(name, feed.take())
        return {name: self._arrays[name] for name in self.cameras}

    def receive_wrench(self, frame: str, values: Sequence[float], envelope: Envelope) -> None:
        """Take a WrenchStamped. It counts from the next `process`."""
        assert self.force_sensor
        self.declared[TOOL_WRENCH].lateness = lateness = self.clock.lateness(envelope)
        self.needs_tf |= self.force_sensor.needs_tf(frame)
        measured = envelope.departed - lateness
        self._wrenches.append(_Sighting(frame, tuple(values), envelope.stamp, measured))

    def hear_sensor(self, name: str, values: tuple[float, ...], stamp: float, heard: float) -> bool:
        """Whether this reading of a declared sensor is usable."""
        self.declared[name].take(values, stamp, heard)
        return self.declared[name].complaint is None

    def read(self, name: str, now: float) -> tuple[NDArray[Any], float]:
        """The newest reading of a declared sensor, and its age in s."""
        is_wrench = name == TOOL_WRENCH
        values = np.array(self.wrench.value) if is_wrench and self.wrench else self._arrays[name]
        return values, now - self.declared[name].heard

    def receive_controller(
        self, position: Array, velocity: Array, scaling: float, envelope: Envelope
    ) -> None:
        self.clock.hear_controller(envelope)
        self.controller = ControllerState(position, velocity, scaling, envelope.departed)

    def receive_pose(self, name: str, frame: str, pose: Pose, envelope: Envelope) -> None:
        """Take a PoseStamped. It counts once `process` finds the transform of its time."""
        self.objects[name].lateness = lateness = self.clock.lateness(envelope)
        self.needs_tf |= frame.lstrip("/") != self._hardware.base_frame.lstrip("/")
        sighting = _Sighting(frame, pose, envelope.stamp, envelope.departed - lateness)
        self._waiting[name].append(sighting)

    def receive_transform(
        self, parent: str, child: str, pose: Pose, envelope: Envelope | None
    ) -> None:
        """Take one transform of a TFMessage. A static one has no `envelope`."""
        if (unit := unit_pose(pose)) is None or not math.isfinite(sum(unit)):
            return
        if envelope is None:
            self._frames.add(parent, child, unit)
        else:
            measured = envelope.departed - self.clock.lateness(envelope)
            self._frames.add(parent, child, unit, measured)

    def process(self, now: float) -> None:
        """Bring the poses, the wrench and failing cameras up to date at `now`, in monotonic s."""
        for name, feed in self.cameras.items():
            if feed.waiting and self._needs_frame(name, now):
                self._look(name, feed.take(newest=True))
        if self.force_sensor and self._wrenches:
            self._feel(self.force_sensor, now)
        for name, source in self._hardware.objects.items():
            try:
                if isinstance(source, TfFrame):
                    self._locate_frame(name, source.frame, now)
                else:
                    self._locate_sighting(name)
            except FrameError as error:
                self.objects[name].complaint = str(error)

    @property
    def speed_scaling(self) -> float:
        """The controller's, or 1 where it does not say."""
        return self.controller.scaling if self.controller else 1.0

    def setpoint(self) -> tuple[Array, Array]:
        """Where the controller holds the arm, and the whole turns from there to the readings.

        Where it does not say, that is where the arm is reported, wrapped or not.
        """
        held = self.controller.position if self.controller else np.array([*self._reported.values()])
        return held, self._turning * math.tau * np.round((self.arm()[0] - held) / math.tau)

    def setpoint_gaps(self) -> Array:
        """How far each joint is from that setpoint, in rad."""
        held, turns = self.setpoint()
        return np.asarray(np.abs(self.arm()[0] - held - turns))

    def contradiction(self, now: float) -> str | None:
        """Why the arm's joint states cannot all be true."""
        for name, tracker in self._trackers.items():
            if now < tracker.contradicted_until:
                return (
                    f"joint {name} has two sources, or jumps; is a stand-in, a second driver or a "
                    "joint_state_publisher running beside the driver?"
                )
        return None

    def arm_problem(self, now: float) -> str | None:
        """Why it is not known where the arm is, or whether its controller works."""
        silences = (self.joints[name].problem(now) for name in self._trackers)
        if problem := self.contradiction(now) or next(filter(None, silences), None):
            return problem
        limit = self._hardware.stale_after.arm
        if self.controller and now - self.controller.heard > limit:
            return (
                f"the state of the controller on {self._hardware.arm.topic} is stale: silent for "
                f"over {limit:g} s; is it active, and its driver running?"
            )
        return None

    def problem(self, now: float) -> str | None:
        problem = self.arm_problem(now) or super().problem(now)
        if not problem and self.force_sensor and (unready := self.force_sensor.unready):
            return f"{self.declared[TOOL_WRENCH].source} is unusable: {unready}"
        return problem

    def _needs_frame(self, name: str, now: float) -> bool:
        reading = self.declared[name]
        return bool(reading.complaint) or now - reading.heard > _NEARLY_STALE * reading.stale_after

    def _look(self, name: str, frame: CameraFrame) -> None:
        known = all(self.joints[joint].heard > -math.inf for joint in self._trackers)
        try:
            pixels = self.cameras[name].unpack(frame, self.arm()[0] if known else None)
        except InputError as error:
            self.declared[name].complaint = str(error)
            return
        if self.hear_sensor(name, (), frame.stamp, frame.captured):
            self._arrays[name] = pixels

    def _hear_efforts(
        self, names: Sequence[str], efforts: Sequence[float], scale: Sequence[float], heard: float
    ) -> None:
        if len(efforts) != len(names):
            self.declared[JOINT_EFFORTS].complaint = "the joint states have no `effort`"
            return
        for name, effort in zip(names, efforts, strict=True):
            if name in self._efforts:
                self._efforts[name] = effort, heard
        values, times = zip(*self._efforts.values(), strict=True)
        if self.hear_sensor(JOINT_EFFORTS, values, 0.0, min(times)):
            self._arrays[JOINT_EFFORTS] = np.multiply(values, scale)

    def _feel(self, sensor: ForceSensor, now: float) -> None:
        """Every message goes through the filter, with the tool turned as it is now."""
        wrenches = list(self._wrenches)
        self._wrenches.clear()
        if any(self.joints[name].problem(now) for name in self._trackers):
            return  # The tool's weight is unknown.
        pose = tool_pose(self._hardware.profile, self.arm()[0].tolist())
        places: dict[str, Pose] = {}
        for frame, values, stamp, measured in wrenches:
            try:
                places[frame] = places.get(frame) or sensor.locate(frame, pose, self._frames, now)
            except FrameError as error:
                self.declared[TOOL_WRENCH].complaint = str(error)
                return
            if doubt := sensor.doubt(values, measured):
                self.declared[TOOL_WRENCH].complaint = doubt
            elif self.hear_sensor(TOOL_WRENCH, values, stamp, measured):
                sensor.take(values, stamp or measured, places[frame], pose)

    def _locate_frame(self, name: str, frame: str, now: float) -> None:
        base = self._hardware.base_frame
        time = min(self._frames.known_until(frame, base), now)
        if time > self.objects[name].heard:
            self.objects[name].lateness = now - time
            self.hear_pose(name, base, self._frames.lookup(frame, base, time), 0.0, time)

    def _locate_sighting(self, name: str) -> None:
        """Each is transformed as of its own time, since a camera may ride on the arm."""
        base, waiting = self._hardware.base_frame, self._waiting[name]
        while waiting:
            frame, pose, stamp, measured = sighting = waiting.popleft()
            if self._frames.known_until(frame, base) < measured:
                waiting.appendleft(sighting)
                raise FrameError(f"TF from its frame {frame!r} to {base!r} is older than the pose")
            located = compose(self._frames.lookup(frame, base, measured), pose)
            self.hear_pose(name, base, located, stamp, measured)
