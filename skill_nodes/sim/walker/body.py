"""What all Walker2d tasks share: the body, what it senses, how it is pushed and how it is paid."""

from importlib.resources import files
from typing import ClassVar, NamedTuple

import mujoco
import numpy as np

from skill_nodes.options.observation_spec import Types
from skill_nodes.options.spec import Array
from skill_nodes.worlds.batched import BatchedTask
from skill_nodes.worlds.coordinates import coordinates

WANTED_SPEED = 3.0
LOWEST_TORSO = 0.8
FELL = "the walker fell"
_WANTED_HEIGHT = 1.1
_FASTEST_SEEN = 10.0
_START_SPREAD = 0.01
_FLOOR_REACH = 150.0
_ANKLES = slice(5, None, 3)


class Pushes(NamedTuple):
    """How a primitive's own task unsettles the walker.

    Attributes:
        wrench: The most per axis, in N and N m, that a random body gets for one step.
        share: Of the steps that have a push.
        jerk_share: Of the steps whose action has a random one added.
        first_steps: Random actions before the episode.
    """

    wrench: float = 100.0
    share: float = 0.2
    jerk_share: float = 0.0
    first_steps: int = 5


class Walker(BatchedTask):
    """
    Attributes:
        speed_weight: Of the reward for running at `WANTED_SPEED`.
        height_weight: Of the cost of holding the torso other than 1.1 m above the higher foot.
    """

    robot = "walker2d"
    max_steps = 1000
    pushes: ClassVar[Pushes | None] = None
    speed_weight: ClassVar[float] = 2.0
    height_weight: ClassVar[float] = 2.0

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self.qpos, self.qvel = self.sims.bind("qpos"), self.sims.bind("qvel")
        self.x, self.height = self.qpos[:, 0], self.qpos[:, 1]
        self.feet = self.sims.body("foot").xpos, self.sims.body("foot_left").xpos
        self.slots = np.arange(count)
        self._accelerations = self.sims.bind("qacc")
        self._x_before = np.zeros(count)
        if self.pushes:
            self._applied = self.sims.bind("xfrc_applied")
            self._pushed = self.memory(self.max_steps, dtype=int, fixed=True)
            self._wrenches = self.memory(self.max_steps, 6, fixed=True)
            self._jerks = self.memory(self.max_steps, self.model.nu, fixed=True)

    def build(self) -> mujoco.MjSpec:
        source = files("gymnasium") / "envs/mujoco/assets/walker2d.xml"
        scene = mujoco.MjSpec.from_string(source.read_text())
        # One body is one island. Looking for others costs time and changes nothing.
        scene.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        scene.geom("floor").size = _FLOOR_REACH, 2, 1
        floor = scene.material("MatPlane")
        floor.texuniform, floor.texrepeat, floor.reflectance = True, (1, 1), 0
        scene.camera("track").pos = 0.6, -3.8, -0.4
        return scene

    def place(self, slot: int, rng: np.random.Generator) -> None:
        """Set up the goals or the obstacles."""

    def begin(self, slot: int, rng: np.random.Generator) -> None:
        for state in (self.qpos, self.qvel):
            state[slot] += rng.uniform(-_START_SPREAD, _START_SPREAD, self.model.nv)
        self.place(slot, rng)
        if pushes := self.pushes:
            steps, first = self.max_steps, self.model.body("torso").id
            bodies = rng.integers(first, self.model.body("foot_left").id + 1, steps)
            # Body 0 is the world, which no push moves.
            self._pushed[slot] = bodies * (rng.random(steps) < pushes.share)
            self._wrenches[slot] = rng.uniform(-pushes.wrench, pushes.wrench, (steps, 6))
            jerked = rng.random((steps, 1)) < pushes.jerk_share
            self._jerks[slot] = jerked * rng.uniform(-1, 1, (steps, self.model.nu))
        self.shake(slot, rng, pushes.first_steps if pushes else 0)

    def observe(self) -> dict[str, Array]:
        return {
            "positions": self.qpos[:, 1:].copy(),
            "velocities": self.qvel.clip(-_FASTEST_SEEN, _FASTEST_SEEN),
            "accelerations": self._accelerations.copy(),
        }

    def types(self) -> Types:
        return {
            "positions": coordinates(self.model, 0, slice(1, None)),
            "velocities": coordinates(self.model, 1),
            "accelerations": coordinates(self.model, 2),
        }

    def disturb(self, torques: Array) -> None:
        self._x_before[:] = self.x
        if self.pushes:
            now = self.slots, self.steps % self.max_steps
            self._applied[:] = 0
            self._applied[self.slots, self._pushed[now]] = self._wrenches[now]
            torques += self._jerks[now]

    @property
    def speed(self) -> Array:
        """Along x over the last step, in m/s."""
        speed: Array = (self.x - self._x_before) / self.dt
        return speed

    def upright_reward(self, actions: Array, height_weight: float | Array) -> Array:
        over_feet = self.height - np.maximum(self.feet[0][:, 2], self.feet[1][:, 2])
        posture = 0.1 * np.cos(self.qpos[:, 2]) - height_weight * abs(_WANTED_HEIGHT - over_feet)
        reward: Array = 1 + posture - 0.001 * np.square(actions).sum(1)
        return reward

    def running_reward(self, speed: Array) -> Array:
        """`speed` is in the wanted direction."""
        progress = self.speed_weight * (WANTED_SPEED - abs(speed - WANTED_SPEED))
        reward: Array = progress - 0.01 * abs(self.qvel[:, _ANKLES]).sum(1)
        return reward
