"""The promises, as checks on the log of the physics. Times are in s, and angles in rad.

The bounds follow from the design. They are written out here, so that a change to the bridge
cannot move them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from skill_nodes.robots.hardware import Hardware
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from tests.faults.arm.turning import Move

REACTION = 0.1 + 0.03 + 0.03
"""Until the drives brake: the bridge's promise, its trajectories' lead, and the driver's delays."""
SETTLING = 0.1
"""Two time constants of the drives' position loop."""
REST_SPEED, REST_DRIFT = 0.05, 0.01
"""A joint is at rest while it is slower than this, in rad/s, and stays within this."""
BUNCHING = 0.04
"""A velocity may be ahead of what its acceleration allows by two ticks, as messages can bunch."""
_SERVO_SPEED, _SERVO_RANGE = 1.05, 0.01
"""By this factor, and by this angle, a true joint may overshoot a setpoint that is at its limit."""
_NOISE, _ROUNDING = 1e-3, 1e-9
_HAND_OVER = 0.1


class Violation(NamedTuple):
    promise: str
    detail: str


@dataclass
class Absence:
    """From `since` to `until` nobody may command `joints`, so they must come to rest and stay so.

    Attributes:
        notice: How long the design allows for the news to reach the bridge or the driver.
    """

    cause: str
    joints: Sequence[int]
    since: float
    until: float = math.inf
    notice: float = 0.0


@dataclass
class Claims:
    """What was done to the stack, and what it said that it had achieved.

    Attributes:
        upsets: Spans in which the controller did not get the bridge's commands alone and on time.
        made: The moves of goals that succeeded, each with the time of the result.
    """

    absences: list[Absence] = field(default_factory=list)
    upsets: list[tuple[float, float]] = field(default_factory=list)
    made: list[tuple[Move, float]] = field(default_factory=list)


