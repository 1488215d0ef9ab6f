"""Cheaper and more forgiving versions of the Walker2d tasks, to learn a gait in."""

import numpy as np
from gymnasium import spaces

from skill_nodes.sim import walker
from skill_nodes.sim.walker.body import FELL, LOWEST_TORSO, WANTED_SPEED, Walker
from skill_nodes.sim.walker.obstacles import CEILING, CURB
from skill_nodes.skills.walker import curb_view, leg_points, servo_torques
from skill_nodes.worlds.batched import Stepped
from skill_nodes.worlds.batched_envs import TaskEnv

HOLD = 3
"""Ticks of the task in one step of a draft."""


def drafted(task, **changes):
    """`task` with `changes` to its attributes, and with the targets of `Servos` as actions.

    Holding each for `HOLD` ticks lets a random one move a leg far enough to matter. One RK4 step
    per tick costs a quarter of the task's four, and strays from them far less than Euler steps do.
    """

    class Draft(task):
        frame_skip = 1

        def build(self):
            scene = super().build()
            scene.option.timestep *= task.frame_skip
            return scene

        def observe(self):
            seen = super().observe()
            return {**seen, "curb": curb_view(seen)} if "obstacle" in seen else seen

        def step(self, actions, slots=None):
            targets, tick = actions.clip(-1, 1), super().step
            ticks = [tick(servo_torques(targets, Walker.observe(self)), slots) for _ in range(HOLD)]
            rewards, terminated, truncated = map(np.array, zip(*ticks, strict=True))
            return Stepped(rewards.mean(0), terminated.any(0), truncated.any(0))

    return type(task.__name__, (Draft,), changes)


class DraftEnv(TaskEnv):
    """Names its actions as `Servos` does, so that what is learned here fits the shipped skills."""

    def __init__(self, task):
        super().__init__(task)
        self.action_space = spaces.Dict({"target": self.action_space})

    def step(self, action):
        return super().step(action["target"])


class _Ghostly:
    """Its obstacles can be passed through at a cost, so that a near miss pays more than a crash."""

    def build(self):
        scene = super().build()
        for index in range(len(self.obstacles)):
            scene.body(f"obstacle_{index}").geoms[0].conaffinity = 0
        return scene


class GhostCurb(_Ghostly, walker.Jump):
    """Jump's own starts and curb. The legs pay for their depth under a tent pitched over it.

    The task's own reward is left out: it pays for rising above the curb, so for a late take-off,
    and charges for tucked legs. Success is to clear the curb untouched, and stay up.
    """

    max_steps = 510
    """Enough to land after the farthest curb. The rest of Jump is only running."""
    tent_height, tent_slope = CURB.top + 0.2, 1.5
    depth_cost, fall_cost = 6.0, 180.0
    FOOT_RADIUS = 0.06

    def __init__(self, count=1, threads=1):
        super().__init__(count, threads)
        self._touched = self.memory(dtype=bool)

    def judge(self, actions):
        ahead, up = (
            np.dstack([points, points[..., :2].mean(-1)])  # With the middle of each shin.
            for points in leg_points(self.qpos[:, 1:])[:2]
        )
        curb = self._edges[self.slots, self.cleared, 1] - self.x
        away = abs(ahead - curb[:, None, None]) - CURB.length / 2
        depth = (self.tent_height - self.tent_slope * (away - 0.1).clip(0) - up).clip(0).sum((1, 2))
        gaps = np.hypot(away.clip(0), (up - CURB.top).clip(0))
        self._touched |= (gaps < self.FOOT_RADIUS).any((1, 2))
        fallen = self.height < LOWEST_TORSO
        self.count_cleared(fallen)
        lasted = (self.steps >= self.max_steps) & ~fallen
        self.successes[:] = lasted & (self.cleared > 0) & ~self._touched
        speed = self.speed
        progress = np.minimum(speed, 7 - speed).clip(max=WANTED_SPEED) / WANTED_SPEED
        # Per metre and not per tick, or it would pay to dash through.
        cost = self.depth_cost * depth * speed.clip(1, 5) / WANTED_SPEED + self.fall_cost * fallen
        effort = 0.02 * np.square(actions).sum(1)
        return 1 + 2 * progress + 0.1 * np.cos(self.qpos[:, 2]) - effort - cost, {FELL: fallen}


class LowCrawl(walker.Crawl):
    """The head pays for its height above a little under the ceiling, from the first metre."""

    def judge(self, actions):
        rewards, failures = super().judge(actions)
        head = self.height + 0.2 * abs(np.cos(self.qpos[:, 2]))
        cost = 10 * (head - (CEILING.bottom - 0.2)).clip(0) * self.x.clip(0, 1)
        return rewards - cost, failures


class GhostCeiling(_Ghostly, LowCrawl):
    pass
