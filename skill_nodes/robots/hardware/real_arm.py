"""A real arm as a world: what is sent to its driver on each tick, and when it may not move."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from skill_nodes.errors import FaultError
from skill_nodes.options.compliant import COMPLIANCE, Gains
from skill_nodes.options.intermittent import tested_by
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Array, Command, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.force.control import ForceControl
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.hardware.driver import Driver
from skill_nodes.robots.hardware.latch import Latch
from skill_nodes.robots.hardware.loan import RETURN_TIME, STILL_SPEED, Loan
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.streams import DryStream, Stream, VelocityStream
from skill_nodes.robots.hardware.trajectory_stream import TrajectoryStream
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.sampler import NO_SAMPLES, Sampler

_STILL_FOR, _STILL_WITHIN = 0.2, 0.02
"""An arm is at rest if it has stayed within so many rad for so many s."""


class RealArm(World):
    """Each tick is `sense`, then `step`. Nothing else moves the arm: a reset only looks.

    Attributes:
        speed_scale: The share of each commanded arm velocity that is followed, from 0 to 1.
        stopped: The reason of a latched stop.
        obstacle: What else keeps the arm from moving, as of the last `sense`.
        loan: Set while another program has the arm, and until it is at rest again.
    """

    def __init__(
        self,
        hardware: Hardware,
        driver: Driver,
        latch: Latch,
        dry_run: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.spec = hardware.world_spec()
        self.hardware = hardware
        self.dry_run = dry_run
        self.speed_scale = 1.0
        self._tick = 0
        self._sampler, self._samples = Sampler(self.spec, hardware.sensors.cameras), NO_SAMPLES
        self.sensors = sensors = driver.sensors
        self.stream: Stream
        if dry_run:
            self.stream = DryStream(hardware, sensors, clock)
        elif hardware.arm.mode == "velocity":
            self.stream = VelocityStream(hardware, sensors, clock, driver.forward)
        else:
            self.stream = TrajectoryStream(hardware, sensors, clock, driver.follow)
        self._touch = None
        if sensors.wrench:
            limit, external = hardware.force_limit or ForceLimit(), hardware.admittance_controller
            self._touch = ForceControl(self.spec, limit, external is not None)
        self.stopped = latch.reason
        self.obstacle = sensors.problem(clock())
        self.loan: Loan | None = None
        self._latch = latch
        self._driver = driver
        self._clock = clock
        self._sensed = clock()
        self._let_go_for: str | None = None
        self._seen: Observation = {}
        self._idle_positions: deque[Array] = deque(maxlen=1 + round(_STILL_FOR * self.spec.rate))

    def sense(self, in_use: bool = True) -> None:
        """`in_use` says whether a goal holds the arm."""
        self._driver.update(in_use)
        self._sensed = now = self._clock()
        self.sensors.process(now)
        if rival := self._driver.rival(lent=self.loan is not None):
            self.stream.cede()
        lost = self._driver.problem() or self.sensors.arm_problem(now) or rival
        lost = lost or self._scaling_problem()
        if self.loan:
            self._supervise(self.loan, now, sighted=not lost)
        elif self.stream.idle:
            self._let_go_for = None
        elif not self._let_go_for:
            # The controller may not be on our setpoints, so none may follow until the arm rests.
            self._let_go_for = lost or self._stop_if_straying()
        moved = self._moved_by_others(in_use)
        self.stopped = self._latch.reason
        self.obstacle = lost or self.sensors.problem(now) or self._let_go_for or moved

    @property
    def hindrance(self) -> str | None:
        """Why no skill may drive."""
        return self.stopped or self.obstacle

    @property
    def overloaded(self) -> bool:
        """Whether the load on the tool is over the force limit."""
        return self._touch is not None and self._touch.overloaded

    @property
    def lending_problem(self) -> str | None:
        """Why no other program may have the arm."""
        if isinstance(self.stream, TrajectoryStream) and self.sensors.controller:
            return None
        return (
            "the arm can only be lent through a trajectory controller that publishes its "
            "controller_state; without that, the bridge could not take it back"
        )

    def lend(self) -> None:
        """Let another program drive, until `recall`. There must be no `lending_problem`."""
        assert isinstance(self.stream, TrajectoryStream)
        self.loan = Loan(self.hardware, self.sensors, self.stream, self._driver.cancel_goals)
        self._let_go_for = None

    def recall(self) -> None:
        """Stop whatever another program has the arm do."""
        if self.loan and self.loan.recalled is None:
            self.loan.recall(self._clock())

    def lend_gripper(self) -> None:
        self._driver.withhold_grip()

    def stop(self, reason: str) -> None:
        """Latch a stop."""
        self._driver.withhold_grip()
        self._latch.set(reason)
        self.stopped = self._latch.reason

    def stop_yielding(self) -> None:
        """From now on only a command moves the arm."""
        if self._touch:
            self._touch.halt()

    def reset_stop(self) -> None:
        self._latch.reset()
        self.stopped = None

    def reset(self, seed: int) -> Observation:
        self._tick, self.lag, self._samples = 0, 0.0, NO_SAMPLES
        if self.sensors.force_sensor:
            self.sensors.force_sensor.restart()
        return self._observe()

    def step(self, command: Command) -> Observation:
        # If this process was held up since `sense`, anything may have happened to the arm.
        late = self._clock() - self._sensed > self.hardware.stale_after.arm
        if hindered := late or self.hindrance is not None:
            command = {}
            self._driver.withhold_grip()
        scaling = 0 if self._scaling_problem() else self.sensors.speed_scaling
        self.trip = None
        if self.loan:
            velocities, self.trip = None, self._guard(self.loan)
        else:
            velocities = self._steer(command, hindered, self.speed_scale * scaling)
        if self._let_go_for:
            self.stream.let_go()
        else:
            self.stream.step(velocities, self.speed_scale)
        # With no command the gripper's controller keeps its last one, so nothing held is dropped.
        if "gripper" in command and self.hardware.gripper and not self.dry_run:
            self._driver.grip(self.hardware.gripper.position(command["gripper"].item()))
        if self.sensors.wrench:
            self.sensors.wrench.obey(command)
        self._tick += 1
        self.lag += 1 - self.speed_scale * scaling
        return self._observe()

    def verdict(self) -> Verdict:
        """By the profile's condition, if it has one.

        Raises:
            FaultError: The readings cannot be trusted.
        """
        condition = self.hardware.judge.condition if self.hardware.judge else None
        if condition is None:
            return Verdict()
        if problem := self.sensors.problem(self._clock()):
            raise FaultError(problem)
        for name in tested_by(condition, self.spec.intermittent):
            if problem := self.sensors.objects[name.removesuffix("_pose")].problem(self._clock()):
                raise FaultError(problem)
        return Verdict(self._holds(condition, self._observe(), self._tick))

    def qpos(self) -> list[float]:
        return list(self.sensors.arm()[0].tolist())

    def _steer(self, command: Command, hindered: bool, pace: float) -> Array | None:
        """The arm's velocities after compliance and the force limit, which may set `trip`."""
        touch, wrench = self._touch, self.sensors.wrench
        if not (touch and wrench):
            return command.get("arm")
        if hindered or not self._seen:
            touch.halt()
            return None
        external = self.hardware.admittance_controller and COMPLIANCE in command
        if external and not self._driver.comply(Gains.of(command[COMPLIANCE])):
            command = {}
        touch.feel(wrench.value, wrench.load, self.sensors.ages(self._clock())[TOOL_WRENCH])
        # At the edge of the workspace the tool cannot give way, so no spring is stretched.
        velocities = touch.steer(
            command, self._seen, 0 if self.stream.motion.held_back_by else pace
        )
        self.trip = touch.take_trip()
        return velocities

    def _supervise(self, loan: Loan, now: float, sighted: bool) -> None:
        """End the loan once a recalled arm is at rest, and stop one that strays or is not."""
        loan.watch(sighted)
        if loan.recalled is None:
            if sighted and self._stop_if_straying():
                loan.recall(now)
            return
        loan.recall(now)
        if loan.at_rest and not self._driver.rival():
            self.loan = None
        elif now - loan.recalled > RETURN_TIME and sighted and not self._latch.reason:
            self.stop(f"the program that it was lent to still drove it {RETURN_TIME:g} s later")

    def _guard(self, loan: Loan) -> Outcome | None:
        """How the borrower's skill must fail, if a limit is broken. That also recalls the arm."""
        trip = None
        if self._touch and (wrench := self.sensors.wrench):
            self._touch.halt()
            self._touch.feel(wrench.value, wrench.load)
            trip = self._touch.take_trip()
        if loan.recalled is not None:
            return None
        if limit := loan.breach(self.speed_scale):
            trip = trip or Outcome(Status.FAILED, f"the motion was stopped at {limit}")
        if trip:
            self.recall()
        return trip

    def _observe(self) -> Observation:
        """Everything is as measured, but the Jacobian is for where the next command will act.

        Cartesian skills steer by it. One that lags behind the arm tilts the tool as it travels.
        """
        now, ages = self._tick / self.spec.rate, self.sensors.observation_ages(self._clock())
        while self._samples.tick < self._tick:
            frames, last = self.sensors.next_frames(), self._samples
            new = [name for name, frame in frames.items() if frame is not last.readings.get(name)]
            read = partial(self.sensors.read, now=self._clock())
            self._samples = self._sampler.following(last, read, new)
        self.stamps = {**{name: now - age for name, age in ages.items()}, **self._samples.stamps}
        ahead = self.stream.motion.at(1 / self.spec.rate).position
        _, jacobian = tool_state(self.hardware.profile, ahead.tolist())
        self._seen = {
            **self.sensors.observation(),
            "tool_jacobian": jacobian.ravel(),
            **self._samples.readings,
        }
        return self._seen

    def _stop_if_straying(self) -> str | None:
        errors = self.stream.following_errors()
        if errors.max() <= self.hardware.limits.following_error:
            return None
        joint = self.hardware.arm.joints[errors.argmax()]
        self.stop(f"{joint} strayed {errors.max():.2f} rad from its setpoint; is it blocked?")
        self.stream.halt()
        return "it is still coming to rest"

    def _scaling_problem(self) -> str | None:
        scaling = self.sensors.speed_scaling
        if scaling <= 0:
            return "the controller's speed scaling is 0; is the robot's program paused or stopped?"
        if not scaling <= 1 + 1e-6:
            return f"the controller's speed scaling is {scaling:g}, which would break the limits"
        return None

    def _moved_by_others(self, in_use: bool) -> str | None:
        """A stream can only begin from rest, and from where the arm is."""
        recent, controller = self._idle_positions, self.sensors.controller
        if self.loan or not self.stream.idle or self.sensors.arm_problem(self._clock()):
            recent.clear()
            return None
        recent.append(self.sensors.arm()[0])
        if controller and np.abs(controller.velocity).max() > STILL_SPEED:
            return "another program's trajectory is moving the arm"
        if (gaps := self.sensors.setpoint_gaps()).max() > self.hardware.limits.following_error:
            return (
                f"{self.hardware.arm.joints[gaps.argmax()]} stands {gaps.max():.2f} rad from its "
                "controller's setpoint; if it was moved by hand, restart the controller"
            )
        # During a goal, the arm may well give way a little to what its gripper does.
        if not in_use and np.ptp(recent, axis=0).max() > _STILL_WITHIN:
            return "something else is moving the arm"
        return None
