"""Do the fingers agree with the profile, with each other and with their commands?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import ANGLES, TopicMapping, Travel
from skill_nodes.recording.importing.sense import glitches
from skill_nodes.recording.importing.series import Mask, Series
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.robots.hardware.plausibility import FINGER_SLACK

NAME = "the gripper's joint states"
_SETTLING = 0.5
"""How long fingers may take to start after a command, in s."""
_STILL = 0.02
"""As a share of their travel."""
_LIKELY_FACTORS = (-1.0, 1000.0, 1 / ANGLES["deg"], 2.0, 2000.0)
"""A mirrored finger, mm, degrees, and the width between two fingers in m and in mm."""


class GripperReadings(NamedTuple):
    """Closures, from 0 (open) to 1 (closed).

    Attributes:
        fingers: Empty for a binary gripper that reports nothing, and stands as it was last told.
    """

    fingers: list[Series]
    commands: Series | None

    def closure(self, times: Array) -> Array:
        if self.fingers:
            return np.asarray(np.mean([finger.linear(times) for finger in self.fingers], axis=0))
        assert self.commands is not None
        return self.commands.held(times)


def check_gripper(
    signals: Signals, mapping: TopicMapping, angle_unit: float, notes: list[str]
) -> GripperReadings:
    """`angle_unit` is that of the arm's readings, in rad."""
    gripper, source = mapping.hardware.gripper, mapping.gripper
    assert gripper is not None
    travel = Travel(open=gripper.open, closed=gripper.closed)
    names = [name for name in gripper.joints if name in signals.joints]
    fingers = [
        glitches.finite(Series(times, values[:, :1]), name, notes)
        for name, (times, values) in ((name, signals.joints[name]) for name in names)
    ]
    fingers = [_without_glitches(finger, travel, notes) for finger in fingers]
    if fingers:
        closures = _closures([f.values for f in fingers], travel, angle_unit, NAME, "{}", notes)
        fingers = [Series(f.times, c) for f, c in zip(fingers, closures, strict=True)]
        _require_agreement(names, fingers)
    commands = None
    if signals.gripper:
        times, values = glitches.finite(signals.gripper, gripper.topic, notes)
        travel = source.commands or (
            Travel(open=0, closed=1) if source.mode == "binary" else travel
        )
        columns = np.hsplit(values, values.shape[1])
        told = _closures(columns, travel, angle_unit, gripper.topic, "{{commands: {}}}", notes)
        commands = Series(times, np.mean(told, axis=0))
    if not fingers:
        return GripperReadings([], _from_the_start(commands, signals, mapping))
    readings = GripperReadings(fingers, commands)
    _require_following(readings, travel, gripper.topic)
    return readings


def _without_glitches(finger: Series, travel: Travel, notes: list[str]) -> Series:
    """A few readings far beyond the travel are no reason to doubt its unit."""
    beyond = ~_within(finger.values[:, 0], travel)
    rare = beyond & (beyond.mean() < 0.05)
    return glitches.left_out(finger, rare, NAME, "a finger is far beyond its travel", notes)


def _closure(positions: Array, travel: Travel) -> Array:
    return (positions - travel.open) / (travel.closed - travel.open)


def _within(positions: Array, travel: Travel) -> Mask:
    return np.abs(_closure(positions, travel) - 0.5) <= 0.5 + FINGER_SLACK


