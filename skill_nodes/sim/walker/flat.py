"""The Walker2d tasks on a bare floor."""

import numpy as np

from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.spec import Array
from skill_nodes.sim.walker.body import FELL, LOWEST_TORSO, Pushes, Walker
from skill_nodes.worlds.batched import Failures, any_of


class _Survival(Walker):
    """Succeeds by staying up to the end."""

    def motion_reward(self) -> Array:
        raise NotImplementedError

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        fallen = self.height < LOWEST_TORSO
        self.successes[:] = (self.steps >= self.max_steps) & ~fallen
        rewards = self.upright_reward(actions, self.height_weight) + self.motion_reward()
        return rewards, {FELL: fallen}


class Forward(_Survival):
    pushes = Pushes()
    speed_weight = height_weight = 1.0

    def motion_reward(self) -> Array:
        return self.running_reward(self.speed)


class Backward(Forward):
    def motion_reward(self) -> Array:
        return self.running_reward(-self.speed)


class Balance(_Survival):
    pushes = Pushes(wrench=400, share=0.1, jerk_share=0.1, first_steps=10)
    height_weight = 0.5

    def motion_reward(self) -> Array:
        return -abs(self.speed)


class Patrol(Walker):
    """Cross x = 2 and x = -2 in turn, at a run. `goal` is the signed distance to the next line."""

    max_steps = 10_000
    goal = 5
    LINE = 2.0
    CROSSING_SPEEDS = 2.0, 4.0
    LEG_STEPS = 800
    CROSSING_REWARD = 100.0

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self._heading = self.memory()
        self._leg_began = self.memory(dtype=int)

    def place(self, slot: int, rng: np.random.Generator) -> None:
        self._heading[slot] = rng.choice((-1, 1))
        self.x[slot] -= self._heading[slot] * self.LINE

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), "goal": (self._heading * self.LINE - self.x)[:, None]}

    def types(self) -> Types:
        return {**super().types(), "goal": ObservationSpec((1,), unit="m", names=("ahead",))}

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        speed, (slowest, fastest) = self._heading * self.speed, self.CROSSING_SPEEDS
        crossing = self._heading * self.x > self.LINE
        failures = {
            FELL: self.height < LOWEST_TORSO,
            "the walker did not reach the line in time": (
                self.steps - self._leg_began >= self.LEG_STEPS
            ),
            "the walker crossed the line too slowly": crossing & (speed < slowest),
            "the walker crossed the line too fast": crossing & (speed > fastest),
        }
        crossed = crossing & ~any_of(failures)
        self.successes += crossed
        self._heading[crossed] *= -1
        self._leg_began[crossed] = self.steps[crossed]
        rewards = self.upright_reward(actions, self.height_weight) + self.running_reward(speed)
        return rewards + self.CROSSING_REWARD * crossed, failures
