"""A simulated arm behind the controllers and the joint names of a hardware profile."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.poses import Pose, displaced, invert
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.sensor import require_alike
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.force_sensor import ForceSensor
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.wrench import NO_WRENCH, Wrench, transformed
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.controllers import ForwardController, TrajectoryController
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.touch import POSITION_GAIN

T = TypeVar("T")
_VELOCITY_LAG = 0.01
"""The least lag of a velocity drive, in s. A sharper step saturates a servo, which overshoots."""
_FORCE_SPREAD = np.repeat([1, 1 / 50], 3)


@dataclass(frozen=True)
class Flaws:
    """What a real arm, a real link and real sensors add. Noises are standard deviations.

    Attributes:
        delay: From the controllers to the drives, and again from the sensors back, in s.
        lag: The time constant with which the drives follow, in s.
        jitter: Each ROS message takes up to this long, in s.
        joint_noise: In rad, and a hundred times that in rad/s. For fingers, a share of the travel.
        pose_noise: In m along each axis, and ten times that in rad about each.
        force_noise: Of the force sensor, in N, and a fiftieth of that in N m.
        force_offset: Likewise, but drawn only once.
        image_delay: From a frame's capture until it is published, in s.
        image_noise: Of each pixel, as a share of white. For depth, a tenth of that share of it.
        speed_scaling: How fast the arm's trajectories are played, as by a UR's speed slider.
    """

    delay: float = 0.02
    lag: float = 0.0
    jitter: float = 0.005
    joint_noise: float = 1e-4
    pose_noise: float = 5e-4
    force_noise: float = 0.05
    force_offset: float = 0.5
    image_delay: float = 0.06
    image_noise: float = 0.008
    speed_scaling: float = 1.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value:g}")


class DelayLine(Generic[T]):
    """Holds messages back by `delay` and up to `jitter` more, in s, and keeps their order."""

    def __init__(self, delay: float, jitter: float, rng: np.random.Generator) -> None:
        self._delay, self._jitter = delay, jitter
        self._rng = rng
        self._held: deque[tuple[float, T]] = deque()

    def put(self, message: T, now: float) -> None:
        self._held.append((now + self._delay + self._rng.uniform(0, self._jitter), message))

    def due(self, now: float) -> Iterator[T]:
        while self._held and self._held[0][0] <= now:
            yield self._held.popleft()[1]


class _Snapshot(NamedTuple):
    """The true state at one step. `objects` has a row for the pose of each.

    `wrench` is in the tool's frame, and has the weight that the hardware profile states.
    """

    arm: Waypoint
    closure: float
    objects: Array
    wrench: Wrench
    efforts: Array


class StandIn:
    """Physics, controllers and noisy sensors. The controllers see the state late, as real ones do.

    Attributes:
        now: The driver's time at the last step, in s.
        namesakes: The profile's sensors that are simulated, and are no part of its other reports.
    """

    def __init__(
        self, hardware: Hardware, world: ArmWorld, flaws: Flaws, seed: int = 0, now: float = 0.0
    ) -> None:
        self.world = world
        self.now = now
        self.speed_scaling = flaws.speed_scaling
        self._hardware = hardware
        self._flaws = flaws
        self._rng = np.random.default_rng(seed)
        model, profile = world.model, hardware.profile
        joints = [model.joint(joint.name) for joint in profile.joints]
        self._positions = [joint.qposadr[0] for joint in joints]
        self._velocities = [joint.dofadr[0] for joint in joints]
        self._fingers = [model.joint(name).qposadr[0] for name in profile.gripper.joints]
        if hardware.gripper and not self._fingers:
            raise InputError(f"the {profile.name} has no fingers to simulate; remove `gripper`")
        present = [
            name.removesuffix("_pose")
            for name in world.spec.observations
            if name.endswith("_pose") and name != "tool_pose"
        ]
        for name in hardware.objects:
            if name not in present:
                raise unknown("simulated object", name, present)
        self._bodies = [model.body(name).id for name in hardware.objects]
        wrench = hardware.sensors.topics.get(TOOL_WRENCH)
        taken = {wrench, *hardware.joint_states, *hardware.pose_topics.values()}
        on_topics = hardware.sensors.on_topics.items()
        self.namesakes = {name: each for name, each in on_topics if each.topic not in taken}
        for name, sensor in self.namesakes.items():
            if name not in world.sensors:
                raise unknown("simulated sensor", name, world.sensors)
            require_alike(name, sensor.stated_type(), world.spec.types[name])
        self._force_sensor = None
        if source := hardware.sensors.tool_wrench:
            self._force_sensor, self._tool = ForceSensor(hardware, source), world.data.site("tool")
            self._force_offset = self._rng.normal(0, flaws.force_offset, 6) * _FORCE_SPREAD
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """Draw a new scene and put the arm at its start, as an operator would."""
        self.world.reset(seed)
        arm, gripper, start = self._hardware.arm, self._hardware.gripper, self._snapshot()
        length = 1 + round(self._flaws.delay / PHYSICS_STEP)
        self._states = deque([start] * length, length)
        self._drive = start.arm.position if arm.mode == "trajectory" else start.arm.velocity
        self._commands = deque([(self._drive, start.closure)] * length, length)
        self._controllers: dict[str, TrajectoryController | ForwardController] = {
            "arm": TrajectoryController(arm.joints, self._drive)
            if arm.mode == "trajectory"
            else ForwardController(self._drive)
        }
        if gripper:
            fingers = self._finger_state().position
            self._controllers["gripper"] = (
                TrajectoryController(gripper.joints, fingers)
                if gripper.mode == "trajectory"
                else ForwardController(fingers)
            )

    @property
    def setpoint(self) -> Waypoint:
        """That of the arm's trajectory controller."""
        controller = self._controllers["arm"]
        assert isinstance(controller, TrajectoryController)
        return controller.reference

    @property
    def arrived(self) -> bool:
        """Whether that controller has played its trajectory to the end."""
        controller = self._controllers["arm"]
        return isinstance(controller, TrajectoryController) and controller.finished

    def hold(self) -> None:
        """Have that controller hold the arm where it is measured, as it does on a cancel."""
        position = self._states[0].arm.position
        self.follow("arm", self._hardware.arm.joints, [Waypoint(0.0, position, 0 * position)])

    def follow(
        self, group: str, names: Sequence[str], points: Sequence[Waypoint], start: float = 0.0
    ) -> None:
        """Give a trajectory to the controller of `arm` or `gripper`."""
        controller = self._controllers[group]
        assert isinstance(controller, TrajectoryController)
        controller.accept(names, points, start, self.now)

    def forward(self, group: str, values: Array) -> None:
        """Give values to the forward controller of `arm` or `gripper`."""
        controller = self._controllers[group]
        assert isinstance(controller, ForwardController)
        controller.accept(values, self.now)

    def step(self, now: float) -> None:
        """Run the controllers at the driver's time `now`, and the physics for PHYSICS_STEP."""
        self.now = now
        self._states.append(self._snapshot())
        self._commands.append((self._arm_command(), self._finger_command()))
        command, closure = self._commands[0]
        by_velocity = self._hardware.arm.mode == "velocity"
        before, lag = self._drive, max(self._flaws.lag, _VELOCITY_LAG * by_velocity)
        self._drive = command + (before - command) * (math.exp(-PHYSICS_STEP / lag) if lag else 0)

        data, joints = self.world.data, len(self._positions)
        if by_velocity:
            data.ctrl[:joints] = self._drive
        else:
            error = before - data.qpos[self._positions]
            data.ctrl[:joints] = (self._drive - before) / PHYSICS_STEP + POSITION_GAIN * error
        data.ctrl[joints : joints + len(self._fingers)] = closure
        self.world.advance(self.world.substeps)

    def joint_states(self, apart: bool = False) -> list[tuple[list[str], Array, Array]]:
        """Names, positions and velocities, in a random order and split at random in two.

        With `apart`, the arm's come first and the fingers' second.
        """
        arm, fingers = self._states[0].arm, self._finger_state()
        names, count = (
            [*self._hardware.arm.joints, *self._hardware.finger_joints],
            len(arm.position),
        )
        scale = np.ones(len(names))
        if gripper := self._hardware.gripper:
            scale[count:] = gripper.closed - gripper.open
        noise = self._rng.normal(0, self._flaws.joint_noise, (2, len(names))) * scale
        positions = np.concatenate([arm.position, fingers.position]) + noise[0]
        velocities = np.concatenate([arm.velocity, fingers.velocity]) + 100 * noise[1]
        order = np.arange(len(names)) if apart else self._rng.permutation(len(names))
        parts = np.split(order, [count if apart else self._rng.integers(len(names))])
        return [([names[i] for i in at], positions[at], velocities[at]) for at in parts if len(at)]

    def pose(self, name: str) -> tuple[float, Pose]:
        """When an object was seen and where, as a tracker would report it."""
        seen = self._states[0]
        true = seen.objects[list(self._hardware.objects).index(name)]
        shift, tilt = self._rng.normal(0, self._flaws.pose_noise, (2, 3))
        return seen.arm.time, displaced(true.tolist(), [*shift.tolist(), *(10 * tilt).tolist()])

    def wrench(self) -> tuple[float, str, list[float]]:
        """A WrenchStamped's stamp, frame and values, as the profile's sensor would give them."""
        seen, source = self._states[0], self._hardware.sensors.tool_wrench
        assert source and self._force_sensor
        x, y, z, *turn = invert(self._force_sensor.mount)
        noise = self._rng.normal(0, self._flaws.force_noise, 6) * _FORCE_SPREAD
        values = (
            transformed(seen.wrench, (x, y, z), turn) + self._force_offset + noise
        ) / source.scale
        frame = "force_sensor" if source.mount else self._hardware.profile.tool.body
        return seen.arm.time, frame, values.tolist()

    def efforts(self, names: Sequence[str]) -> list[float]:
        """Of the joints `names`, in the driver's unit. None unless the profile has them."""
        if (source := self._hardware.sensors.joint_efforts) is None:
            return []
        efforts = (self._states[0].efforts / source.scale).tolist()
        by_name = dict(zip(self._hardware.arm.joints, efforts, strict=True))
        return [by_name.get(name, 0.0) for name in names]

    def closure(self) -> float:
        """Of the fingers as measured, from 0 (open) to 1 (closed)."""
        return self._states[0].closure

    def _arm_command(self) -> Array:
        controller = self._controllers["arm"]
        if isinstance(controller, TrajectoryController):
            measured = self._states[0].arm._replace(time=self.now)
            return controller.update(measured, PHYSICS_STEP, self.speed_scaling)
        # The timeout is the driver's, as the profile declares it.
        lapsed = self.now - controller.heard > (self._hardware.arm.timeout or math.inf)
        return np.zeros_like(controller.values) if lapsed else controller.values

    def _finger_command(self) -> float:
        if (gripper := self._hardware.gripper) is None:
            return 0.0
        controller = self._controllers["gripper"]
        if isinstance(controller, TrajectoryController):
            return gripper.closure(controller.update(self._finger_state(), PHYSICS_STEP).mean())
        return gripper.closure(controller.values.mean())

    def _snapshot(self) -> _Snapshot:
        data, own = self.world.data, self._hardware.profile.gripper
        fingers = data.qpos[self._fingers].mean() if self._fingers else own.open
        return _Snapshot(
            Waypoint(self.now, data.qpos[self._positions], data.qvel[self._velocities]),
            (fingers - own.open) / (own.closed - own.open),
            np.hstack([data.xpos[self._bodies], data.xquat[self._bodies]]),
            self._sensed_wrench(),
            self.world.efforts(),
        )

    def _sensed_wrench(self) -> Wrench:
        source, sensor = self._hardware.sensors.tool_wrench, self._force_sensor
        if not (source and sensor and self.world.wrench):
            return NO_WRENCH
        gravity = (source.gravity @ self._tool.xmat.reshape(3, 3)).tolist()
        return tuple(map(add, self.world.wrench.unfiltered, sensor.payload.weight(gravity)))

    def _finger_state(self) -> Waypoint:
        """In the driver's units. Like many grippers, this one measures no velocity."""
        gripper = self._hardware.gripper
        position = gripper.position(self.closure()) if gripper else 0.0
        positions = np.full(len(self._hardware.finger_joints), position)
        return Waypoint(self.now, positions, np.zeros_like(positions))
