"""Signals, checked for sense, as the world's observations and commands on each tick."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.cartesian import Cartesian
from skill_nodes.options.poses import inverse, rotate
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Array, Command, Observation, Stamps
from skill_nodes.recording.importing import wrenches
from skill_nodes.recording.importing.commands import ArmCommands
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.sampling import Sampled, sample
from skill_nodes.recording.importing.sense import arm, gripper
from skill_nodes.recording.importing.sense.following import (
    MARGIN,
    CommandsAndMotion,
    check_following,
)
from skill_nodes.recording.importing.sense.objects import check_object, one_sign
from skill_nodes.recording.importing.series import Mask, widened
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.robots.kinematics import tool_state

MAX_EPISODE_SECONDS = 3600
_AT_REST = 0.05
"""No joint of an arm at rest is faster than this, in rad/s."""
_RESET = 0.2
"""A leap this near to either end of an episode, in s, is that of a reset."""


class Ticks(NamedTuple):
    """An episode's ticks. Its functions are for those that nothing is `missing` from.

    Attributes:
        missing: For each signal, the ticks at which it was silent or made no sense.
        doubts: Why the whole episode cannot be trusted, if it cannot.
    """

    times: Array
    missing: dict[str, Mask]
    observe: Callable[[int], Observation]
    command: Callable[[int, Observation], Command]
    stamps: Callable[[int], Stamps]
    doubts: list[str]


class Timeline:
    """Checks `signals`, and resamples them for a skill that drives `groups`.

    Attributes:
        extent: From when all sensors had reported, until the arm's last report, in s.
        notes: What the checks have left out or put right so far.
        followed: For each episode so far, the columns of the commands that the arm clearly obeyed.
    """

    def __init__(self, signals: Signals, mapping: TopicMapping, groups: Sequence[str]) -> None:
        self.notes: list[str] = []
        self.followed: list[Mask] = []
        self._mapping, self._hardware = mapping, mapping.hardware
        self._groups, self._world = groups, mapping.hardware.world_spec()
        self._period, self._frames = 1 / self._world.rate, signals.objects
        self._arm = arm.check_arm(signals.joints, mapping, self.notes)
        self._objects = {
            name: check_object(name, frame, signals.transforms, mapping, self.notes)
            for name, frame in signals.objects.items()
        }
        self._sensors = dict(signals.sensors)
        if source := self._hardware.sensors.tool_wrench:
            joints = self._arm.positions
            self._sensors[TOOL_WRENCH] = wrenches.loads(signals, joints, self._hardware, source)
        self._gripper = self._commands = None
        if self._hardware.gripper:
            self._gripper = gripper.check_gripper(signals, mapping, self._arm.unit, self.notes)
        if "arm" in groups and mapping.arm.mode != "measured":
            self._commands = ArmCommands(signals, self._arm.positions, mapping, self.notes)
        if self._arm.opposed.any():
            told = self._commands.as_recorded(self._arm.positions.times) if self._commands else None
            arm.check_signs(self._arm, told, self._hardware)
        self._cartesian = Cartesian(mapping.arm.frame)
        self._cartesian.prepare(self._world)
        sensors = [self._arm.positions, *(self._gripper.fingers if self._gripper else ())]
        sensors += [found.poses for found in self._objects.values() if not found.static]
        sensors += self._sensors.values()
        self.extent = (max(series.times[0] for series in sensors), self._arm.positions.times[-1])

    def ticks(self, start: float, end: float) -> Ticks:
        if end - start > MAX_EPISODE_SECONDS:
            raise InputError(
                f"an episode lasts {end - start:.0f} s, over the limit of {MAX_EPISODE_SECONDS} s; "
                "mark shorter ones with `episodes: {active: TOPIC}`"
            )
        times = start + np.arange(int(max(end - start, 0) / self._period + 1e-6) + 1) * self._period
        noted = len(self.notes)
        missing, seen = self._unknown(times), self._sensed(times)
        sampled = self._sampled(times)
        for name, each in sampled.items():
            topic = self._hardware.sensors.topics.get(name, name)
            missing[topic] = each.stale | missing.get(topic, False)
        commanded: dict[str, Array] = {}
        is_twist = False
        if "arm" in self._groups:
            after = self._arm.positions.linear(times + self._period)
            commanded["arm"] = moved = (after - seen["joint_positions"]) / self._period
            if followed := self._followed(times, moved, seen, ~missing[arm.NAME]):
                commanded["arm"], missing[self._hardware.arm.topic] = followed
                is_twist = self._mapping.arm.mode == "twist"
        if "gripper" in self._groups:
            commanded["gripper"] = self._gripper_at(times)

        def observe(tick: int) -> Observation:
            known = {name: values[tick] for name, values in seen.items()}
            known |= {name: each.readings[tick] for name, each in sampled.items()}
            return {name: known[name] for name in self._world.observations}

        def command(tick: int, observation: Observation) -> Command:
            values = {group: rows[tick] for group, rows in commanded.items()}
            if is_twist:
                values |= self._cartesian.command(values["arm"], observation)
            return values

        def stamps(tick: int) -> Stamps:
            return {name: each.stamps[tick] for name, each in sampled.items()}

        all_lost = any(lost.all() for lost in missing.values())
        return Ticks(
            times, missing, observe, command, stamps, self.notes[noted:] if all_lost else []
        )

    def _sampled(self, times: Array) -> dict[str, Sampled]:
        world, oldest = self._world, self._hardware.sensors.oldest(self._hardware.stale_after.arm)
        sampled = {
            name: sample(series, times, world.rate, world.types[name].rate, oldest[name])
            for name, series in self._sensors.items()
        }
        if loads := sampled.get(TOOL_WRENCH):
            readings = wrenches.observed(loads.readings, self._mapping.tared)
            sampled[TOOL_WRENCH] = loads._replace(readings=readings)
        return sampled

    def _unknown(self, times: Array) -> dict[str, Mask]:
        stale = self._hardware.stale_after
        missing = {arm.NAME: ~self._arm.positions.covers(times, stale.arm)}
        missing[arm.NAME] |= self._in_doubt("the arm", self._arm.leaps, times)
        if self._gripper and self._gripper.fingers:
            heard = [finger.covers(times, stale.gripper) for finger in self._gripper.fingers]
            missing[gripper.NAME] = ~np.all(heard, axis=0)
        for name, found in self._objects.items():
            silent = ~(found.static | found.poses.covers(times, stale.objects))
            missing[self._frames[name]] = silent | self._in_doubt(f"the {name}", found.leaps, times)
        return missing

    def _in_doubt(self, what: str, leaps: Array, times: Array) -> Mask:
        """After a leap in mid-episode, nothing tells which side of it is true."""
        doubted = np.zeros(len(times), bool)
        for leap in leaps[(times[0] < leaps) & (leaps <= times[-1] + self._period)].tolist():
            if leap < times[0] + _RESET:
                doubted |= times < leap
            elif leap > times[-1] - _RESET:
                doubted |= times > leap - _RESET
            else:
                self.notes.append(
                    f"{what} jumps at {leap:.2f} s, so that episode is left out; if that is a "
                    "reset, mark the episodes with `episodes: {active: TOPIC}`"
                )
                return ~np.zeros_like(doubted)
        return doubted

    def _sensed(self, times: Array) -> dict[str, Array]:
        positions = self._arm.positions.linear(times)
        poses, jacobians = zip(
            *(tool_state(self._hardware.profile, row) for row in positions), strict=True
        )
        seen = {
            "joint_positions": positions,
            "joint_velocities": self._arm.velocities.linear(times),
            "tool_pose": np.array(poses),
            "tool_jacobian": np.array(jacobians).reshape(len(times), -1),
        }
        for name, found in self._objects.items():
            seen[f"{name}_pose"] = one_sign(found.poses.poses(times))
        if self._gripper:
            seen["gripper_position"] = self._gripper.closure(times)
        return seen

    def _followed(
        self, times: Array, moved: Array, seen: dict[str, Array], sensed: Mask
    ) -> tuple[Array, Mask] | None:
        """The commands, and where they are unknown. None if the motion stands in for them."""
        if self._commands is None:
            return None
        margin = round(MARGIN / self._period)
        ticks = np.arange(-margin, len(times) + margin)
        told, lapsed = self._commands.at(times[0] + ticks * self._period)
        # A joystick falls silent when it is let go. Only if the arm moves was something lost.
        lost = lapsed[margin:-margin] & (np.abs(seen["joint_velocities"]).max(axis=1) > _AT_REST)
        known = ~widened(~sensed | lost, 1, 1) & (times + self._period <= self.extent[1])
        in_other_frame, source = None, self._mapping.arm
        if source.mode == "twist":
            twists = _twists(moved, seen)
            moved, in_other_frame = twists if source.frame == "base" else twists[::-1]
        comparison = CommandsAndMotion(told, moved, known, self._period, source.mode == "twist")
        factors, unexplained, note = check_following(comparison, in_other_frame, self._mapping)
        self.followed.append(comparison.gains.usual)
        if note:
            self.notes.append(note)
        return None if factors is None else (told[margin:-margin] * factors, lost | unexplained)

    def _gripper_at(self, times: Array) -> Array:
        """A gripper keeps its last command. Before the first, its own motion stands in."""
        assert self._gripper is not None
        measured, middle = self._gripper.closure(times + self._period), times + self._period / 2
        if (commands := self._gripper.commands) is None:
            return measured
        return np.where(np.isfinite(commands.age(middle))[:, None], commands.held(middle), measured)


def _twists(velocities: Array, seen: dict[str, Array]) -> tuple[Array, Array]:
    """The tool's motion along the axes of the base, and along its own."""
    jacobians = seen["tool_jacobian"].reshape(len(velocities), 6, -1)
    in_base = np.einsum("tij,tj->ti", jacobians, velocities)
    to_tool = inverse(list(seen["tool_pose"].T[3:]))
    parts = (*rotate(to_tool, in_base.T[:3]), *rotate(to_tool, in_base.T[3:]))
    return in_base, np.column_stack(parts)
