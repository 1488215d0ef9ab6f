"""Picking and catching a cube, once or five times in a row."""

from abc import abstractmethod
from typing import Any, ClassVar

import mujoco
import numpy as np

from skill_nodes.options.observation_spec import Types
from skill_nodes.options.spec import Array
from skill_nodes.sim.jaco.scene import CUBE_HALF_SIDE, cube_scene
from skill_nodes.sim.jaco.task import (
    HOLDING_DISTANCE,
    JOINTS,
    JUDGED,
    LIFTED_HEIGHT,
    JacoTask,
    column,
    length,
)
from skill_nodes.worlds.batched import Failures, Flags

STEPS_TO_HOLD = 50
LIFT = 0.3
LAUNCH = 0.0, 2.0, 1.5
_STEPS_PER_PICK = 200
_PUSH = 110.0
_WAIT = 50


class _CubeTask(JacoTask):
    """A success is a cube held for `STEPS_TO_HOLD` steps. Then the next one appears.

    Attributes:
        held_steps: The step of a success still shows the full count.
        age: Steps since the cube appeared.
    """

    robot = "jaco_cube"
    object_names = "cube_pose", "cube_velocity"

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self.held_steps, self.age = self.memory(dtype=int), self.memory(dtype=int)

    def build(self) -> mujoco.MjSpec:
        return cube_scene()

    @abstractmethod
    def spawn(self, slot: int) -> None:
        """Put the next cube in place, with `put`."""

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), "held_steps": column(self.held_steps)}

    def types(self) -> Types:
        return {**super().types(), "held_steps": JUDGED}

    def put(self, slot: int, position: Any) -> None:
        self.qpos[slot, JOINTS:] = *position, 1, 0, 0, 0
        self.qvel[slot, JOINTS:] = self.age[slot] = 0
        self.distance[slot] = length(self.hand[slot] - position)

    def count_held(self, held: Flags) -> Flags:
        """Returns who has just succeeded."""
        self.age += 1
        self.held_steps[:] = self.held_steps % STEPS_TO_HOLD + held
        succeeded: Flags = self.held_steps == STEPS_TO_HOLD
        self.successes += succeeded
        return succeeded

    def respawn(self, succeeded: Flags) -> None:
        for slot in np.flatnonzero(succeeded & (self.successes < self.goal)).tolist():
            self.spawn(slot)
            self.sims.forward([slot])


class Pick(_CubeTask):
    """Lift a cube from the floor and hold it."""

    jitter = 0.01
    random_steps = 10

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self._spots = self.memory(self.goal, 2)
        self._hold_point, self._highest = self.memory(3), self.memory()

    def stage(self, slot: int, rng: np.random.Generator) -> None:
        self._spots[slot] = rng.uniform((0.5, 0.2), (0.6, 0.3), (self.goal, 2))
        self.spawn(slot)
        self.shake(slot, rng, self.random_steps)

    def spawn(self, slot: int) -> None:
        x, y = self._spots[slot, self.successes[slot]]
        self.put(slot, (x, y, CUBE_HALF_SIDE))
        self._hold_point[slot] = x, y, CUBE_HALF_SIDE + LIFT
        self._highest[slot] = CUBE_HALF_SIDE

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        held = self.held
        succeeded = self.count_held(held)
        picked = self.held_steps > 0
        gained = held * (self.place[:, 2].clip(max=LIFT) - self._highest).clip(min=0)
        self._highest += gained
        rewards = (
            ~picked * 2 * (distance_before - self.distance)
            + 100 * gained
            + held * 2 * (1 - length(self.place - self._hold_point))
            + succeeded * (_STEPS_PER_PICK - self.age)
        )
        dropped = picked & (self.distance >= HOLDING_DISTANCE)
        self.respawn(succeeded)
        return rewards, {"the cube was dropped": dropped}


class KeepPick(Pick):
    """Pick five cubes. Each appears on the floor as the last one vanishes from the hand."""

    max_steps = 1000
    goal = 5
    jitter = 0.005
    random_steps = 0

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        rewards, failures = super().rule(hand_before, distance_before)
        late = (self.age >= _STEPS_PER_PICK) & (self.successes < self.goal)
        return rewards, {**failures, "the cube was not picked in time": late}


class Catch(_CubeTask):
    """Catch a thrown cube and hold it.

    Attributes:
        hold_point: Where holding pays most.
    """

    jitter = 0.01
    random_steps = 10
    hold_point: ClassVar[tuple[float, float, float]] = 0.5, 0.2, 0.2

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        cube = self.model.body("object")
        self._force = self.sims.bind("xfrc_applied")[:, cube.id, :3]
        self._support = -cube.mass * self.model.opt.gravity
        self._pushes, self._push = self.memory(self.goal, 3), self.memory(3)

    def stage(self, slot: int, rng: np.random.Generator) -> None:
        aims = rng.uniform((0.4, 0.3, 1.33), (0.5, 0.4, 1.33), (self.goal, 3)) - LAUNCH
        self._pushes[slot] = _PUSH * aims / length(aims)[:, None]
        self.spawn(slot)
        self._force[slot] = self._support
        self.shake(slot, rng, self.random_steps)
        # The first cube does not wait: the episode begins with it in flight.
        self._force[slot] = self._push[slot]
        self.sims.step([slot], self.frame_skip)
        self._force[slot], self.age[slot] = 0, _WAIT + 1
        self.shake(slot, rng, 0)

    def spawn(self, slot: int) -> None:
        self.put(slot, LAUNCH)
        self._push[slot] = self._pushes[slot, self.successes[slot]]

    def disturb(self, torques: Array) -> None:
        age = self.age[:, None]
        self._force[:] = (age < _WAIT) * self._support + (age == _WAIT) * self._push

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        held = self.held
        rewards = held * (100 + 4 * (1 - length(self.place - self.hold_point)))
        self.respawn(self.count_held(held))
        return rewards, {"the cube reached the floor": self.place[:, 2] <= LIFTED_HEIGHT}


class KeepCatch(Catch):
    """Catch five cubes. Each later one hovers at the launch for 50 steps."""

    max_steps = 1000
    goal = 5
    jitter = 0.005
    random_steps = 0
    hold_point = 0.0, 0.2, 0.2
