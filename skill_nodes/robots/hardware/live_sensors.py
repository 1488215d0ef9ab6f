"""The readings of a running arm: aged by their stamps, unwrapped, and put into the base frame."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.options.poses import Pose, compose
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.clocks import DriverClock, Envelope
from skill_nodes.robots.hardware.frames import FrameError, FrameTree
from skill_nodes.robots.hardware.joint_tracker import JointTracker
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.sections import TfFrame
from skill_nodes.robots.sensors import Sensors, unit_pose

_WAITING_POSES = 30
"""How many of an object's poses may wait for the transforms of their time."""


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
    pose: Pose
    stamp: float
    measured: float


class LiveSensors(Sensors):
    """A reading's age counts from when it was measured, however long it then took to arrive.

    Attributes:
        controller: None for a driver whose controller reports nothing.
        needs_tf: Whether any object has been anywhere but in the base frame.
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

    def receive_joints(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        envelope: Envelope,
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

    def receive_controller(
        self, position: Array, velocity: Array, scaling: float, envelope: Envelope
    ) -> None:
        self.clock.hear_controller(envelope)
        self.controller = ControllerState(position, velocity, scaling, envelope.departed)

    def receive_pose(self, name: str, frame: str, pose: Pose, envelope: Envelope) -> None:
        """Take a PoseStamped. It counts once `locate_objects` finds the transform of its time."""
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

    def locate_objects(self, now: float) -> None:
        """Bring the objects' readings up to date at `now`, in monotonic s."""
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
        return self.arm_problem(now) or super().problem(now)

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
