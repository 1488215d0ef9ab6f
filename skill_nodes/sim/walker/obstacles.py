"""The Walker2d tasks with curbs to jump and ceilings to crawl under. Touching one is a failure."""

from typing import ClassVar, NamedTuple

import mujoco
import numpy as np

from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.spec import Array
from skill_nodes.sim.walker.body import FELL, LOWEST_TORSO, Pushes, Walker
from skill_nodes.worlds.batched import Failures, Flags, any_of

_NOTHING_NEAR = 5.1, 5.2
_LOWEST_CRAWLING = 0.3
_CRAWLING_MARGIN = 3.0
"""How far from a ceiling the torso may be low, in m."""
_TOUCH_COST = 10.0
_CLEARING_REWARD = 200.0
_FOOT_REWARDS = np.array([0.0, 67.0, 200.0, 400.0])
"""In all, once the rear foot is past none of a curb, its front, its middle and its back."""


class Obstacle(NamedTuple):
    """In m. It is cleared once the whole walker is `clearance` past it."""

    length: float
    bottom: float
    top: float
    clearance: float


CURB = Obstacle(0.2, 0.0, 0.4, 1.5)
CEILING = Obstacle(3.0, 0.9, 1.6, 0.15)


class _Track(Walker):
    """`obstacles` stand, shuffled, within `jitter` m of `places`.

    Attributes:
        sight: From how far the next obstacle is seen, in m.
    """

    obstacles: ClassVar[tuple[Obstacle, ...]]
    places: ClassVar[tuple[float, ...]]
    jitter: ClassVar[float] = 0.5
    sight: ClassVar[float] = 5.0

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self._touches, self._centres = self.sims.bind("sensordata"), self.sims.bind("mocap_pos")
        # In the order in which they come, and then one that is never reached.
        self._edges = self.memory(len(self.places) + 1, 3)
        self._finish_lines = self.memory(len(self.places) + 1)
        self._overhead = self.memory(len(self.places) + 1, dtype=bool)
        self._foot_marks, self._torso_marks = self.memory(dtype=int), self.memory(dtype=int)
        self.cleared = self.memory(dtype=int)

    def build(self) -> mujoco.MjSpec:
        scene = super().build()
        for index, (length, bottom, top, _) in enumerate(self.obstacles):
            name = f"obstacle_{index}"
            body = scene.worldbody.add_body(name=name, mocap=True, pos=(self.places[index], 0, 0))
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=(length / 2, 0.5, (top - bottom) / 2),
                pos=(0, 0, (top + bottom) / 2),
                contype=0,
                conaffinity=1,
                rgba=(0.85, 0.3, 0.25, 1),
            )
            scene.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                objname=name,
                intprm=(1, 0, 1),  # One value: how many contacts there are.
            )
        return scene

    def place(self, slot: int, rng: np.random.Generator) -> None:
        self._edges[slot] = self._finish_lines[slot] = 1e9
        for turn, index in enumerate(rng.permutation(len(self.obstacles))):
            length, bottom, _, clearance = self.obstacles[index]
            centre = self.places[turn] + rng.uniform(-self.jitter, self.jitter)
            self._centres[slot, index, 0] = centre
            self._edges[slot, turn] = centre - length / 2, centre, centre + length / 2
            self._finish_lines[slot, turn] = centre + length / 2 + clearance
            self._overhead[slot, turn] = bottom > 0

    @property
    def rear_foot(self) -> Array:
        least: Array = np.minimum(self.feet[0][:, 0], self.feet[1][:, 0])
        return least

    @property
    def rear(self) -> Array:
        """The least x of the torso and the feet."""
        least: Array = np.minimum(self.rear_foot, self.x)
        return least

    def obstacle_ahead(self) -> dict[str, Array]:
        """`obstacle` is how far its near and far edges are, and `overhead` is 1 for a ceiling."""
        distances = self._edges[self.slots, self.cleared, ::2] - self.rear[:, None]
        seen = distances[:, :1] < self.sight
        overhead = seen & self._overhead[self.slots, self.cleared, None]
        return {"obstacle": np.where(seen, distances, _NOTHING_NEAR), "overhead": overhead * 1.0}

    def types(self) -> Types:
        ahead = {
            "obstacle": ObservationSpec((2,), unit="m", names=("near_edge", "far_edge")),
            "overhead": ObservationSpec((1,), unit="1"),
        }
        return super().types() | {name: ahead[name] for name in ahead.keys() & self.observe()}

    def near_ceiling(self) -> Flags:
        x, fronts, backs = self.x[:, None], self._edges[:, :, 0], self._edges[:, :, 2]
        near = (fronts - _CRAWLING_MARGIN < x) & (x < backs + _CRAWLING_MARGIN)
        return np.asarray((near & self._overhead).any(1))

    def run(
        self, actions: Array, crawling: Flags | bool, height_weight: float | Array
    ) -> tuple[Array, Failures]:
        """Count the obstacles `cleared`, and return the rewards and the failures."""
        touched = self._touches.any(1)
        failures = {
            "the walker touched an obstacle": touched,
            FELL: self.height < np.where(crawling, _LOWEST_CRAWLING, LOWEST_TORSO),
        }
        rewards = self.upright_reward(actions, height_weight) + self.running_reward(self.speed)
        rewards -= _TOUCH_COST * touched
        upcoming = self.slots, self.cleared
        bonus, is_curb = self._curb_bonus(self._edges[upcoming]), ~self._overhead[upcoming]
        clearing = self.count_cleared(any_of(failures))
        rewards += (bonus + _CLEARING_REWARD * clearing) * is_curb
        self._foot_marks[clearing] = self._torso_marks[clearing] = 0
        return rewards, failures

    def count_cleared(self, failed: Flags) -> Flags:
        """Returns who has just cleared an obstacle."""
        clearing: Flags = (self.rear > self._finish_lines[self.slots, self.cleared]) & ~failed
        self.cleared += clearing
        return clearing

    def _curb_bonus(self, edges: Array) -> Array:
        """Each of a curb's three marks pays once for the rear foot, and once for a rising torso."""
        foot = np.maximum(self._foot_marks, (self.rear_foot[:, None] > edges).sum(1))
        torso = np.maximum(self._torso_marks, (self.x[:, None] > edges).sum(1))
        bonus: Array = _FOOT_REWARDS[foot] - _FOOT_REWARDS[self._foot_marks]
        bonus += 100 * (torso - self._torso_marks) * self.qvel[:, 1].clip(-2, 2)
        self._foot_marks[:], self._torso_marks[:] = foot, torso
        return bonus


