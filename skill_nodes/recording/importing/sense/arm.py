"""Could this arm have produced these joint states, and do its velocities add up to its motion?"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import ANGLES, TopicMapping
from skill_nodes.recording.importing.sense import glitches
from skill_nodes.recording.importing.series import (
    MAX_BLEND,
    Mask,
    Series,
    integral,
    noise,
    wrapped,
)
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.joint_tracker import JointTracker, longest_step

NAME = "the arm's joint states"
_RANGE_SLACK = 0.1
"""How far beyond its range a joint may read, in rad or m."""
_FORGOTTEN = 2.0
"""After a silence of so many s, a joint may be on another turn."""
_WINDOW = 0.1
"""Velocities are compared with the motion from this long before to this long after, in s."""
_SLOPE = 0.02
"""The same for the motion that a velocity is derived from."""


class ArmReadings(NamedTuple):
    """In rad and rad/s, with a column for each joint and no jumps of a whole turn.

    Attributes:
        leaps: When the arm went somewhere faster than it can, and stayed there, in s.
        unit: That of the recorded angles, in rad.
        opposed: The joints whose reported velocities were the negative of their motion.
    """

    positions: Series
    velocities: Series
    leaps: Array
    unit: float
    opposed: Mask


def check_arm(joints: Mapping[str, Series], mapping: TopicMapping, notes: list[str]) -> ArmReadings:
    hardware, count = mapping.hardware, len(mapping.hardware.arm.joints)
    table, unit = _in_radians([joints[name] for name in hardware.arm.joints], mapping, notes)
    _require_rate(table.times, hardware)
    speeds = np.array([joint.speed for joint in hardware.profile.joints])

    def reachable(start: Array, end: Array, elapsed: Array) -> Mask:
        steps = np.abs(wrapped(end - start))[:, :count]
        return np.asarray((steps <= longest_step(speeds, elapsed[:, None])).all(axis=1))

    def without(unusable: Mask, reason: str) -> Series:
        return glitches.left_out(table, unusable, NAME, reason, notes)

    zero = np.asarray(~table.values[:, :count].any(axis=1))
    if (zero[:-1] != zero[1:])[glitches.leaps(table, reachable)].any():
        table = without(zero, "every joint jumps to zero")
    table = without(glitches.excursions(table, reachable), "they jump away and back")
    table = without(glitches.frozen(table.times, table.values[:, :count]), "they are frozen")
    for column, name in enumerate(hardware.arm.joints):
        stuck = glitches.frozen(table.times, table.values[:, [column]])
        table = without(stuck, f"the encoder of {name} is frozen")
    positions = _unwrapped(Series(table.times, table.values[:, :count]), hardware)
    _require_possible(positions, hardware)
    leaps = table.times[glitches.leaps(table, reachable) + 1]
    if not len(leaps):
        positions = Series(table.times, glitches.without_stairs(*positions))
    velocities, opposed = _velocities(positions, table.values[:, count:], unit, mapping, notes)
    return ArmReadings(positions, Series(table.times, velocities), leaps, unit, opposed)


def check_signs(arm: ArmReadings, told: Array | None, hardware: Hardware) -> None:
    """Where a joint's positions and velocities go opposite ways, the commands decide.

    Args:
        told: The commanded joint velocities at each reading, with the signs that were recorded.
    """
    for column in np.flatnonzero(arm.opposed):
        name, moved = hardware.arm.joints[column], arm.velocities.values[:, column]
        wanted = np.zeros_like(moved) if told is None else told[:, column]
        clear = 0.5 * np.linalg.norm(moved) * np.linalg.norm(wanted)
        if moved @ wanted < -clear:
            raise InputError(
                f"the positions of {name} have the wrong sign, since its velocities and its "
                "commands both go the other way; correct the driver, and record again"
            )
        if moved @ wanted <= clear:
            raise InputError(
                f"the positions and velocities of {name} go opposite ways, and the recording does "
                "not show which are right; correct the driver, or if you have seen on the arm that "
                "the positions are right, set `arm: {velocities: derived}`"
            )


def units_of(positions: Array, hardware: Hardware) -> Array:
    """For each joint, 1, or a degree in rad if the arm can stand at `positions` only so."""
    turning = np.logical_not(hardware.profile.slides)
    low, high = np.array([joint.range for joint in hardware.profile.joints]).T
    degrees = np.where(turning, ANGLES["deg"], 1.0)
    usual = np.median(positions, axis=0)
    farthest = _farthest(hardware)
    if (np.abs(usual) <= farthest)[turning].all():
        return np.ones(len(turning))
    turns = (usual * degrees + turn * turning for turn in (0, math.tau, -math.tau))
    fits = np.any([(low - _RANGE_SLACK < at) & (at < high + _RANGE_SLACK) for at in turns], axis=0)
    possible = fits.all() and (np.abs(usual * degrees) <= farthest).all()
    return degrees if possible else np.ones(len(turning))


def _farthest(hardware: Hardware) -> Array:
    """The largest size of each joint's angle that may be in rad."""
    low, high = np.array([joint.range for joint in hardware.profile.joints]).T
    # Ten turns are more than a joint that turns freely is likely to have made.
    return np.asarray(np.clip(np.maximum(-low, high), math.tau, 10 * math.tau) + _RANGE_SLACK)