def _closures(
    fingers: Sequence[Array], travel: Travel, unit: float, name: str, line: str, notes: list[str]
) -> list[Array]:
    """`line` is the setting that would mend them, with a place for `open` and `closed`."""

    def fits(positions: Array) -> bool:
        return bool(_within(positions, travel).all())

    if unit != 1 and not any(map(fits, fingers)):
        converted = [unit * finger for finger in fingers]
        fingers = converted if any(map(fits, converted)) else fingers
    mirrored = [not fits(finger) and fits(-finger) for finger in fingers]
    if any(mirrored) and any(map(fits, fingers)):
        notes.append(f"a finger in {name} has the opposite sign of the others, and was read so")
        fingers = [-f if flip else f for f, flip in zip(fingers, mirrored, strict=True)]
    if all(map(fits, fingers)):
        return [_closure(finger, travel) for finger in fingers]
    values = np.concatenate(fingers)
    ends = sorted((values.min(), values.max()), reverse=bool(travel.open > travel.closed))
    for factor in _LIKELY_FACTORS:
        if fits(values / factor) and np.abs(values / factor).max() > 0.3 * abs(travel.open):
            ends = [factor * travel.open + 0, factor * travel.closed + 0]
            break
    setting = line.format(f"{{open: {ends[0]:.4g}, closed: {ends[1]:.4g}}}")
    raise InputError(
        f"{name} go from {values.min():.4g} to {values.max():.4g}, but open is {travel.open:g} and "
        f"closed is {travel.closed:g}; give their own ends, such as `gripper: {setting}`"
    )


def _require_agreement(names: Sequence[str], fingers: Sequence[Series]) -> None:
    """An object may stop one finger before another. It does not turn one round, or kill it."""
    if any(glitches.flickers(finger.values, 0.3) for finger in fingers):
        raise InputError(f"{NAME} flicker as those of two publishers do; record one driver")
    courses = np.hstack([finger.linear(fingers[0].times) for finger in fingers])
    spans = np.ptp(courses, axis=0)
    if spans.max() < 0.2:
        return
    lead = int(np.argmax(spans > 0.9 * spans.max()))
    centred = courses - courses.mean(axis=0)
    odd = (spans == 0) | ((spans > 0.2) & (centred[:, lead] @ centred < 0))
    if odd.any():
        raise InputError(
            f"{', '.join(np.array(names)[odd])} does not move with {names[lead]}; name the fingers "
            f"that are right, as in `gripper: {{joints: [{', '.join(np.array(names)[~odd])}]}}`"
        )


def _require_following(readings: GripperReadings, travel: Travel, topic: str) -> None:
    """Fingers that have come to rest may be less closed than they were told, but not more."""
    commands, times = readings.commands, readings.fingers[0].times
    if commands is None:
        return
    earlier = times - _SETTLING
    told, closure = commands.held(times)[:, 0], readings.closure(times)[:, 0]
    settled = np.isfinite(commands.age(earlier)) & readings.fingers[0].covers(earlier, _SETTLING)
    settled &= np.abs(commands.held(earlier)[:, 0] - told) < _STILL
    settled &= np.abs(readings.closure(earlier)[:, 0] - closure) < _STILL
    opened, closed = settled & (told < 0.3), settled & (told > 0.7)
    stays_shut = opened.sum() > 2 and np.median((closure - told)[opened]) > 0.3
    stays_open = closed.sum() > 2 and closure[closed].max() < _STILL
    if stays_shut or stays_open:
        swapped = f"{{open: {travel.closed:g}, closed: {travel.open:g}}}"
        raise InputError(
            f"the fingers stay {'shut' if stays_shut else 'open'} against the commands on {topic}; "
            f"set `gripper: {{commands: {swapped}}}` if those mean the opposite, or `gripper: "
            "{mode: measured}` if they were not followed"
        )


def _from_the_start(commands: Series | None, signals: Signals, mapping: TopicMapping) -> Series:
    """The commands of a gripper without joint states, from the first episode on."""
    start = signals.joints[mapping.hardware.arm.joints[0]].times[0]
    if signals.active and signals.active.values.any():
        start = signals.active.times[signals.active.values[:, 0].argmax()]
    if commands and commands.times[0] <= start + mapping.hardware.stale_after.gripper:
        return commands
    if not mapping.gripper.initially:
        raise InputError(
            "the gripper has no joint states, and no command says how it stands at first; set "
            "`gripper: {initially: open}` or `gripper: {initially: closed}`"
        )
    times, values = commands or (np.empty(0), np.empty((0, 1)))
    first = float(mapping.gripper.initially == "closed")
    return Series(np.append(start, times), np.vstack(([first], values)))
