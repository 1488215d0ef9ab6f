"""What becomes of a skill's command to an arm that measures the wrench on its tool."""

import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from skill_nodes.options.cartesian import least_squares, slowed
from skill_nodes.options.compliant import COMPLIANCE, Gains, compliance_group
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.poses import inverse
from skill_nodes.options.spec import Array, Command, Observation, WorldSpec
from skill_nodes.robots.force.admittance import ZERO, Admittance, Spatial, turned
from skill_nodes.robots.force.limit import ForceGuard, ForceLimit
from skill_nodes.robots.force.oscillation import OscillationWatch

_HAND_OVER = 0.5
"""In real time, commands may pause for so many s between two skills."""
_OLDEST_WRENCH = 0.1
"""In s. No compliant arm is steered by an older one."""
_CREEP = 1e-4
"""In m/s. A skill that presses more slowly is holding still, and is held back but does not fail."""
_LONGEST_LAG = 0.3
"""In s. By then the load shows what a command has done."""
_WRONG_WAY = (
    "and grew while the arm moved the way that it points; free the tool, and check the sensor's "
    "frame and the sign of its `scale`"
)


def with_compliance(
    world: WorldSpec, limit: ForceLimit, external_frame: str | None = None
) -> WorldSpec:
    """`world` with the group `compliance`, which a skill gets only by naming it."""
    group = compliance_group(limit.force, limit.torque, external_frame)
    on_request = (*world.on_request, COMPLIANCE)
    return replace(world, groups={**world.groups, COMPLIANCE: group}, on_request=on_request)


class ForceControl:
    """Compliance, and the force limit beneath it. Call `feel` and `steer` once on each tick.

    Args:
        external: As for `Admittance`.
    """

    def __init__(self, world: WorldSpec, limit: ForceLimit, external: bool = False) -> None:
        self._period = period = 1 / world.rate
        self._speeds = world.group("arm").high
        self._guard = ForceGuard(limit, period)
        self._law = Admittance(period, external)
        self._watch = OscillationWatch(period)
        self._external = external
        self._gains: Gains | None = None
        self._wrench: Spatial = ZERO
        self._age = 0.0
        self._idle_for = math.inf
        self._trip: Outcome | None = None
        self._commanded = deque([np.zeros(len(self._speeds))], math.ceil(_LONGEST_LAG / period))
        self._just_tripped = False
        self._way_out_unknown = False

    @property
    def overloaded(self) -> bool:
        """Whether the last load was over the limit."""
        return self._guard.level > 1

    def feel(self, wrench: Spatial, load: Spatial, age: float = 0.0) -> None:
        """Take a reading that is `age` s old. `wrench` is tared, and `load` is not."""
        self._wrench, self._age = wrench, age
        driven = self._idle_for < _HAND_OVER
        if self._guard.feel(load, driven):
            self._fail(self._guard.excess(), Cause.FORCE_LIMIT)
            self._just_tripped = driven
        self._way_out_unknown &= self.overloaded

    def steer(self, command: Command, observation: Observation, pace: float = 1.0) -> Array | None:
        """The joint velocities to follow, or None to stop.

        Args:
            observation: The last one, for `tool_pose` and `tool_jacobian`.
            pace: The share of them that the arm will follow.
        """
        guard, velocities = self._guard, None if self._trip else command.get("arm")
        self._idle_for = self._idle_for + self._period if velocities is None else 0.0
        if velocities is not None and not self._just_tripped:
            self._commanded.append(velocities)
        compliant = velocities is not None and COMPLIANCE in command
        if not compliant:
            self._pause(observation)
        if not (compliant or guard.yielding or self.overloaded):
            return velocities

        jacobian = observation["tool_jacobian"].reshape(6, -1)
        rotation = observation["tool_pose"].tolist()[3:]

        def pressing_speed(joints: Array) -> float:
            return guard.pressing_speed(turned(inverse(rotation), jacobian.dot(joints)))

        # With a sensor of the wrong sign, the arm seems to have been pulled, and must not follow.
        if self._just_tripped:
            pulled = [pressing_speed(joints) < -_CREEP for joints in self._commanded]
            if pulled[-1]:
                guard.stop_yielding()
            self._just_tripped = False
            self._way_out_unknown |= all(pulled)
        if self._way_out_unknown:
            if velocities is not None:
                self._fail(f"{guard.excess()}, {_WRONG_WAY}", Cause.FORCE_LIMIT)
            return None
        if velocities is not None and compliant:
            self._gains = gains = Gains.of(command[COMPLIANCE])
            velocities = self._comply(velocities, gains, jacobian, rotation, pace)
        if velocities is not None and self.overloaded:
            speed = pressing_speed(velocities)
            if speed > _CREEP:
                self._fail(f"{guard.excess()}, so the arm may only back away", Cause.FORCE_LIMIT)
            velocities = None if speed > 0 else velocities
        # A compliant arm yields already, and to yield twice as fast could make it bounce.
        if guard.yielding and not (compliant and velocities is not None):
            retreat = least_squares(jacobian, np.array(turned(rotation, guard.retreat(pace))))
            velocities = retreat if velocities is None else velocities + retreat
        return None if velocities is None else slowed(velocities, self._speeds)

    def halt(self) -> None:
        """The arm must not move, even to yield."""
        self._guard.stop_yielding()
        self._idle_for, self._just_tripped = math.inf, False

    def take_trip(self) -> Outcome | None:
        """How the skill that drives the arm must end, if anything has tripped since last asked."""
        trip, self._trip = self._trip, None
        return trip

    def _pause(self, observation: Observation) -> None:
        """A tick with no compliant command. The arm's own controller goes on giving way."""
        if self._external and self._gains:
            self._law.twist(ZERO, self._wrench, self._gains, observation["tool_pose"].tolist()[3:])
        elif not 0 < self._idle_for < _HAND_OVER:
            self._law.offset = ZERO

    def _comply(
        self, velocities: Array, gains: Gains, jacobian: Array, rotation: list[float], pace: float
    ) -> Array | None:
        reference = jacobian.dot(velocities)
        wanted = reference.tolist()
        if self._age > _OLDEST_WRENCH:
            self._fail(f"tool_wrench is {self._age:.2f} s old, too old for a compliant arm")
        elif self._watch.oscillates(self._wrench, wanted, gains.damping):
            self._fail("the tool oscillates in contact; raise linear_damping and angular_damping")
        else:
            twist = self._law.twist(wanted, self._wrench, gains, rotation, pace)
            return velocities + least_squares(jacobian, np.subtract(twist, reference))
        return None

    def _fail(self, reason: str, cause: Cause = Cause.NONE) -> None:
        self._trip = self._trip or Outcome(Status.FAILED, reason, cause=cause)