def _in_radians(
    joints: list[Series], mapping: TopicMapping, notes: list[str]
) -> tuple[Series, float]:
    """A row of all positions and then all velocities, whenever all joints are known."""
    hardware, found = mapping.hardware, list[str]()
    reason = "a position is missing, NaN or infinite"
    joints = [
        glitches.left_out(joint, ~np.isfinite(joint.values[:, 0]), NAME, reason, found)
        for joint in joints
    ]
    notes += found[:1]
    if stated := mapping.unit_of("arm"):
        units = np.where(hardware.profile.slides, 1.0, stated)
    else:
        _require_one_unit(joints, hardware)
        units = units_of(np.array([[np.median(j.values[:, 0]) for j in joints]]), hardware)
        if units.min() < 1:
            notes.append(f"{NAME} can only be in degrees, and were read so")
    joints = [Series(t, values * unit) for (t, values), unit in zip(joints, units, strict=True)]
    times = max((joint.times for joint in joints), key=len)
    known = np.all([joint.covers(times, hardware.stale_after.arm) for joint in joints], axis=0)
    if not known.any():
        raise InputError(f"{NAME} never give all joints at once; set `stale_after: {{arm: 0.25}}`")
    times = times[known]
    positions = [joint.angles(times)[:, 0] for joint in (Series(t, v[:, :1]) for t, v in joints)]
    velocities = [Series(t, _nan_if_infinite(v[:, 1:])).linear(times)[:, 0] for t, v in joints]
    return Series(times, np.column_stack(positions + velocities)), float(units.min())


def _require_one_unit(joints: list[Series], hardware: Hardware) -> None:
    """A few joints in degrees do not show that the others are, too."""
    turning = np.logical_not(hardware.profile.slides)
    largest = np.array([np.percentile(np.abs(joint.values[:, 0]), 95) for joint in joints])
    in_degrees = turning & (largest > math.tau + _RANGE_SLACK)
    beyond = turning & (largest > _farthest(hardware))
    if beyond.any() and in_degrees.sum() <= turning.sum() / 2:
        names = ", ".join(np.array(hardware.arm.joints)[beyond])
        raise InputError(
            f"{NAME} seem to mix units: {names} cannot be in radians, but most joints look as if "
            "they are; correct the driver, and record again. Only if every joint is in degrees, "
            "set `units: {arm: deg}`"
        )


def _nan_if_infinite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def _require_rate(times: Array, hardware: Hardware) -> None:
    period = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    problem = f"{NAME} come every {period:.2g} s"
    if period > MAX_BLEND + 1e-3:
        raise InputError(f"{problem}, too seldom to show how it moved; publish them more often")
    if period > hardware.stale_after.arm + 1e-3:
        raise InputError(f"{problem}, so all is gaps; set `stale_after: {{arm: {2 * period:.2g}}}`")


def _unwrapped(reported: Series, hardware: Hardware) -> Series:
    """Each joint starts on the turn on which the hardware bridge would put it."""
    profile, (times, angles) = hardware.profile, reported
    trackers = list(map(JointTracker, profile.joints, hardware.joint_ranges(), profile.slides))
    high = np.array([joint.range[1] for joint in profile.joints])
    turning = np.logical_not(profile.slides)
    edges = [0, *(np.flatnonzero(np.diff(times) > _FORGOTTEN) + 1).tolist(), len(times)]
    parts = []
    for start, stop in pairwise(edges):
        first = angles[start]
        # A driver that counts from 0 to a whole turn shows it in a joint beyond its range.
        if (turning & (first > high + _RANGE_SLACK) & (first <= math.tau)).any():
            first = np.where(turning, wrapped(first), first)
        wanted = list(map(JointTracker.first_turn, trackers, first))
        steps = np.diff(angles[start:stop], axis=0, prepend=[wanted])
        turns = np.cumsum(np.round(steps / math.tau), axis=0)
        parts.append(angles[start:stop] - math.tau * turns * turning)
    return Series(times, np.vstack(parts))


