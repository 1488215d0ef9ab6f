"""Tossing a ball, hitting it at a target, and one after the other."""

from enum import IntEnum

import mujoco
import numpy as np

from skill_nodes.options.observation_spec import Types
from skill_nodes.options.spec import Array
from skill_nodes.sim.jaco.scene import BALL_RADIUS, TARGET, TARGET_RADIUS, ball_scene
from skill_nodes.sim.jaco.task import JOINTS, JUDGED, LIFTED_HEIGHT, JacoTask, column, length
from skill_nodes.worlds.batched import Failures, Flags

SPOT = 0.4, 0.3
RELEASE_HEIGHT, APEX, HIT_HEIGHT = 0.7, 2.0, 1.0
_IN_HAND, _TOUCHING = 0.1, 0.12
_TOLERANCE = 0.1
"""Of the apex, the height of the hit and the place where a toss comes down, in m."""
_GROUNDED = 0.07


class BallPhase(IntEnum):
    """How far the ball has come. A toss is `DONE` straight after `FALLING`."""

    RESTING = 0
    GRIPPED = 1
    RELEASED = 2
    FALLING = 3
    TOUCHED = 4
    DONE = 5


class _BallTask(JacoTask):
    robot = "jaco_ball"
    object_names = "ball_position", "ball_velocity"

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self.progress = self.memory(dtype=int)
        self._velocity = self.qvel[:, JOINTS:]
        self._highest, self._closest = self.memory(), self.memory()

    def build(self) -> mujoco.MjSpec:
        return ball_scene()

    def stage(self, slot: int, rng: np.random.Generator) -> None:
        self.qpos[slot, JOINTS:] = *(SPOT + rng.uniform(-0.04, 0.04, 2)), BALL_RADIUS
        self._highest[slot] = BALL_RADIUS
        self.shake(slot, rng, self.random_steps)

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), "progress": column(self.progress)}

    def types(self) -> Types:
        return {**super().types(), "progress": JUDGED}

    def _rule_rise(self, hand_before: Array) -> tuple[Array, Failures]:
        """From the floor to the apex."""
        height, near = self.place[:, 2], self.distance < _IN_HAND
        rising = self.progress < BallPhase.FALLING
        top = self.place + np.array([0, 0, BALL_RADIUS])
        approach = length(hand_before - top) - length(self.hand - top)
        rewards = (self.progress == BallPhase.RESTING) * 100 * approach

        gained = (rising & near) * (height.clip(max=RELEASE_HEIGHT) - self._highest).clip(min=0)
        self._highest += gained
        self._advance(BallPhase.RESTING, self.held)
        released = self._advance(BallPhase.GRIPPED, ~near)
        gripped = self.progress == BallPhase.GRIPPED
        rewards += 200 * gained + 50 * released
        rewards += gripped * 2 * (0.5 - np.abs(self.place[:, :2] - SPOT).sum(1))

        peaked = self._advance(BallPhase.RELEASED, self._velocity[:, 2] <= 0)
        error = np.abs(height - APEX)
        valid = error <= _TOLERANCE
        rewards += peaked * (50 * (1 - error / 2) + 50 * valid)
        return rewards, {
            "the ball was dropped": gripped & (height <= LIFTED_HEIGHT),
            "the ball was released too late": rising & near & (height > RELEASE_HEIGHT),
            "the ball peaked at the wrong height": peaked & ~valid,
        }

    def _rule_hit(self) -> tuple[Array, Failures]:
        """From the apex to the target."""
        height, miss = self.place[:, 2], length(self.place - TARGET)
        falling, flying = self.progress == BallPhase.FALLING, self.progress == BallPhase.TOUCHED
        touched = self._advance(BallPhase.FALLING, self.distance < _TOUCHING)
        error = np.abs(height - HIT_HEIGHT)
        valid = error <= _TOLERANCE
        self._closest[:] = np.where(flying, np.minimum(self._closest, miss), miss)
        succeeded = self._finish(flying & (miss < TARGET_RADIUS))
        grounded = (falling | flying) & (height < _GROUNDED)
        rewards = (
            touched * (100 * (1 - error) + 100 * valid)
            - flying * np.abs(self._velocity[:, 0])
            + 1200 * succeeded
            + (flying & grounded) * 100 * (2 - self._closest)
        )
        return rewards, {
            "the ball reached the floor": grounded,
            "the ball was hit at the wrong height": touched & ~valid,
        }

    def _advance(self, last: BallPhase, ready: Flags) -> Flags:
        """Move on those at `last` who are `ready`, and return them."""
        moved: Flags = (self.progress == last) & ready
        self.progress += moved
        return moved

    def _finish(self, succeeded: Flags) -> Flags:
        self.progress[succeeded] = BallPhase.DONE
        self.successes += succeeded
        return succeeded


class Toss(_BallTask):
    """Pick the ball up and throw it straight up to 2 m."""

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        falling = self.progress == BallPhase.FALLING
        rewards, failures = self._rule_rise(hand_before)
        down = falling & (self.place[:, 2] < RELEASE_HEIGHT)
        straight = np.abs(self.place[:, :2] - SPOT).max(1) < _TOLERANCE
        failures["the ball fell back into the hand"] = falling & ~down & (self.distance < _IN_HAND)
        failures["the ball did not come straight down"] = down & ~straight
        return rewards + 100 * self._finish(down & straight), failures


class Hit(_BallTask):
    """Hit a falling ball, 1 m above the floor, at the target on the wall."""

    random_steps = 10

    def stage(self, slot: int, rng: np.random.Generator) -> None:
        self.qpos[slot, JOINTS:] = np.array([*SPOT, APEX]) + rng.uniform(-0.1, 0.1, 3)
        self._velocity[slot] = rng.uniform(-0.1, 0.1, 3)
        self.progress[slot] = BallPhase.FALLING
        self.shake(slot, rng, self.random_steps)

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        return self._rule_hit()


class Serve(_BallTask):
    """Toss the ball, then hit it."""

    max_steps = 300

    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        hit_rewards, missed = self._rule_hit()
        toss_rewards, fumbled = self._rule_rise(hand_before)
        return toss_rewards + hit_rewards, {**fumbled, **missed}
