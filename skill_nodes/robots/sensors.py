"""The newest readings of a real arm and its objects, and whether they can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skill_nodes.options.poses import IDENTITY, Pose
from skill_nodes.options.spec import Array, Observation
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.kinematics import tool_pose

QUATERNION_TOLERANCE = 0.1
_FURTHEST_OBJECT = 10.0
"""From the base, in m. A pose beyond it is most likely in mm."""
_NEVER_SEEN = 1e6
"""The age of an intermittent object that has not been seen, in s. A stamp must be finite."""


@dataclass
class Reading:
    """What one joint, object or sensor last reported.

    Attributes:
        source: What should report it, in words.
        stale_after: In s.
        heard: When the values were measured, as well as that is known, in monotonic s.
        lateness: How old the last message already was when it was sent, in s.
        stamp: The sender's own time for them, in s; 0 if it gives none.
        complaint: Why the last message was of no use, if it was not.
    """

    source: str
    stale_after: float
    values: tuple[float, ...]
    heard: float = -math.inf
    lateness: float = 0.0
    stamp: float = 0.0
    complaint: str | None = None

    def take(self, values: tuple[float, ...], stamp: float, heard: float) -> None:
        # An earlier stamp is a message out of order, or else a clock that has started again.
        restarted = stamp < self.stamp and heard - self.heard > self.stale_after
        if not all(map(math.isfinite, values)):
            self.complaint = "it holds NaN or infinity"
        elif stamp and stamp <= self.stamp and not restarted:
            self.complaint = "its time stamp does not advance"
        else:
            self.values, self.stamp, self.heard, self.complaint = values, stamp, heard, None

    def problem(self, now: float) -> str | None:
        if now - self.heard <= self.stale_after:
            return None
        if self.complaint:
            return f"{self.source} is unusable: {self.complaint}"
        if self.lateness > self.stale_after / 2:
            return (
                f"{self.source} is stale: it comes {self.lateness:.2g} s off its stamp, and may be "
                f"{self.stale_after:g} s old; is it late, or is its clock not synchronised?"
            )
        return self._silence()

    def _silence(self) -> str:
        if self.heard == -math.inf:
            return f"nothing has been heard of {self.source}"
        return f"{self.source} is stale: silent for over {self.stale_after:g} s"


class CameraReading(Reading):
    def _silence(self) -> str:
        if self.heard == -math.inf:
            return f"{self.source} is missing: no frame has come; is its driver running?"
        return f"{self.source} is stale: frames are missing for over {self.stale_after:g} s"


class Sensors:
    """Joints are matched by name, whatever their order and however messages divide them."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        stale_after, topics = hardware.stale_after, " or ".join(hardware.joint_states)
        limits = dict.fromkeys(hardware.arm.joints, stale_after.arm)
        limits |= dict.fromkeys(hardware.finger_joints, stale_after.gripper)
        self.joints = {
            name: Reading(f"joint {name} on {topics}", limit, (0.0, 0.0))
            for name, limit in limits.items()
        }
        self.objects = {
            name: Reading(
                f"the {name} pose on {hardware.pose_topics.get(name, 'TF')}",
                stale_after.objects,
                IDENTITY,
            )
            for name in hardware.objects
        }
        cell = hardware.sensors
        self.declared = {
            name: Reading(f"the sensor {name} on {cell.topics.get(name, topics)}", limit, ())
            for name, limit in cell.oldest(stale_after.arm).items()
        }
        for name, camera in cell.cameras.items():
            source = f"the image {name} on {camera.topic}"
            self.declared[name] = CameraReading(source, camera.oldest, ())

    def hear_joints(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: float,
        heard: float,
    ) -> None:
        """Take a JointState. Velocities that it lacks are worked out from the positions."""
        for index, name in enumerate(names):
            reading = self.joints.get(name)
            if reading is None:
                continue
            if len(positions) != len(names):
                reading.complaint = f"{len(names)} names come with {len(positions)} positions"
                continue
            velocity = velocities[index] if len(velocities) == len(names) else math.nan
            if not math.isfinite(velocity):
                elapsed = stamp - reading.stamp if stamp else heard - reading.heard
                recent = elapsed > 0 and heard - reading.heard <= reading.stale_after
                velocity = (positions[index] - reading.values[0]) / elapsed if recent else 0.0
            reading.take((positions[index], velocity), stamp, heard)

    def hear_pose(
        self, name: str, frame: str, pose: Sequence[float], stamp: float, heard: float
    ) -> None:
        """Take the pose of an object: x, y, z and a quaternion w, x, y, z."""
        reading, base = self.objects[name], self._hardware.base_frame
        if frame.lstrip("/") != base.lstrip("/"):
            reading.complaint = f"its frame is {frame!r}, not {base!r}"
        elif (unit := unit_pose(pose)) is None:
            reading.complaint = "its orientation is not a unit quaternion"
        elif (distance := math.hypot(*unit[:3])) > _FURTHEST_OBJECT:
            reading.complaint = f"it is {distance:.0f} m from the base; publish positions in m"
        else:
            reading.take(unit, stamp, heard)

    def problem(self, now: float) -> str | None:
        """The first reason not to trust the readings at `now`, in monotonic s."""
        hidden = self._hardware.intermittent
        objects = (reading for name, reading in self.objects.items() if name not in hidden)
        readings = (*self.joints.values(), *objects, *self.declared.values())
        return next(filter(None, (reading.problem(now) for reading in readings)), None)

    def ages(self, now: float) -> dict[str, float]:
        """Of each joint's, each object's and each declared sensor's reading, in s."""
        readings = self.joints | self.objects | self.declared
        return {name: now - reading.heard for name, reading in readings.items()}

    def observation_ages(self, now: float) -> dict[str, float]:
        """Of each value of `observation`, in s. One that several joints make is their oldest."""
        hardware = self._hardware
        arm = now - min(self.joints[name].heard for name in hardware.arm.joints)
        ages = dict.fromkeys(("joint_positions", "joint_velocities", "tool_pose"), arm)
        if fingers := hardware.finger_joints:
            ages["gripper_position"] = now - min(self.joints[name].heard for name in fingers)
        for name, reading in self.objects.items():
            ages[f"{name}_pose"] = min(now - reading.heard, _NEVER_SEEN)
        return ages

    def arm(self) -> tuple[Array, Array]:
        """The positions and velocities of the arm's joints."""
        states = np.array([self.joints[name].values for name in self._hardware.arm.joints])
        return states[:, 0], states[:, 1]

    def observation(self) -> Observation:
        """A simulation's, up to the Jacobian. It means nothing while there is a `problem`."""
        positions, velocities = self.arm()
        observation = {"joint_positions": positions, "joint_velocities": velocities}
        if gripper := self._hardware.gripper:
            fingers = [self.joints[name].values[0] for name in gripper.joints]
            closure = gripper.closure(sum(fingers) / len(fingers))
            observation["gripper_position"] = np.array([closure])
        observation["tool_pose"] = np.array(tool_pose(self._hardware.profile, positions.tolist()))
        for name, reading in self.objects.items():
            observation[f"{name}_pose"] = np.array(reading.values, dtype=np.float64)
        return observation


def unit_pose(pose: Sequence[float]) -> Pose | None:
    """`pose` with its quaternion normalised. None if that is too far off to be a rotation."""
    length = math.hypot(*pose[3:])
    if abs(length - 1) > QUATERNION_TOLERANCE:
        return None
    return *pose[:3], *(part / length for part in pose[3:])