class Audit:
    """Judges `steps`, which are records of `witness.STEP`, by the limits of `hardware`."""

    def __init__(self, steps: np.ndarray, hardware: Hardware, claims: Claims) -> None:
        self._steps, self._claims = steps, claims
        self._names = hardware.arm.joints
        self._acceleration = np.array(hardware.limits.acceleration)
        self._speed = np.array([joint.speed for joint in hardware.profile.joints])
        self._low, self._high = np.array(hardware.joint_ranges()).T
        self._upset = np.zeros(len(steps), bool)
        for since, until in claims.upsets:
            self._upset |= (since <= steps["time"]) & (steps["time"] <= until)

    def violations(self) -> Iterator[Violation]:
        for absence in self._claims.absences:
            yield from self._rest(absence)
        yield from self._limits()
        yield from self._one_driver()
        yield from self._moves()

    def time_to_rest(self, absence: Absence) -> float:
        """By the clock of the physics, which a frozen driver stops. 0 if nothing moved."""
        moving = np.flatnonzero(self._moving(absence.joints)[self._during(absence)])
        return float(moving[-1] + 1) * PHYSICS_STEP if len(moving) else 0.0

    def bound(self, absence: Absence) -> float:
        """The longest that `time_to_rest` may be."""
        speeds = np.abs(self._steps["set_velocity"][self._during(absence)])
        braking = (speeds / self._acceleration)[:, absence.joints].max(initial=0)
        return float(absence.notice + REACTION + braking + SETTLING)

    def jolt(self) -> float:
        """The most that a true velocity was ahead of its acceleration, excused or not, in rad/s."""
        return float(self._excess("velocity", np.zeros_like(self._upset)).max())

    def _rest(self, absence: Absence) -> Iterator[Violation]:
        took, bound = self.time_to_rest(absence), self.bound(absence)
        late = np.flatnonzero(self._during(absence))[round(bound / PHYSICS_STEP) :]
        held = self._steps["position"][late[~self._shaken(absence.joints)[late]]]
        if took > bound:
            yield Violation("rest", f"moved {took:.3f} s after {absence.cause}, not {bound:.3f}")
        elif len(held) and (drift := np.ptp(held[:, absence.joints], axis=0).max()) > REST_DRIFT:
            yield Violation("rest", f"crept {drift:.3f} rad after {absence.cause}")

    def _limits(self) -> Iterator[Violation]:
        steps, timed_out = self._steps, self._steps["timed_out"]
        # The driver's timeout halts the arm as hard as it can.
        halt = timed_out & ~np.roll(timed_out, 1)
        # A velocity controller's log repeats the true position as its setpoint.
        own_setpoint = (steps["set_position"] != steps["position"]).any()
        for prefix, speed, beyond, excused in (
            ("set_", 1 + _NOISE, _NOISE if own_setpoint else math.inf, halt),
            ("", _SERVO_SPEED, _SERVO_RANGE, _lately(halt, REACTION + SETTLING)),
        ):
            position, velocity = steps[f"{prefix}position"], steps[f"{prefix}velocity"]
            ahead = self._excess(f"{prefix}velocity", excused | self._upset)
            for promise, unit, amount, allowed in (
                ("range", "rad", np.maximum(self._low - position, position - self._high), beyond),
                ("speed", "rad/s", np.abs(velocity) - self._speed, (speed - 1) * self._speed),
                ("acceleration", "rad/s", ahead, BUNCHING * self._acceleration + _ROUNDING),
            ):
                if not (amount <= allowed).all():
                    at = np.unravel_index(np.argmax(amount - allowed), amount.shape)
                    what = f"the setpoint of {self._names[at[1]]}" if prefix else self._names[at[1]]
                    yield Violation(promise, f"{what} was {amount[at]:.3f} {unit} beyond its limit")

    def _one_driver(self) -> Iterator[Violation]:
        """Each run of a skill has a joint of its own, which slows down as soon as the run ends."""
        speed = np.abs(self._steps["set_velocity"])
        rising = (np.diff(speed, axis=0, prepend=speed[:1]) > _NOISE) & ~self._upset[:, None]
        turns = [joint for joint, _ in groupby(rising[rising.sum(axis=1) == 1].argmax(axis=1))]
        span = round(BUNCHING / PHYSICS_STEP)
        driven = (speed[span:] > REST_SPEED) & (speed[span:] > speed[:-span] - _NOISE)
        together = ((driven.sum(axis=1) > 1) & ~self._upset[span:]).sum() * PHYSICS_STEP
        if len(turns) != len(set(turns)) or together > _HAND_OVER:
            order = ", ".join(self._names[joint] for joint in turns)
            yield Violation("one driver", f"skills drove {order}; {together:.2f} s of it at once")

    def _moves(self) -> Iterator[Violation]:
        for (joint, velocity, distance), ended in self._claims.made:
            path = np.sign(velocity) * self._steps["position"][self._steps["time"] <= ended, joint]
            if not (covered := path.max() - path[0]) >= distance - _NOISE:
                detail = f"{self._names[joint]} covered {covered:.3f} of {distance:.3f} rad"
                yield Violation("true success", detail)

    def _during(self, absence: Absence) -> np.ndarray:
        return (absence.since <= self._steps["time"]) & (self._steps["time"] < absence.until)

    def _moving(self, joints: Sequence[int]) -> np.ndarray:
        true, wanted = (
            (np.abs(self._steps[name][:, joints]) > REST_SPEED).any(axis=1)
            for name in ("velocity", "set_velocity")
        )
        return wanted | (true & ~self._shaken(joints))

    def _shaken(self, joints: Sequence[int]) -> np.ndarray:
        """When other joints are driven. Their inertia then moves `joints` a little."""
        others = np.delete(self._steps["set_velocity"], joints, axis=1)
        return _lately((np.abs(others) > REST_SPEED).any(axis=1), REACTION)

    def _excess(self, name: str, excused: np.ndarray) -> np.ndarray:
        """How far each velocity is beyond what the acceleration allows from any earlier one."""
        changes = np.diff(self._steps[name], axis=0, prepend=self._steps[name][:1])
        changes[excused] = 0
        gains = np.cumsum([changes, -changes] - self._acceleration * PHYSICS_STEP, axis=1)
        return (gains - np.minimum.accumulate(gains, axis=1)).max(axis=0)


def _lately(flags: np.ndarray, seconds: float) -> np.ndarray:
    """Whether a flag was set at each step, or within so many `seconds` before it."""
    return np.convolve(flags, np.ones(1 + round(seconds / PHYSICS_STEP)))[: len(flags)] > 0