class Jump(_Track):
    pushes = Pushes()
    obstacles, places, jitter = (CURB,), (7.0,), 1.5
    FINISH = 15.0
    FINISH_REWARD = 100.0

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), "obstacle": self.obstacle_ahead()["obstacle"]}

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        rewards, failures = self.run(actions, False, self.height_weight)
        self.successes[:] = (self.rear > self.FINISH) & ~any_of(failures)
        return rewards + self.FINISH_REWARD * self.successes, failures


class Crawl(_Track):
    pushes = Pushes(wrench=300)
    obstacles, places, jitter = (CEILING._replace(length=12.0),), (8.0,), 0.0

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        rewards, failures = self.run(actions, True, 0.0)
        self.successes[:] = (self.steps >= self.max_steps) & ~any_of(failures)
        return rewards, failures


class Hurdle(_Track):
    max_steps = 5000
    goal = 5
    obstacles, places, sight = (CURB,) * 5, (8.0, 18.0, 28.0, 38.0, 48.0), 4.0

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), "obstacle": self.obstacle_ahead()["obstacle"]}

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        judged = self.run(actions, False, self.height_weight)
        self.successes[:] = self.cleared
        return judged


class ObstacleCourse(_Track):
    max_steps = 5000
    goal = 5
    obstacles = CURB, CURB, CURB, CEILING, CEILING
    places, sight = (8.0, 19.0, 30.0, 41.0, 52.0), 3.0

    def observe(self) -> dict[str, Array]:
        return {**super().observe(), **self.obstacle_ahead()}

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        crawling = self.near_ceiling()
        judged = self.run(actions, crawling, np.where(crawling, 0.0, self.height_weight))
        self.successes[:] = self.cleared
        return judged
