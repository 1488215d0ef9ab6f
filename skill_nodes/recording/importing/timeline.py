"""Signals as the world's observations and commands, one of each per tick."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.cartesian import Cartesian
from skill_nodes.options.spec import Array, Command, Observation
from skill_nodes.recording.importing.series import Mask, Series, wrapped
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.trajectories import CommandedTrajectory, commanded_travel
from skill_nodes.robots.kinematics import tool_state

MAX_EPISODE_SECONDS = 3600
_AT_REST = 0.05
"""No joint of an arm at rest is faster than this, in rad/s."""


class Ticks(NamedTuple):
    """An episode's ticks. `observe` and `command` are for those that nothing is `missing` from.

    Attributes:
        missing: For each signal, the ticks at which it was silent.
    """

    times: Array
    missing: dict[str, Mask]
    observe: Callable[[int], Observation]
    command: Callable[[int, Observation], Command]


class Timeline:
    """Resamples `signals` for a skill that drives `groups`.

    Attributes:
        extent: From when all sensors had reported, until the arm's last report, in s.
    """

    def __init__(self, signals: Signals, groups: Sequence[str]) -> None:
        self._mapping, self._hardware = signals.mapping, signals.mapping.hardware
        self._groups, self._world = groups, self._hardware.world_spec()
        self._period = 1 / self._world.rate
        self._joints = {name: samples.series() for name, samples in signals.joints.items()}
        self._poses = {name: samples.series() for name, samples in signals.poses.items()}
        self._gripper = signals.gripper.series() if signals.gripper else None
        self._cartesian = Cartesian(self._mapping.arm.frame)
        self._cartesian.prepare(self._world)
        if "arm" in groups and self._mapping.arm.mode != "measured":
            self._arm, self._in_force = self._arm_commands(signals)
        self.extent = (
            max(series.times[0] for series in (*self._joints.values(), *self._poses.values())),
            min(self._joints[name].times[-1] for name in self._hardware.arm.joints),
        )

    def ticks(self, start: float, end: float) -> Ticks:
        if end - start > MAX_EPISODE_SECONDS:
            raise InputError(
                f"an episode lasts {end - start:.0f} s, over the limit of {MAX_EPISODE_SECONDS} s; "
                "mark shorter ones with `episodes: {active: TOPIC}`"
            )
        times = start + np.arange(int(max(end - start, 0) / self._period + 1e-6) + 1) * self._period
        missing = self._silent_sensors(times)
        seen = self._sensed(times)
        commanded: dict[str, Array] = {}
        if "arm" in self._groups:
            commanded["arm"], unknown = self._arm_at(times, seen["joint_velocities"])
            missing[self._hardware.arm.topic] = unknown
        if "gripper" in self._groups:
            commanded["gripper"] = self._gripper_at(times)

        def observe(tick: int) -> Observation:
            pose, jacobian = tool_state(self._hardware.profile, seen["joint_positions"][tick])
            known = {name: values[tick] for name, values in seen.items()}
            known |= {"tool_pose": pose, "tool_jacobian": jacobian.ravel()}
            return {name: known[name] for name in self._world.observations}

        def command(tick: int, observation: Observation) -> Command:
            values = {group: rows[tick] for group, rows in commanded.items()}
            if "arm" in values and self._mapping.arm.mode == "twist":
                values |= self._cartesian.command(values["arm"], observation)
            return values

        return Ticks(times, missing, observe, command)

    def _silent_sensors(self, times: Array) -> dict[str, Mask]:
        hardware, stale = self._hardware, self._hardware.stale_after

        def silent(joints: Sequence[str], limit: float) -> Mask:
            return reduce(or_, (~self._joints[name].covers(times, limit) for name in joints))

        missing = {"the arm's joint states": silent(hardware.arm.joints, stale.arm)}
        if self._hardware.gripper:
            missing["the gripper's joint states"] = silent(hardware.finger_joints, stale.gripper)
        for name, topic in hardware.pose_topics.items():
            missing[topic] = ~self._poses[name].covers(times, stale.objects)
        return missing

    def _sensed(self, times: Array) -> dict[str, Array]:
        arm = [self._joints[name] for name in self._hardware.arm.joints]
        seen = {
            "joint_positions": self._joint_positions(times),
            "joint_velocities": np.column_stack([joint.linear(times)[:, 1] for joint in arm]),
            **{f"{name}_pose": series.poses(times) for name, series in self._poses.items()},
        }
        if self._hardware.gripper:
            seen["gripper_position"] = self._closure(times)
        return seen

    def _joint_positions(self, times: Array) -> Array:
        arm = self._hardware.arm.joints
        return np.column_stack([self._joints[name].angles(times)[:, 0] for name in arm])

    def _closure(self, times: Array) -> Array:
        gripper = self._hardware.gripper
        assert gripper is not None
        fingers = np.mean([self._joints[name].linear(times)[:, :1] for name in gripper.joints], 0)
        closure: Array = np.vectorize(gripper.closure)(fingers)
        return closure

    def _arm_commands(self, signals: Signals) -> tuple[Series, Series]:
        """Velocities or the travel asked for, and for each message when it stops counting."""
        source, trajectories = self._mapping.arm, sorted(signals.trajectories, key=lambda t: t[0])
        if not (signals.arm or trajectories):
            raise InputError(f"{self._hardware.arm.topic} has no usable command; use `measured`")
        if source.mode in ("twist", "velocity"):
            series = signals.arm.series()
            return series, Series(series.times, series.times + source.timeout)
        if source.mode == "position":
            times, targets = signals.arm.series()
            # Each target is approached until the next is expected.
            interval = np.median(np.diff(times)) if len(times) > 1 else self._period
            due = np.array([np.clip(interval, 1e-3, source.timeout)])
            trajectories = [
                CommandedTrajectory(time, due, target[None], None)
                for time, target in zip(times.tolist(), targets, strict=True)
            ]
        arrivals = np.array([trajectory.arrival for trajectory in trajectories])
        ends = arrivals + [trajectory.times[-1] for trajectory in trajectories]
        travel = commanded_travel(trajectories, self._joint_positions, source.timeout)
        return travel, Series(arrivals, ends + source.timeout)

    def _arm_at(self, times: Array, measured: Array) -> tuple[Array, Mask]:
        """The command for the tick that begins at each time, and where it is unknown."""
        mode, after, middle = self._mapping.arm.mode, times + self._period, times + self._period / 2
        if mode == "measured":
            moved = wrapped(self._joint_positions(after) - self._joint_positions(times))
            return moved / self._period, np.zeros(len(times), bool)
        lapsed = np.isinf(self._in_force.age(middle)) | (self._in_force.held(middle) < middle)
        if mode in ("twist", "velocity"):
            values = self._arm.held(middle) * ~lapsed[:, None]
        else:
            values = (self._arm.linear(after) - self._arm.linear(times)) / self._period
        # A joystick falls silent when it is let go. Only if the arm moves was something lost.
        return values, lapsed & (np.abs(measured).max(axis=1) > _AT_REST)

    def _gripper_at(self, times: Array) -> Array:
        """A gripper keeps its last command. Before the first, its own motion stands in."""
        measured, middle = self._closure(times + self._period), times + self._period / 2
        if self._gripper is None:
            return measured
        commanded = np.isfinite(self._gripper.age(middle))[:, None]
        return np.where(commanded, self._gripper.held(middle), measured)
