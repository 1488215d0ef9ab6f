"""A bag such as teleoperation leaves: standard topics alone, each at a rate of its own.

A scripted skill plays the operator, in the simulation. Sensor values are interpolated between
its ticks, and every message is recorded a little late.
"""

from pathlib import Path
from types import SimpleNamespace as Message

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from skill_nodes.options.poses import rotate
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.runtime.job import Job, JobRunner

TYPES = get_typestore(Stores.ROS2_JAZZY)
JOINT_STATE = "sensor_msgs/msg/JointState"
POSE = "geometry_msgs/msg/PoseStamped"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
ARRAY = "std_msgs/msg/Float64MultiArray"
BOOL = "std_msgs/msg/Bool"
EPOCH = 1_700_000_000
EPISODE_SPACING = 20.0
"""From the start of one episode to that of the next, in s."""
MARKS = "episodes: {active: teleop/active, success: teleop/success}"
ARM_SOURCES = {
    "twist": "{mode: twist, topic: teleop/twist}",
    "tool twist": "{mode: twist, topic: teleop/tool_twist, frame: tool}",
    "velocity": "{mode: velocity, topic: velocity_controller/commands}",
    "position": "{mode: position, topic: position_controller/commands}",
    "trajectory": "{mode: trajectory}",
    "measured": "{mode: measured}",
}


def mapping(source):
    return f"version: 1\narm: {ARM_SOURCES[source]}\n{MARKS}\n"


def demonstrate(skill, seeds, robot=None, procedure="pick_place"):
    """The steps of each run of `skill`."""
    runner, runs = JobRunner(Job(procedure, robot)), []
    runner.procedure.skill(skill).observers.append(lambda step: runs[-1].append(step))
    for seed in seeds:
        runs.append([])
        runner.run(seed)
    return runs


def standard_messages(runs, robot=None, sources=tuple(ARM_SOURCES), noise=0.0):
    """(topic, type, time in ns, CDR), in the order of recording. `noise` is in m and rad."""
    hardware, rng = load_hardware(robot), np.random.default_rng(0)
    recorded = []
    for number, steps in enumerate(runs):
        episode = _Episode(hardware, steps, number * EPISODE_SPACING + 1, rng)
        for topic, kind, time, message in (*episode.sensors(noise), *episode.commands(sources)):
            late = 0.0 if kind == BOOL else rng.uniform(0, 0.003)
            data = bytes(TYPES.serialize_cdr(message, kind))
            recorded.append((f"/cell/{topic}", kind, nanoseconds(time + late), data))
    return sorted(recorded, key=lambda message: message[2])


def write(folder: Path, messages):
    with Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        links = {
            topic: writer.add_connection(topic, kind, typestore=TYPES)
            for topic, kind in dict(message[:2] for message in messages).items()
        }
        for topic, _, time, data in messages:
            writer.write(links[topic], time, data)


def nanoseconds(time):
    return EPOCH * 10**9 + round(time * 1e9)


