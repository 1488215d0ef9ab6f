"""A simulated arm behind the controllers and the joint names of a hardware profile."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import mujoco
import numpy as np

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.poses import multiply
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.sim.arm_world import ArmWorld
from skill_nodes.sim.controllers import ForwardController, TrajectoryController
from skill_nodes.sim.scene import PHYSICS_STEP

T = TypeVar("T")
_POSITION_GAIN = 20.0
"""In 1/s. It turns the trajectory controller's position error into a velocity for the servos."""


@dataclass(frozen=True)
class Flaws:
    """What a real link and real sensors add. Noises are standard deviations.

    Attributes:
        delay: Of every reading, and again of every command, in s.
        jitter: Up to this much more delay, drawn for each message, in s.
        joint_noise: In rad, and a hundred times that in rad/s. For fingers, a share of the travel.
        pose_noise: In m along each axis, and ten times that in rad about each.
    """

    delay: float = 0.02
    jitter: float = 0.005
    joint_noise: float = 1e-4
    pose_noise: float = 5e-4

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value:g}")


class DelayLine(Generic[T]):
    """Holds messages back by the delay and the jitter, and keeps their order."""

    def __init__(self, flaws: Flaws, rng: np.random.Generator) -> None:
        self._flaws = flaws
        self._rng = rng
        self._held: deque[tuple[float, T]] = deque()

    def put(self, message: T, now: float) -> None:
        due = now + self._flaws.delay + self._rng.uniform(0, self._flaws.jitter)
        self._held.append((due, message))

    def due(self, now: float) -> Iterator[T]:
        while self._held and self._held[0][0] <= now:
            yield self._held.popleft()[1]


class StandIn:
    """Physics, controllers and noisy sensors, with no clock of their own."""

    def __init__(self, hardware: Hardware, world: ArmWorld, flaws: Flaws, seed: int = 0) -> None:
        self.world = world
        self._hardware = hardware
        self._flaws = flaws
        self._rng = np.random.default_rng(seed)
        model, profile = world.model, hardware.profile
        joints = [model.joint(joint.name) for joint in profile.joints]
        self._positions = [joint.qposadr[0] for joint in joints]
        self._velocities = [joint.dofadr[0] for joint in joints]
        self._fingers = [model.joint(name).qposadr[0] for name in profile.gripper.joints]
        present = [
            name.removesuffix("_pose")
            for name in world.spec.observations
            if name.endswith("_pose") and name != "tool_pose"
        ]
        for name in hardware.objects:
            if name not in present:
                raise unknown("simulated object", name, present)
        self.reset(seed)

    def reset(self, seed: int) -> None:
        """Draw a new scene and put the arm at its start, as an operator would."""
        self.world.reset(seed)
        arm, gripper = self._hardware.arm, self._hardware.gripper
        position, fingers = self._arm_state().position, self._finger_state().position
        self._controllers: dict[str, TrajectoryController | ForwardController] = {
            "arm": TrajectoryController(arm.joints, position)
            if arm.mode == "trajectory"
            else ForwardController(np.zeros_like(position)),
            "gripper": TrajectoryController(gripper.joints, fingers)
            if gripper.mode == "trajectory"
            else ForwardController(fingers),
        }

    def follow(self, group: str, names: Sequence[str], points: Sequence[Waypoint]) -> None:
        """Give a trajectory to the controller of `arm` or `gripper`."""
        controller = self._controllers[group]
        assert isinstance(controller, TrajectoryController)
        controller.accept(
            names, points, self._arm_state() if group == "arm" else self._finger_state()
        )

    def forward(self, group: str, values: Array) -> None:
        """Give values to the forward controller of `arm` or `gripper`."""
        controller = self._controllers[group]
        assert isinstance(controller, ForwardController)
        controller.accept(values)

    def step(self) -> None:
        """Run the controllers and the physics for PHYSICS_STEP."""
        data, joints = self.world.data, len(self._positions)
        arm, gripper = self._controllers["arm"], self._controllers["gripper"]
        if isinstance(arm, ForwardController):
            data.ctrl[:joints] = arm.values
        else:
            error = arm.sample(data.time).position - data.qpos[self._positions]
            data.ctrl[:joints] = (
                arm.sample(data.time + PHYSICS_STEP).velocity + _POSITION_GAIN * error
            )
        if isinstance(gripper, ForwardController):
            fingers = gripper.values
        else:
            fingers = gripper.sample(data.time + PHYSICS_STEP).position
        closure = self._hardware.gripper.closure(fingers.mean())
        data.ctrl[joints : joints + len(self._fingers)] = closure
        mujoco.mj_step(self.world.model, data)

    def joint_states(self) -> list[tuple[list[str], Array, Array]]:
        """Names, positions and velocities, in a random order and split at random in two."""
        gripper, arm, fingers = self._hardware.gripper, self._arm_state(), self._finger_state()
        names = [*self._hardware.arm.joints, *gripper.joints]
        scale = np.ones(len(names))
        scale[len(arm.position) :] = gripper.closed - gripper.open
        noise = self._rng.normal(0, self._flaws.joint_noise, (2, len(names))) * scale
        positions = np.concatenate([arm.position, fingers.position]) + noise[0]
        velocities = np.concatenate([arm.velocity, fingers.velocity]) + 100 * noise[1]
        parts = np.split(self._rng.permutation(len(names)), [self._rng.integers(1, len(names))])
        return [([names[i] for i in part], positions[part], velocities[part]) for part in parts]

    def pose(self, name: str) -> list[float]:
        """Of an object, as a tracker would report it."""
        body = self.world.data.body(name)
        shift, tilt = self._rng.normal(0, self._flaws.pose_noise, (2, 3))
        turn = multiply([1.0, *(10 * tilt / 2)], body.xquat)
        return [*(body.xpos + shift), *(part / math.hypot(*turn) for part in turn)]

    def _arm_state(self) -> Waypoint:
        data = self.world.data
        return Waypoint(data.time, data.qpos[self._positions], data.qvel[self._velocities])

    def _finger_state(self) -> Waypoint:
        """In the driver's units. Like many grippers, this one measures no velocity."""
        data, own, gripper = self.world.data, self._hardware.profile.gripper, self._hardware.gripper
        closure = (data.qpos[self._fingers].mean() - own.open) / (own.closed - own.open)
        positions = np.full(len(gripper.joints), gripper.position(closure))
        return Waypoint(data.time, positions, np.zeros_like(positions))
