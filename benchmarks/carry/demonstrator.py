"""The task, and the script that stands in for a person. Both keep to the API of 0.1.0."""

import math

import numpy as np

from skill_nodes import Option, Task, Verdict

OPEN, CLOSED = 0.0, 1.0
RESTING_HEIGHT = 0.02


class Carry(Task):
    """The block must come to rest within 20 mm of the target, and the post must not have moved."""

    scene_file = "scene.xml"
    objects = ("block", "post", "target")

    def reset(self, data, rng):
        x, y, yaw = rng.uniform((0.46, -0.29, -0.3), (0.54, -0.21, 0.3))
        data.joint("block").qpos = x, y, RESTING_HEIGHT, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data.joint("post").qpos[:2] = self._post = rng.uniform((0.47, -0.03), (0.53, 0.03))
        data.mocap_pos[0] = *rng.uniform((0.46, 0.21), (0.54, 0.29)), 0

    def verdict(self, data):
        block, table = data.geom("block").id, data.geom("table").id
        touching = {geom for pair in data.contact.geom.tolist() if block in pair for geom in pair}
        resting = touching == {block, table} and math.hypot(*data.joint("block").qvel[:3]) < 0.01
        miss = math.dist(data.body("block").xpos[:2], data.body("target").xpos[:2])
        hit = math.dist(data.body("post").xpos[:2], self._post) > 2e-4
        return Verdict(resting and miss < 0.02 and not hit)


class Demonstrator(Option):
    """Carries the block round the post, sets it down, lets go and backs away.

    It waits 0.5 to 1.5 s at the start, pauses one to three times for 0.3 to 1.2 s, and tosses a
    coin for the side. Its speed, height, berth and aim differ from run to run. Within a run its
    speed drifts and its hand wobbles.
    """

    def prepare(self, spec):
        self._period = 1 / spec.rate

    def start(self, observation, context):
        self._rng = rng = context.rng
        self._berth = rng.choice((-1, 1)) * rng.uniform(0.125, 0.16)
        self._speed, self._height = rng.uniform(0.1, 0.2), rng.uniform(0.07, 0.11)
        self._aim = observation["target_pose"][:2] + rng.normal(0, 0.003, 2)
        self._origin = observation["block_pose"][:2].copy()
        self._wait = rng.uniform(0.5, 1.5)
        self._pauses = sorted(rng.uniform(-0.2, 0.2, rng.integers(1, 4)))
        self._drift, self._velocity = np.zeros(4), np.zeros(3)
        self._grip = CLOSED

    def termination(self, observation):
        return float(self._grip == OPEN and observation["tool_pose"][2] > 0.08)

    def act(self, observation):
        block = observation["block_pose"][:3]
        if self._pauses and block[1] > self._pauses[0]:
            del self._pauses[0]
            self._wait = self._rng.uniform(0.3, 1.2)
        # An Ornstein-Uhlenbeck process of unit spread, with a memory of 0.4 s.
        share = self._period / 0.4
        self._drift += -share * self._drift + math.sqrt(2 * share) * self._rng.normal(size=4)
        self._wait -= self._period
        wanted = np.zeros(3) if self._wait > 0 else self._wanted(observation)
        self._velocity += (wanted - self._velocity) * self._period / 0.06
        return [*self._velocity, self._grip]

    def _wanted(self, observation):
        block, post = observation["block_pose"][:3], observation["post_pose"][:2]
        speed = self._speed * math.exp(0.3 * self._drift[3])
        if self._grip == OPEN:
            return np.array([0, 0, speed * (observation["gripper_position"][0] < 0.15)])
        left = math.dist(block[:2], self._aim)
        if left < 0.006 and block[2] < RESTING_HEIGHT + 0.004:
            self._grip, self._wait = OPEN, self._rng.uniform(0.2, 0.6)
            return np.zeros(3)
        y = min(block[1] + 0.04, self._aim[1])
        ys = self._origin[1], post[1] - 0.09, post[1] + 0.09, self._aim[1]
        x = np.interp(y, ys, (self._origin[0], *[post[0] + self._berth] * 2, self._aim[0]))
        way = np.array([x, y, min(self._height, RESTING_HEIGHT + left)]) - block
        distance = np.linalg.norm(way)
        return min(speed, 4 * distance) * (way / distance + 0.15 * self._drift[:3])
