"""Reads the mapped topics of one bag into signals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.recording.importing.bags.clocks import StreamBuilder
from skill_nodes.recording.importing.bags.joint_states import JointStates
from skill_nodes.recording.importing.bags.poses import POSE_TYPES, Poses
from skill_nodes.recording.importing.bags.sensors import RecordedSensors, static_frames
from skill_nodes.recording.importing.bags.topics import Heard, Source, Topics
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.trajectories import CommandedTrajectory
from skill_nodes.robots.hardware.frames import FrameTree

_ARRAY = ("std_msgs/msg/Float64MultiArray",)
_BOOL = ("std_msgs/msg/Bool",)
_NUMBER = tuple(f"std_msgs/msg/{name}" for name in ("Float64", "Float32", "Int32", "Int8", "UInt8"))
_JOINT_STATE = ("sensor_msgs/msg/JointState",)
_TRAJECTORY = ("trajectory_msgs/msg/JointTrajectory",)
_TWIST = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
_GRIPPER_TYPES = {
    "trajectory": _TRAJECTORY,
    "position": _ARRAY + _NUMBER,
    "binary": _BOOL + _NUMBER,
}
_MAX_START_DELAY = 10.0
"""A trajectory that is stamped further ahead than this, in s, or that would be over on arrival,
was stamped by another clock."""
_HOLE = 1.0
"""If every topic is silent for longer than this, in s, the recording itself had stopped."""


def read_signals(path: Path, mapping: TopicMapping, groups: Sequence[str]) -> Signals:
    """What `mapping` picks from the bag at `path`, for a skill that drives `groups`."""
    return _Reading(path, mapping).signals(groups)


class _Reading:
    def __init__(self, path: Path, mapping: TopicMapping) -> None:
        self._path, self._mapping, self._hardware = path, mapping, mapping.hardware
        self._joint_states, self._poses = JointStates(mapping), Poses(mapping.hardware)
        self._arm, self._gripper = StreamBuilder(), StreamBuilder()
        self._sensors = RecordedSensors(mapping.hardware)
        self._trajectories: list[CommandedTrajectory] = []
        self._marks: dict[str, StreamBuilder] = defaultdict(StreamBuilder)
        self._unusable: Counter[tuple[str, str]] = Counter()

    def signals(self, groups: Sequence[str]) -> Signals:
        topics, sources = Topics(self._path), self._sources(groups)
        times = topics.deliver(sources)
        for name, source in sources.items():
            if source.setting != "objects" and not topics.announces(name):
                raise topics.absent(name, source.setting, source.types)
        self._poses.complete(topics)
        clock = self._joint_states.clock(self._poses.streams())
        objects, transforms = self._poses.frames(clock)
        joints, times = self._joint_states.joints(clock), clock.of(times)
        arrivals = clock.of(np.array([trajectory.arrival for trajectory in self._trajectories]))
        unusable = self._unusable + self._sensors.unusable
        notes = [*clock.notes, *self._joint_states.notes] + [
            f"left out {count} values of {topic}: {reason}"
            for (topic, reason), count in (unusable + self._poses.unusable).items()
        ]
        wrench_frame = self._sensors.wrench_frame
        return Signals(
            joints=joints,
            objects=objects,
            transforms=transforms,
            arm=clock.events(self._arm),
            trajectories=[
                trajectory._replace(arrival=arrival)
                for trajectory, arrival in zip(self._trajectories, arrivals.tolist(), strict=True)
            ],
            gripper=clock.events(self._gripper),
            sensors=self._sensors.series(clock.of),
            wrench_frame=wrench_frame or "",
            static_frames=static_frames(topics) if wrench_frame else FrameTree(),
            active=clock.events(self._marks["active"]),
            success=clock.events(self._marks["success"]),
            holes=times[:-1][np.diff(times) > max(_HOLE, self._hardware.stale_after.arm)],
            warnings=[*topics.reader.warnings, *(f"{self._path}: {note}" for note in notes)],
        )

    def _sources(self, groups: Sequence[str]) -> dict[str, Source]:
        hardware, mapping = self._hardware, self._mapping
        joint_states = Source("joint_states", _JOINT_STATE, self._joint_states.take)
        sources = dict.fromkeys(hardware.joint_states, joint_states)
        for topic in hardware.pose_topics.values():
            sources[topic] = Source("objects", POSE_TYPES, partial(self._poses.take, topic), True)
        if "arm" in groups and mapping.arm.mode != "measured":
            sources[hardware.arm.topic] = {
                "twist": Source("arm", _TWIST, self._take_twist),
                "trajectory": Source("arm", _TRAJECTORY, self._take_trajectory),
            }.get(str(mapping.arm.mode), Source("arm", _ARRAY, self._take_joint_values))
        mode = str(mapping.gripper.mode)
        # A binary gripper's commands may be all that tells how it stands.
        if hardware.gripper and mode != "measured" and ("gripper" in groups or mode == "binary"):
            types = _GRIPPER_TYPES[mode]
            sources[hardware.gripper.topic] = Source("gripper", types, self._take_gripper, True)
        for mark in ("active", "success"):
            if topic := getattr(mapping.episodes, mark):
                if topic in sources:
                    raise InputError(f"the mapping gives the topic {topic} twice; keep one")
                take = partial(self._take_mark, mark)
                sources[topic] = Source("episodes", _BOOL, take, optional=mark == "success")
        for topic, source in self._sensors.sources:
            sources[topic] = sources[topic].joined(source) if topic in sources else source
        return sources

    def _take_twist(self, heard: Heard) -> None:
        twist, source, base = heard.message, self._mapping.arm, self._hardware.base_frame
        if hasattr(twist, "header"):
            frame, twist = twist.header.frame_id.lstrip("/"), twist.twist
            if frame and (frame == base.lstrip("/")) != (source.frame == "base"):
                fix = "set `arm: {frame: base}`"
                if source.frame == "base":
                    fix = f"set `arm: {{frame: tool}}`, or `base_frame: {frame}`"
                raise InputError(
                    f"the twist is in the frame {frame!r}, but the mapping says `frame: "
                    f"{source.frame}` and the base is {base!r}; {fix}"
                )
        values = [getattr(part, axis) for part in (twist.linear, twist.angular) for axis in "xyz"]
        self._arm.add(heard.time, values)

    def _take_joint_values(self, heard: Heard) -> None:
        values, joints = heard.message.data, self._hardware.arm.joints
        if len(values) != len(joints):
            raise InputError(f"it has {len(values)} values for {', '.join(joints)}; check `joints`")
        self._arm.add(heard.time, values)

    def _take_trajectory(self, heard: Heard) -> None:
        message, joints = heard.message, self._hardware.arm.joints
        if not message.points:
            return
        delay = heard.stamp(message) - heard.time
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
            self._trajectories.append(
                CommandedTrajectory(heard.time, times, positions, velocities).to_come()
            )
        else:
            self._unusable[heard.topic, "it holds NaN, or times that do not rise"] += 1

    def _take_gripper(self, heard: Heard) -> None:
        message, fingers = heard.message, self._hardware.finger_joints
        if hasattr(message, "data"):
            values = np.atleast_1d(message.data).astype(float)
            if len(values) == len(fingers):
                self._gripper.add(heard.time, values)
            elif len(np.unique(values)) == 1:
                self._gripper.add(heard.time, values[:1].repeat(len(fingers)))
            else:
                problem = f"it has {len(values)} values for {', '.join(fingers)}"
                raise InputError(f"{problem}; check `joints`")
        elif message.points:
            self._gripper.add(heard.time, _by_name(message, "positions", fingers)[-1])

    def _take_mark(self, mark: str, heard: Heard) -> None:
        self._marks[mark].add(heard.time, [heard.message.data])


def _by_name(message: Any, field: str, joints: Sequence[str]) -> Any:
    """A row for each point of a JointTrajectory, with the values of `joints` in that order."""
    names, rows = list(message.joint_names), [getattr(point, field) for point in message.points]
    if missing := [name for name in joints if name not in names]:
        raise InputError(f"it moves {', '.join(names)}, not {', '.join(missing)}; check `joints`")
    if any(len(row) != len(names) for row in rows):
        raise InputError(f"a point lacks {field} for some joint; use `mode: measured` instead")
    return np.array(rows)[:, [names.index(name) for name in joints]]
