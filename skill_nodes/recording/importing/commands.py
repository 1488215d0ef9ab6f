"""The arm's commands, in whatever mode they were recorded, as a velocity for each tick."""

import math

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.sense.arm import units_of
from skill_nodes.recording.importing.sense.following import check_targets
from skill_nodes.recording.importing.sense.glitches import finite
from skill_nodes.recording.importing.sense.rivals import without_rivals
from skill_nodes.recording.importing.series import Mask, Series
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.trajectories import CommandedTrajectory, commanded_travel
from skill_nodes.robots.hardware.joint_tracker import longest_step
from skill_nodes.robots.parts import UNLIMITED


class ArmCommands:
    """Twists, or joint velocities from the base to the wrist. `measured` are the positions."""

    def __init__(
        self, signals: Signals, measured: Series, mapping: TopicMapping, notes: list[str]
    ) -> None:
        self._source, self._hardware = source, hardware = mapping.arm, mapping.hardware
        self._period, self._measured = 1 / hardware.profile.rate, measured
        trajectories = sorted(signals.trajectories, key=lambda trajectory: trajectory.arrival)
        if not (signals.arm or trajectories):
            problem = f"{hardware.arm.topic} has no usable command"
            raise InputError(f"{problem}; set `arm: {{mode: measured}}`")
        if signals.arm:
            topic = hardware.arm.topic
            times, values = without_rivals(finite(signals.arm, topic, notes), topic, notes)
            values = values * source.scale
            if source.order and source.mode != "twist":
                values = values[:, list(map(source.order.index, hardware.arm.joints))]
            if source.mode != "position":
                self._series = Series(times + source.delay, values)
                self._in_force = Series(self._series.times, self._series.times + source.timeout)
                return
            check_targets(Series(times, values * units_of(values, hardware)), measured, mapping)
            trajectories = self._approaches(times, values)
        trajectories = self._as_measured(trajectories, notes)
        arrivals = np.array([trajectory.arrival for trajectory in trajectories])
        ends = arrivals + [trajectory.times[-1] for trajectory in trajectories]
        self._series = commanded_travel(trajectories, measured.linear, source.timeout)
        self._in_force = Series(arrivals, ends + source.timeout)

    def at(self, times: Array) -> tuple[Array, Mask]:
        """The command for the tick that begins at each time, and where none is in force."""
        after, middle = times + self._period, times + self._period / 2
        lapsed = np.isinf(self._in_force.age(middle)) | (self._in_force.held(middle) < middle)
        if self._source.mode in ("twist", "velocity"):
            return self._series.held(middle) * ~lapsed[:, None], lapsed
        return (self._series.linear(after) - self._series.linear(times)) / self._period, lapsed

    def as_recorded(self, times: Array) -> Array | None:
        """The joint velocities at `times`, with the signs they had before `scale`, if any."""
        source, joints = self._source, self._hardware.arm.joints
        if source.mode == "twist":
            return None
        signs = np.broadcast_to(np.sign(source.scale), len(joints))
        return np.asarray(
            self.at(times)[0] * signs[list(map((source.order or joints).index, joints))]
        )

    def _approaches(self, times: Array, targets: Array) -> list[CommandedTrajectory]:
        """Each target is approached until the next is expected."""
        interval = np.median(np.diff(times)) if len(times) > 1 else self._period
        due = np.array([np.clip(interval, 1e-3, self._source.timeout)])
        return [
            CommandedTrajectory(time, due, target[None], None)
            for time, target in zip(times.tolist(), targets, strict=True)
        ]

    def _as_measured(
        self, trajectories: list[CommandedTrajectory], notes: list[str]
    ) -> list[CommandedTrajectory]:
        """In rad, and on the turn that each joint is on."""
        profile = self._hardware.profile
        units = units_of(np.array([path.positions[-1] for path in trajectories]), self._hardware)
        if units.min() < 1:
            notes.append(f"{self._hardware.arm.topic} can only be in degrees, and was read so")
        low, high = np.array([joint.range for joint in profile.joints]).T
        speeds = np.array([joint.speed for joint in profile.joints])
        turning, free = np.logical_not(profile.slides), high == UNLIMITED[1]
        arrivals = np.array([path.arrival for path in trajectories]) + self._source.delay
        found = []
        for path, arrival, start in zip(
            trajectories, arrivals.tolist(), self._measured.linear(arrivals), strict=True
        ):
            positions = path.positions * units
            steps = np.diff(positions, axis=0, prepend=[start])
            if np.abs(steps).max() > math.pi:
                # A joint with ends may well be sent over half a turn, if it is given the time.
                longest = longest_step(speeds, np.diff(path.times, prepend=0)[:, None])
                wraps = free | (np.abs(steps) > longest) | (positions < low) | (positions > high)
                turns = np.round(steps / math.tau) * (wraps & turning)
                positions = positions - math.tau * np.cumsum(turns, axis=0)
            velocities = None if path.velocities is None else path.velocities * units
            found.append(CommandedTrajectory(arrival, path.times, positions, velocities))
        return found
