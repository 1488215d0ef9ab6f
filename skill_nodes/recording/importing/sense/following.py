"""Do the commands explain the motion? Compares them over short windows of one episode.

An arm follows late and smoothly, and contact holds it back. None of that makes a command wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import ANGLES, LENGTHS, TopicMapping
from skill_nodes.recording.importing.sense.gains import JointGains, joint_gains
from skill_nodes.recording.importing.series import Mask, Series, noise, stretches, widened

MARGIN = 2.0
"""Commands are needed from this long before an episode until this long after it, in s."""
_WINDOW = 0.4
_MAX_WINDOWS = 2000
_DELAYS = (0.0, 0.02, 0.04, 0.07, 0.1, 0.14, 0.18, 0.24, 0.3, -0.03)
_RISE_TIMES = (0.0, 0.1, 0.2, 0.4)
"""How late and how gradually a controller may act, in s."""
_LEVER = 0.2
"""Weighs a tool's turning against its travel, in m."""
_SPEED_TOLERANCE = 0.15
_UNITS = (LENGTHS["mm"], LENGTHS["cm"], ANGLES["deg"])
_FIX = "set `arm: {mode: measured}` to learn from the motion itself"


class UnexplainedMotionError(InputError):
    """An episode's commands are not those of its motion.

    Attributes:
        suspects: The columns of the commands that are in use, and not shown to be followed.
    """

    def __init__(self, message: str, suspects: Mask) -> None:
        super().__init__(message)
        self.suspects = suspects


class Correction(NamedTuple):
    """How an episode's commands become its actions.

    Attributes:
        factors: Multiply each command. None if the measured motion must take their place.
        unexplained: The ticks at which the arm did something else than it was told.
    """

    factors: Array | None
    unexplained: Mask
    note: str = ""


class _Fit(NamedTuple):
    """The travel that was `told` in each window, with the error that is left after a `gain`."""

    error: float
    gain: float
    told: Array