class _Episode:
    def __init__(self, hardware, steps, start, rng):
        self._hardware, self._steps, self._rng = hardware, steps, rng
        self._seen = [steps[0].parent_observation, *(s.next_parent_observation for s in steps)]
        self._period = 1 / hardware.profile.rate
        self._start, self._end = start, start + len(steps) * self._period

    def sensors(self, noise):
        arm, gripper = self._hardware.arm, self._hardware.gripper
        for time in self._times(83):
            order = self._rng.permutation(len(arm.joints))
            position = self._at("joint_positions", time) + self._rng.normal(
                0, noise / 5, len(order)
            )
            values = position[order], self._at("joint_velocities", time)[order]
            yield self._joint_state(time, [arm.joints[index] for index in order], *values)
        for time in self._times(19):
            fingers = gripper.position(self._at("gripper_position", time))
            yield self._joint_state(time, gripper.joints, fingers.repeat(len(gripper.joints)), [])
        for name, topic in self._hardware.objects.items():
            for time in self._times(29):
                pose = self._at(f"{name}_pose", time) + self._rng.normal(0, noise, 7)
                w, x, y, z = pose[3:] * self._rng.choice((-1, 1))
                pose = Message(position=_vector(pose), orientation=Message(x=x, y=y, z=z, w=w))
                yield topic, POSE, time, Message(header=self._header(time), pose=pose)

    def commands(self, sources):
        yield "teleop/active", BOOL, self._start, Message(data=True)
        yield "teleop/active", BOOL, self._end, Message(data=False)
        yield "teleop/success", BOOL, self._end + 1, Message(data=self._steps[-1].outcome.succeeded)
        for time in np.arange(self._start, self._end, 1 / 67):
            step = self._steps[int((time - self._start) / self._period + 1e-6)]
            for source in sorted(set(sources) - {"measured"}):
                yield self._arm_command(source, time, step)
            if "gripper" in step.command:
                gripper = self._hardware.gripper
                fingers = gripper.position(step.command["gripper"]).repeat(len(gripper.joints))
                yield self._trajectory(gripper, time, [_point(0, fingers, [])])

    def _arm_command(self, source, time, step):
        velocities, seen = step.command["arm"], step.parent_observation
        twist = seen["tool_jacobian"].reshape(6, -1) @ velocities
        if source == "twist":
            message = Message(header=self._header(time), twist=_twist(twist[:3], twist[3:]))
            return "teleop/twist", "geometry_msgs/msg/TwistStamped", time, message
        if source == "tool twist":
            to_tool = seen["tool_pose"][3:] * (1, -1, -1, -1)
            message = _twist(rotate(to_tool, twist[:3]), rotate(to_tool, twist[3:]))
            return "teleop/tool_twist", "geometry_msgs/msg/Twist", time, message
        if source == "trajectory":
            ahead = time + 0.04
            point = _point(0.04, self._at("joint_positions", ahead), [])
            return self._trajectory(self._hardware.arm, time, [point])
        data = velocities if source == "velocity" else self._at("joint_positions", time + 1 / 67)
        message = Message(layout=Message(dim=[], data_offset=0), data=data)
        return f"{source}_controller/commands", ARRAY, time, message

    def _times(self, rate):
        return np.arange(self._start - self._rng.uniform(0.1, 0.2), self._end + 0.1, 1 / rate)

    def _at(self, name, time):
        tick = min(max((time - self._start) / self._period, 0), len(self._steps))
        index = min(int(tick), len(self._steps) - 1)
        before, after = self._seen[index][name], self._seen[index + 1][name]
        return before + (tick - index) * (after - before)

    def _header(self, time):
        # The driver's clock is a minute behind the recorder's.
        stamp = _duration(nanoseconds(time - 60))
        return Message(stamp=stamp, frame_id=self._hardware.base_frame)

    def _joint_state(self, time, names, position, velocity):
        arrays = {"position": position, "velocity": np.array(velocity), "effort": np.empty(0)}
        message = Message(header=self._header(time), name=list(names), **arrays)
        return self._hardware.joint_states[0], JOINT_STATE, time, message

    def _trajectory(self, controller, time, points):
        header = Message(stamp=_duration(0), frame_id="")
        message = Message(header=header, joint_names=list(controller.joints), points=points)
        return controller.topic, TRAJECTORY, time, message


def _duration(whole_nanoseconds):
    return Message(sec=whole_nanoseconds // 10**9, nanosec=whole_nanoseconds % 10**9)


def _point(due, positions, velocities):
    return Message(
        positions=positions,
        velocities=np.array(velocities, dtype=float),
        accelerations=np.empty(0),
        effort=np.empty(0),
        time_from_start=_duration(round(due * 1e9)),
    )


def _vector(values):
    return Message(x=values[0], y=values[1], z=values[2])


def _twist(linear, angular):
    return Message(linear=_vector(linear), angular=_vector(angular))