def _require_possible(positions: Series, hardware: Hardware) -> None:
    times, values = positions
    fix = (
        "set `units: {arm: deg}` if every joint is in degrees; else check `robot`, and that "
        "`arm: {joints: [...]}` names the joints from the base"
    )
    if glitches.flickers(values, 0.02) and np.median(np.abs(values)) < math.tau:
        raise InputError(f"{NAME} flicker as those of several publishers do; record one driver")
    for name, joint, angles in zip(
        hardware.arm.joints, hardware.profile.joints, values.T, strict=True
    ):
        low, high = joint.range
        if (beyond := np.maximum(low - angles, angles - high)).max() > _RANGE_SLACK:
            worst = beyond.argmax()
            raise InputError(
                f"{name} reads {angles[worst]:.3g} at {times[worst]:.2f} s, but its range is "
                f"{low:g} to {high:g}; {fix}"
            )
        course = Series(times, angles[:, None])
        moved = np.abs(course.linear(times + _WINDOW) - course.linear(times - _WINDOW))[:, 0]
        too_far = moved > longest_step(joint.speed, 2 * _WINDOW)
        if too_far.mean() > 0.3:
            raise InputError(
                f"{name} moves at {np.median(moved[too_far]) / (2 * _WINDOW):.3g} rad/s, but its "
                f"top speed is {joint.speed:g}; raise the profile's `speed` if it is that fast; "
                f"{fix}"
            )


def _velocities(
    positions: Series, reported: Array, unit: float, mapping: TopicMapping, notes: list[str]
) -> tuple[Array, Mask]:
    """The reported ones wherever they add up to the motion, and elsewhere its slope.

    With them come the joints whose reported ones add up to its negative.
    """
    times, values = positions
    first, last = _neighbours(times, _SLOPE, mapping.hardware.stale_after.arm)
    derived = (values[last] - values[first]) / np.maximum(times[last] - times[first], 1e-6)[:, None]
    if mapping.arm.velocities == "derived":
        return np.asarray(derived), np.zeros(values.shape[1], bool)
    known = np.isfinite(reported)
    reported = np.where(known, reported, derived)
    first, last = _neighbours(times, _WINDOW, mapping.hardware.stale_after.arm)
    travel = integral(times, reported)
    moved, told = values[last] - values[first], travel[last] - travel[first]
    floor = 1e-3 + 8 * noise(values)
    size = np.maximum(np.abs(moved), np.abs(told))
    wrong = np.abs(moved - told) > 0.2 * size + floor
    wrong |= ~reported.any(axis=0) & (np.ptp(values, axis=0) > floor)
    useless = wrong.sum(axis=0) > 0.5 * (size > 2 * floor).sum(axis=0)
    if (useless & known.any(axis=0)).any():
        _require_one_pace(moved, told, unit)
        names = np.array(mapping.hardware.arm.joints)[useless & known.any(axis=0)]
        notes.append(
            f"the velocities of {', '.join(names)} do not add up to their motion, so they were "
            "derived from the positions"
        )
    opposed = np.linalg.norm(moved + told, axis=0) < 0.3 * np.linalg.norm(moved, axis=0)
    signed = (reported < 0).any()  # Some drivers report speeds.
    return np.where(wrong | useless, derived, reported), useless & opposed & signed


def _neighbours(times: Array, reach: float, silence: float) -> tuple[list[int], list[int]]:
    """For each time, the places `reach` before and after it, but not across a `silence`."""
    part = np.cumsum(np.diff(times, prepend=times[0]) > silence + 1e-6)
    first = np.searchsorted(times, times - reach + 1e-6, side="right") - 1
    last = np.searchsorted(times, times + reach - 1e-6)
    return (
        np.maximum(first, np.searchsorted(part, part)).tolist(),
        np.minimum(last, np.searchsorted(part, part, side="right") - 1).tolist(),
    )


def _require_one_pace(moved: Array, told: Array, unit: float) -> None:
    """Velocities that are all off by one factor, which is no unit's, may be right after all."""
    if not (told.any() and moved.any()):
        return
    factor = np.sum(moved * told) / np.sum(told**2)
    fits = np.linalg.norm(moved - factor * told) < 0.1 * np.linalg.norm(moved)
    if fits and unit == 1 and abs(factor * ANGLES["deg"] - 1) < 0.1:
        raise InputError(
            f"{NAME} move 57 times as fast as their velocities say; if the positions are degrees, "
            "set `units: {arm: deg}`, or else `arm: {velocities: derived}`"
        )
    if fits and 0.12 < factor < 8 and abs(factor - 1) > 0.15:
        raise InputError(
            f"the joints move {factor:.2g} times as fast as their velocities say; set `arm: "
            "{velocities: derived}` if those are wrong. If the clock is, record a simulation with "
            "--use-sim-time"
        )
