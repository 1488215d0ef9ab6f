"""A real arm as a world: what is sent to its driver on each tick, and when it may not move."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from skill_nodes.options.spec import Array, Command, Observation
from skill_nodes.options.world import World
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.limits import CRUISE_TICKS, Limiter, Waypoint
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.sensors import Sensors

_COMMAND_LAG = 0.1
"""How long the arm may take to act on a command, in s."""
_UNSEEN_TICKS = 3
"""In velocity mode, this many of the last commands are taken not to show in the readings yet."""


class Driver(Protocol):
    """The way to an arm's sensors and controllers."""

    def read(self, sensors: Sensors) -> None:
        """Hand over all that has arrived."""

    def problem(self) -> str | None:
        """Why commands would reach nobody."""

    def follow(self, group: str, joints: Sequence[str], points: Sequence[Waypoint]) -> None:
        """Send a trajectory to the controller of `arm` or `gripper`."""

    def forward(self, group: str, values: Array) -> None:
        """Send velocities to the controller of `arm`, or positions to that of `gripper`."""


class RealArm(World):
    """Each tick is `sense`, then `step`. Nothing else moves the arm: a reset only looks.

    In trajectory mode each motion goes on from the one before, because the measured position lags
    and would pull the arm back. An idle arm is sent nothing, so other programs may move it.

    Attributes:
        speed_scale: The share of each commanded arm velocity that is followed, from 0 to 1.
        latch: Why the arm is stopped until someone sets this to None.
        motion: The newest one.
    """

    def __init__(
        self,
        hardware: Hardware,
        driver: Driver,
        dry_run: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.spec = hardware.world_spec()
        self.hardware = hardware
        self.dry_run = dry_run
        self.speed_scale = 1.0
        self.latch: str | None = None
        self.sensors = Sensors(hardware)
        self._driver = driver
        self._clock = clock
        self._period = 1 / self.spec.rate
        self._limiter = Limiter(hardware)
        self._by_velocity = hardware.arm.mode == "velocity"
        self._lag = hardware.stale_after.arm + _COMMAND_LAG
        self._trail: deque[tuple[float, Array]] = deque()
        self._unseen_velocities: deque[Array] = deque(maxlen=_UNSEEN_TICKS)
        self._problem = self.sensors.problem(clock())
        self.motion = self._limiter.brake(*self.sensors.arm())
        self._began = clock()
        self._idle_from = -math.inf

    @property
    def hindrance(self) -> str | None:
        """Why no skill may drive."""
        return self.latch or self._problem

    @property
    def idle(self) -> bool:
        """Whether the arm was told to rest, often enough to make up for lost messages."""
        left_moving = self._by_velocity and self.motion.at(self._period).velocity.any()
        return self._clock() >= self._idle_from and not left_moving

    def sense(self) -> None:
        self._driver.read(self.sensors)
        now = self._clock()
        self._problem = self.sensors.problem(now) or self._driver.problem()
        if self.hindrance is None and self._goes_on():
            self._check_following(now)

    def reset(self, seed: int) -> Observation:
        return self._observe()

    def step(self, command: Command) -> Observation:
        command = {} if self.hindrance else command
        self._move(command.get("arm"))
        # With no command the gripper's controller keeps its last one, so nothing held is dropped.
        if "gripper" in command and not self.dry_run:
            self._grip(command["gripper"].item())
        return self._observe()

    def qpos(self) -> list[float]:
        return list(self.sensors.arm()[0].tolist())

    def _observe(self) -> Observation:
        """Everything is as measured, but the Jacobian is for where the next command will act.

        Cartesian skills steer by it. One that lags behind the arm tilts the tool as it travels.
        """
        ahead = self.motion.at(self._period).position
        _, jacobian = tool_state(self.hardware.profile, ahead.tolist())
        return {**self.sensors.observation(), "tool_jacobian": jacobian.ravel()}

    def _goes_on(self) -> bool:
        """Whether the arm is on a trajectory of ours."""
        return not (self.idle or self._by_velocity or self.dry_run)

    def _move(self, wanted: Array | None) -> None:
        now = self._clock()
        # A trajectory runs on while this process is held up. A velocity just stays.
        elapsed = self._period if self._by_velocity else now - self._began
        _, position, velocity = self.motion.at(elapsed)
        if not self._goes_on():
            position = self.sensors.arm()[0] + self._period * sum(self._unseen_velocities)
            self._trail.clear()
        if wanted is None:
            self.motion = self._limiter.brake(position, velocity)
        else:
            self.motion = self._limiter.follow(position, velocity, wanted, self.speed_scale)
        self._began = now
        self._trail.append((now, position))
        if wanted is not None or velocity.any():
            self._idle_from = now + self.motion.waypoints[-1].time + self._lag
        # Zeros never end in velocity mode: they also stop an arm that a killed bridge left moving.
        if not self.dry_run and (self._by_velocity or not self.idle):
            self._send_motion()

    def _send_motion(self) -> None:
        if self._by_velocity:
            self._unseen_velocities.append(self.motion.at(self._period).velocity)
            self._driver.forward("arm", self._unseen_velocities[-1])
            return
        # The controller finds its own way to the first point. If that were nearer, it would make
        # up for every late message with a jolt.
        first, rest = self.motion.at(CRUISE_TICKS * self._period), self.motion.waypoints[-1]
        rest = rest._replace(time=max(rest.time, first.time + self._period))
        self._driver.follow("arm", self.hardware.arm.joints, [first, rest])

    def _grip(self, closure: float) -> None:
        gripper = self.hardware.gripper
        positions = np.full(len(gripper.joints), gripper.position(closure))
        if gripper.mode == "position":
            self._driver.forward("gripper", positions)
            return
        # Due at once. A trajectory starts from the measured position, so a slow one that is sent
        # on every tick would never press on what the fingers hold.
        self._driver.follow("gripper", gripper.joints, [Waypoint(0.0, positions, 0 * positions)])

    def _check_following(self, now: float) -> None:
        """Each joint must be near some place where it was lately told to be."""
        while len(self._trail) > 1 and self._trail[1][0] < now - self._lag:
            self._trail.popleft()
        lately = [position for _, position in self._trail]
        lately.append(self.motion.at(now - self._began).position)
        position, velocity = self.sensors.arm()
        errors = np.abs(position - np.clip(position, np.min(lately, 0), np.max(lately, 0)))
        if errors.max() > self.hardware.limits.following_error:
            joint = self.hardware.arm.joints[errors.argmax()]
            self.latch = (
                f"{joint} strayed {errors.max():.2f} rad from its trajectory; "
                "is it blocked, or its controller inactive?"
            )
            # Going on from the trajectory would keep pushing against whatever is in the way.
            self.motion, self._began = self._limiter.brake(position, velocity), now
            self._trail.clear()
