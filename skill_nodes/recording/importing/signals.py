"""Reads the mapped topics of one bag into signals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.series import SeriesBuilder
from skill_nodes.recording.importing.topics import Heard, Source, deliver
from skill_nodes.recording.importing.trajectories import CommandedTrajectory
from skill_nodes.recording.reader import BagReader
from skill_nodes.robots.sensors import Reading, Sensors

_ARRAY = ("std_msgs/msg/Float64MultiArray",)
_BOOL = ("std_msgs/msg/Bool",)
_JOINT_STATE = ("sensor_msgs/msg/JointState",)
_POSE = ("geometry_msgs/msg/PoseStamped",)
_TRAJECTORY = ("trajectory_msgs/msg/JointTrajectory",)
_TWIST = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_MAX_START_DELAY = 10.0
"""A trajectory that is stamped further ahead than this, in s, or that would be over on arrival,
was stamped by another clock."""
_HOLE = 1.0
"""If every topic is silent for longer than this, in s, the recording itself had stopped."""


class Signals:
    """What `mapping` picks from the bag at `path`, for a skill that drives `groups`.

    Attributes:
        joints: The position and velocity of each joint, by name.
        poses: By object name.
        arm: Twists or lists of joint values, scaled.
        gripper: Commanded closures.
        marks: `active` and `success`.
        holes: When each began, in s. An episode may have ended in one, and another begun.
        warnings: What is amiss but did not stop the reading.
    """

    def __init__(self, path: Path, mapping: TopicMapping, groups: Sequence[str]) -> None:
        self.mapping = mapping
        self._hardware = hardware = mapping.hardware
        self.joints = {
            name: SeriesBuilder() for name in (*hardware.arm.joints, *hardware.finger_joints)
        }
        self.poses = {name: SeriesBuilder() for name in hardware.objects}
        self.arm, self.gripper = SeriesBuilder(), SeriesBuilder()
        self.trajectories: list[CommandedTrajectory] = []
        self.marks = {"active": SeriesBuilder(), "success": SeriesBuilder()}
        self._sensors = Sensors(hardware)
        self._joint_names: set[str] = set()
        self._unusable: Counter[tuple[str, str]] = Counter()

        reader = BagReader(path)
        times = deliver(reader, self._sources(groups))
        self.holes = times[:-1][np.diff(times) > max(_HOLE, hardware.stale_after.arm)]
        self._require_readings()
        self._require_one_clock()
        self.warnings = [*reader.warnings, *(f"{path}: {doubt}" for doubt in self._doubts())]

    def _sources(self, groups: Sequence[str]) -> dict[str, Source]:
        hardware, mapping = self._hardware, self.mapping
        joint_states = Source("joint_states", _JOINT_STATE, self._take_joint_state)
        sources = dict.fromkeys(hardware.joint_states, joint_states)
        for name, topic in hardware.pose_topics.items():
            sources[topic] = Source("objects", _POSE, partial(self._take_pose, name))
        if "arm" in groups and mapping.arm.mode != "measured":
            sources[hardware.arm.topic] = {
                "twist": Source("arm", _TWIST, self._take_twist),
                "trajectory": Source("arm", _TRAJECTORY, self._take_trajectory),
            }.get(str(mapping.arm.mode), Source("arm", _ARRAY, self._take_joint_values))
        if hardware.gripper and "gripper" in groups and mapping.gripper.mode != "measured":
            types = _TRAJECTORY if mapping.gripper.mode == "trajectory" else _ARRAY
            sources[hardware.gripper.topic] = Source("gripper", types, self._take_gripper, True)
        for mark in self.marks:
            if topic := getattr(mapping.episodes, mark):
                if topic in sources:
                    raise InputError(f"the mapping gives the topic {topic} twice; keep one")
                take = partial(self._take_mark, mark)
                sources[topic] = Source("episodes", _BOOL, take, optional=mark == "success")
        return sources

    def _require_readings(self) -> None:
        if absent := [name for name in self.joints if name not in self._joint_names]:
            raise InputError(
                f"its joint states lack {', '.join(absent)}; they name "
                f"{', '.join(sorted(self._joint_names)) or 'no joint'}; set `joints` under `arm` "
                "or `gripper`, or `gripper: {mode: none}`"
            )
        readings = self._sensors.joints | self._sensors.objects
        for name, samples in (self.joints | self.poses).items():
            if not samples:
                fix = "; record it in the arm's base frame, or correct `base_frame`"
                problem = str(readings[name].problem(0.0))
                raise InputError(problem + (fix if "frame" in problem else "; check its sender"))

    def _doubts(self) -> Iterable[str]:
        for (topic, reason), count in self._unusable.items():
            yield f"left out {count} values of {topic}: {reason}"

    def _require_one_clock(self) -> None:
        sensed = self.joints | self.poses
        if foreign := [name for name, samples in sensed.items() if samples.has_foreign_clock]:
            raise InputError(
                f"the stamps of {', '.join(foreign)} keep another pace than the recorder's clock, "
                "so every speed would be wrong; record a simulation with --use-sim-time"
            )

    def _add_reading(self, into: SeriesBuilder, reading: Reading, heard: Heard) -> None:
        if reading.complaint:
            self._unusable[heard.topic, reading.complaint] += 1
        else:
            into.add(heard.time, reading.values, reading.stamp or math.nan)

    def _add_command(self, into: SeriesBuilder, values: Any, heard: Heard) -> None:
        if np.isfinite(values).all():
            into.add(heard.time, values)
        else:
            self._unusable[heard.topic, "it holds NaN or infinity"] += 1

    def _take_joint_state(self, heard: Heard) -> None:
        state = heard.message
        positions, velocities = state.position.tolist(), state.velocity.tolist()
        self._joint_names.update(state.name)
        self._sensors.hear_joints(state.name, positions, velocities, heard.stamp, heard.time)
        for name in self.joints.keys() & state.name:
            self._add_reading(self.joints[name], self._sensors.joints[name], heard)

    def _take_pose(self, name: str, heard: Heard) -> None:
        at, turn = heard.message.pose.position, heard.message.pose.orientation
        frame, pose = (
            heard.message.header.frame_id,
            (at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z),
        )
        self._sensors.hear_pose(name, frame, pose, heard.stamp, heard.time)
        self._add_reading(self.poses[name], self._sensors.objects[name], heard)

    def _take_twist(self, heard: Heard) -> None:
        twist, source, base = heard.message, self.mapping.arm, self._hardware.base_frame
        if hasattr(twist, "header"):
            frame, twist = twist.header.frame_id.lstrip("/"), twist.twist
            if frame and (frame == base.lstrip("/")) != (source.frame == "base"):
                raise InputError(
                    f"the twist is in the frame {frame!r}, but the mapping says `frame: "
                    f"{source.frame}` and the base is {base!r}; correct `frame` or `base_frame`"
                )
        values = [getattr(part, axis) for part in (twist.linear, twist.angular) for axis in "xyz"]
        self._add_command(self.arm, np.multiply(values, source.scale), heard)

    def _take_joint_values(self, heard: Heard) -> None:
        values = _one_per_joint(heard.message.data, self._hardware.arm.joints)
        self._add_command(self.arm, values * self.mapping.arm.scale, heard)

    def _take_trajectory(self, heard: Heard) -> None:
        message, joints = heard.message, self._hardware.arm.joints
        if not message.points:
            return
        delay = heard.stamp - heard.origin - heard.time if heard.stamp else 0.0
        durations = (point.time_from_start for point in message.points)
        times = np.array([duration.sec + duration.nanosec / 1e9 for duration in durations])
        times += delay if -times[-1] < delay < _MAX_START_DELAY else 0
        # A point that is due at once is still reached no sooner than the next tick.
        times[-1] = max(times[-1], 1 / self._hardware.profile.rate)
        positions = _by_name(message, "positions", joints)
        smooth = all(len(point.velocities) for point in message.points)
        velocities = _by_name(message, "velocities", joints) if smooth else None
        finite = np.isfinite(positions if velocities is None else positions + velocities).all()
        if finite and (np.diff(times) > 0).all():
            self.trajectories.append(
                CommandedTrajectory(heard.time, times, positions, velocities).to_come()
            )
        else:
            self._unusable[heard.topic, "it holds NaN, or times that do not rise"] += 1

    def _take_gripper(self, heard: Heard) -> None:
        message, gripper = heard.message, self._hardware.gripper
        assert gripper is not None
        if hasattr(message, "data"):
            positions = _one_per_joint(message.data, gripper.joints)
        elif message.points:
            positions = _by_name(message, "positions", gripper.joints)[-1]
        else:
            return
        self._add_command(self.gripper, [gripper.closure(positions.mean())], heard)

    def _take_mark(self, mark: str, heard: Heard) -> None:
        self.marks[mark].add(heard.time, [heard.message.data])


def _one_per_joint(values: Any, joints: Sequence[str]) -> Any:
    if len(values) != len(joints):
        raise InputError(f"it has {len(values)} values for {', '.join(joints)}; check `joints`")
    return values


def _by_name(message: Any, field: str, joints: Sequence[str]) -> Any:
    """A row for each point of a JointTrajectory, with the values of `joints` in that order."""
    names, rows = list(message.joint_names), [getattr(point, field) for point in message.points]
    if missing := [name for name in joints if name not in names]:
        raise InputError(f"it moves {', '.join(names)}, not {', '.join(missing)}; check `joints`")
    if any(len(row) != len(names) for row in rows):
        raise InputError(f"a point lacks {field} for some joint; use `mode: measured` instead")
    return np.array(rows)[:, [names.index(name) for name in joints]]