@dataclass(frozen=True)
class CommandsAndMotion:
    """Velocities with a row for each tick, of joints or as twists.

    Attributes:
        told: It reaches `MARGIN` beyond the episode on either side.
        known: The ticks at which both the motion and the command are.
        period: Of the ticks, in s.
    """

    told: Array
    moved: Array
    known: Mask
    period: float
    is_twist: bool

    @cached_property
    def length(self) -> int:
        """Of a window, in ticks."""
        return max(1, min(round(_WINDOW / self.period), int(self.known.sum()) // 4))

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        starts = np.flatnonzero(~widened(~self.known, self.length, 0)[: -self.length])
        return starts[:: len(starts) // _MAX_WINDOWS + 1]

    @cached_property
    def travel(self) -> Array:
        """How far the arm moved in each window."""
        course = self._course(self.moved)
        return np.asarray(course[self.starts + self.length] - course[self.starts])

    @cached_property
    def floor(self) -> float:
        """Less travel than this may be noise, in rad or m."""
        scatter = norm(noise(self._course(self.moved[self.known])))
        return float(0.002 * (_LEVER if self.is_twist else 1) + 5 * scatter)

    @cached_property
    def moving(self) -> Mask:
        return np.asarray(norm(self.travel, axis=1) > 2 * self.floor)

    @cached_property
    def gains(self) -> JointGains:
        if len(self.starts) < 5:
            return JointGains(
                np.full(self.told.shape[1], np.nan), np.zeros(self.told.shape[1], bool)
            )
        return joint_gains(self.travel, (fit.told for fit in self._fits), self.floor)

    @cached_property
    def fit(self) -> _Fit:
        """The best response of a controller. Of those that are as good, the nearest to gain 1."""
        fits = self._fits
        least = min(fit.error for fit in fits)
        return min((f for f in fits if f.error <= least + 0.03), key=lambda f: abs(f.gain - 1))

    def fit_with(self, delay: float, rise: float) -> _Fit:
        lags = delay + rise * np.array([0.1, 0.3, 0.5, 0.7, 0.9] if rise else [0.0])
        first = (self.starts + np.round((MARGIN - lags[:, None]) / self.period)).astype(int)
        told = (self._told_course[first + self.length] - self._told_course[first]).mean(axis=0)
        return _Fit(*_error_and_gain(self.travel[self.moving], told[self.moving]), told)

    def error_after(self, delay: float) -> float:
        """In the windows whose commands, so much earlier, still lie within the episode."""
        first = self.starts - delay / self.period
        inside = self.moving & (first >= 0) & (first + self.length <= len(self.known))
        if inside.sum() < max(0.4 * self.moving.sum(), 2 * self.length):
            return 1.0
        return _error_and_gain(self.travel[inside], self.fit_with(delay, 0).told[inside])[0]

    def is_beaten_by(self, error: float) -> bool:
        """Whether a fit with this error is so much better that it must be the right one."""
        return self.fit.error > 0.1 and error < min(0.15, self.fit.error / 3)

    def ticks_of(self, windows: Mask) -> Mask:
        marked = np.zeros(len(self.known), bool)
        marked[self.starts[windows]] = True
        return widened(marked, 0, self.length - 1)

    def refusal(self, topic: str, problem: str) -> UnexplainedMotionError:
        moves = (np.abs(self.travel) > 2 * self.floor).any(axis=0)
        in_use = np.asarray(moves | self.fit.told.any(axis=0))
        suspects = in_use & ~self.gains.usual
        message = f"the commands on {topic} do not explain the motion{problem}"
        return UnexplainedMotionError(message, suspects if suspects.any() else in_use)

    @cached_property
    def _fits(self) -> list[_Fit]:
        return [self.fit_with(*response) for response in product(_DELAYS, _RISE_TIMES)]

    @cached_property
    def _told_course(self) -> Array:
        return self._course(self.told)

    def _course(self, velocities: Array) -> Array:
        weights = np.repeat((1, _LEVER), 3) if self.is_twist else 1
        steps = np.vstack((np.zeros(velocities.shape[1]), velocities * weights * self.period))
        return np.asarray(np.cumsum(steps, axis=0))


def check_following(
    seen: CommandsAndMotion, in_other_frame: Array | None, mapping: TopicMapping
) -> Correction:
    """`in_other_frame` is the motion of a twist's tool, along the axes that were not mapped."""
    topic, ones = mapping.hardware.arm.topic, np.ones(seen.moved.shape[1])
    nowhere = np.zeros(len(seen.known), bool)
    if len(seen.starts) < 5:
        return Correction(ones, nowhere)
    if not seen.moving.any():
        if np.median(norm(seen.fit.told, axis=1)) < 5 * seen.floor:
            return Correction(ones, nowhere)
        return Correction(ones, ~nowhere, _never_followed(topic))
    if seen.fit.error > 0.1:
        for problem, error in _other_readings(seen, in_other_frame, mapping):
            if seen.is_beaten_by(error):
                raise seen.refusal(topic, f": {problem}")
    if not seen.is_twist and seen.gains.odd.any():
        raise seen.refusal(topic, f": {_odd_gains(seen.gains, mapping)}")
    factors = _factors(seen)
    if scaled := (factors != 1).any():
        seen = replace(seen, told=seen.told * factors)
    has_targets = mapping.arm.mode in ("position", "trajectory")
    strays = _strays(seen)
    if _speed_varies(seen) or (
        has_targets and (scaled or strays.any()) and _on_path(seen, factors)
    ):
        note = f"the arm followed {topic} at a speed of its own, so its motion gave the actions"
        return Correction(None, nowhere, note)
    if strays.sum() > 0.3 * seen.moving.sum() or seen.fit.error > 0.85:
        raise seen.refusal(topic, f"; check `topic` and `mode` under `arm`, or {_FIX}")
    dead = ~seen.travel.any(axis=1) & (norm(seen.fit.told, axis=1) > 5 * seen.floor)
    unexplained = strays | dead
    for run in stretches(unexplained):  # A controller's overshoot strays too, but not for long.
        unexplained[run.start : run.stop] = len(run) > seen.length
    note = ""
    if scaled:
        shown = " and ".join(f"{factor:.2g}" for factor in dict.fromkeys(factors.tolist()))
        note = f"the arm moved {shown} times as fast as {topic} says, so the commands were scaled"
    return Correction(factors, seen.ticks_of(unexplained), note)


def check_targets(targets: Series, measured: Series, mapping: TopicMapping) -> None:
    """Refuse lists of joint positions that are the arm's only in another order."""
    chosen = slice(None, None, len(targets.times) // _MAX_WINDOWS + 1)
    told, found = targets.values[chosen], measured.linear(targets.times[chosen])
    apart = np.abs(np.remainder(found[:, :, None] - told[:, None] + np.pi, 2 * np.pi) - np.pi)
    costs = np.median(apart, axis=0)
    order = _assignment(costs)
    if np.trace(costs) > max(0.2, 4 * costs[range(len(order)), order].sum()):
        topic = mapping.hardware.arm.topic
        raise InputError(f"the arm is not where {topic} puts it: {_reordered(order, mapping)}")


def _error_and_gain(moved: Array, told: Array) -> tuple[float, float]:
    """By least squares. The error is a share of the motion."""
    gain = max(float(np.sum(moved * told)), 0) / max(float(np.sum(told**2)), 1e-30)
    return float(norm(moved - gain * told) / max(float(norm(moved)), 1e-15)), gain


def _never_followed(topic: str) -> str:
    return (
        f"the arm never moved in an episode, though {topic} told it to; its controller was "
        "inactive or its driver frozen, so record that again"
    )


def _other_readings(
    seen: CommandsAndMotion, in_other_frame: Array | None, mapping: TopicMapping
) -> Iterator[tuple[str, float]]:
    """Other ways to read the commands, each with the line that says so and its error."""
    source, moved = mapping.arm, seen.travel[seen.moving]
    if in_other_frame is not None:
        frame = "tool" if source.frame == "base" else "base"
        problem = f"they are along the {frame}'s axes; set `arm: {{frame: {frame}}}`"
        yield problem, replace(seen, moved=in_other_frame).fit.error
    for delay in (0.04, 0.2):
        told = seen.fit_with(delay, 0).told[seen.moving]
        told = told * norm(moved) / max(float(norm(told)), 1e-15)
        if source.mode in ("velocity", "position"):
            order = _assignment(norm(moved[:, :, None] - told[:, None], axis=0))
            yield _reordered(order, mapping), replace(seen, told=seen.told[:, order]).fit.error
        if source.mode in ("velocity", "twist"):
            signs = np.where(np.sum(moved * told, axis=0) < -0.5 * np.sum(told**2, axis=0), -1, 1)
            problem = f"some have the opposite sign; set {_scale_line(signs, mapping)}"
            yield problem, replace(seen, told=seen.told * signs).fit.error
    if not seen.is_twist and (dead := ~seen.moved[seen.known].any(axis=0)).any():
        names = ", ".join(np.array(mapping.hardware.arm.joints)[dead & seen.told.any(axis=0)])
        problem = f"{names} never moves; mend its encoder or its drive, and record again"
        yield problem, replace(seen, told=seen.told * ~dead).fit.error
    delays = np.arange(-1.5, 1.5, 0.04).tolist()
    error, delay = min((seen.error_after(delay), delay) for delay in delays)
    problem = f"it comes {abs(delay):.2f} s {'after' if delay > 0 else 'before'} them; set "
    problem += f"`arm: {{delay: {source.delay + delay:.2f}}}`"
    yield problem + (", or `clock: stamps` if the joint states came late" * (delay > 0)), error


def _odd_gains(gains: JointGains, mapping: TopicMapping) -> str:
    """A wrong gear ratio in the readings looks just like a wrong factor in the commands."""
    names = ", ".join(np.array(mapping.hardware.arm.joints)[gains.odd])
    shown = ", ".join(f"{gain:.2g}" for gain in gains.relative[gains.odd])
    problem = (
        f"for a given command, {names} moves {shown} times as far as the other joints, so either "
        "its readings or its commands are scaled wrongly; measure a move of it on the arm. If the "
        "readings are wrong, correct the driver and record again. If they are right, "
    )
    if mapping.arm.mode != "velocity":
        return problem + _FIX
    return f"{problem}set {_scale_line(np.where(gains.odd, gains.relative, 1), mapping)}"


def _scale_line(factors: Array, mapping: TopicMapping) -> str:
    """The mapping line that multiplies the commands by a further factor for each column."""
    listed = factors[[mapping.hardware.arm.joints.index(j) for j in mapping.arm.order] or ...]
    scale = ", ".join(f"{factor:.3g}" for factor in listed * mapping.arm.scale)
    return f"`arm: {{scale: [{scale}]}}`"


def _assignment(costs: Array) -> list[int]:
    """For each joint, the column that suits it. Columns are swapped for as long as that helps."""
    order, improved = list(range(len(costs))), True
    while improved:
        improved = False
        for one, other in product(range(len(order)), repeat=2):
            now = costs[one, order[one]] ** 2 + costs[other, order[other]] ** 2
            if costs[one, order[other]] ** 2 + costs[other, order[one]] ** 2 < 0.9 * now:
                order[one], order[other], improved = order[other], order[one], True
    return order


def _reordered(order: list[int], mapping: TopicMapping) -> str:
    joints = mapping.hardware.arm.joints
    names = (joints[order.index(joints.index(name))] for name in mapping.arm.order or joints)
    return f"its joints are in another order; set `arm: {{order: [{', '.join(names)}]}}`"


def _factors(seen: CommandsAndMotion) -> Array:
    """What turns the commands into the speeds that the arm kept: a unit, or speed scaling."""
    factors = np.ones(seen.moved.shape[1])
    if seen.is_twist and seen.fit.error > 0.1:
        moved, told = seen.travel[seen.moving], seen.fit.told[seen.moving]
        parts = [(norm(moved[:, p]), norm(told[:, p])) for p in (slice(3), slice(3, 6))]
        if np.all(parts):
            apart = np.repeat([_rounded(float(ours / theirs)) for ours, theirs in parts], 3)
            if seen.is_beaten_by(replace(seen, told=seen.told * apart).fit.error):
                return apart
    gains = _free_gains(seen)
    enough = len(gains) > 0.2 * seen.moving.sum()
    if not enough and not 0.1 < seen.fit.gain < 1:  # Contact alone does not explain that.
        return factors * _rounded(seen.fit.gain or 1.0)
    return factors * _rounded(float(np.median(gains))) if enough else factors


def _rounded(gain: float) -> float:
    return next((unit for unit in (1.0, *_UNITS) if abs(gain / unit - 1) < _SPEED_TOLERANCE), gain)


def _free_gains(seen: CommandsAndMotion) -> Array:
    """Travel per command, in the windows where the arm went the way it was told, unhindered."""
    moved, told = norm(seen.travel, axis=1), np.maximum(norm(seen.fit.told, axis=1), 1e-15)
    along = seen.moving & (np.sum(seen.travel * seen.fit.told, axis=1) > 0.95 * moved * told)
    if not along.any():
        return np.empty(0)
    expected = np.percentile((moved / told)[along], 75) * told
    stalled = (expected > 2 * seen.floor) & (moved < 0.1 * expected + seen.floor)
    free = along & ~widened(stalled, seen.length, seen.length)
    return np.asarray((moved / told)[free])


def _speed_varies(seen: CommandsAndMotion) -> bool:
    gains = _free_gains(seen)
    mostly_free = len(gains) > 0.6 * seen.moving.sum()
    return bool(mostly_free and (np.abs(np.log(gains)) > 0.35).mean() > 0.25)


def _strays(seen: CommandsAndMotion) -> Mask:
    """Contact takes away a part of the command. It adds nothing, and turns nothing round."""
    told = seen.fit.told
    allowed = 0.85 * norm(told, axis=1) + 2 * seen.floor
    return np.asarray(seen.moving & (norm(seen.travel - told / 2, axis=1) > allowed))


def _on_path(seen: CommandsAndMotion, factors: Array) -> bool:
    """Whether the arm kept to the path of its targets, as one with speed scaling does."""
    margin = round(MARGIN / seen.period)
    path = np.cumsum(seen.told[margin:-margin] / factors, axis=0) * seen.period
    went = np.cumsum(seen.moved, axis=0) * seen.period
    path, went = path[:: len(path) // _MAX_WINDOWS + 1], went[:: len(went) // 100 + 1]
    off = norm(went[:, None] - path, axis=2).min(axis=1)
    return bool(off.max() < 0.15 * norm(np.ptp(went, axis=0)) + 2 * seen.floor)
