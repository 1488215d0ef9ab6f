"""What all Jaco tasks share."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.spec import Array
from skill_nodes.sim.jaco.scene import GEARS, HAND_GEOMS
from skill_nodes.worlds.batched import BatchedTask, Failures, Flags, any_of
from skill_nodes.worlds.coordinates import coordinates

JOINTS = len(GEARS)
HOLDING_DISTANCE, LIFTED_HEIGHT = 0.06, 0.05
_FASTEST_SEEN = 30.0
_EFFORT_COST = 1e-4


JUDGED = ObservationSpec((1,), unit="1", privileged=True)
"""The type of what the task's judge has noted."""


class JacoTask(BatchedTask):
    """The arm and one object.

    Attributes:
        jitter: The joints start within this of zero, in rad.
        random_steps: How many random actions come before the episode.
        object_names: The observations of the object's position and velocity.
        hand: The mean of the centres of palm and fingers.
        place: The object's centre.
        distance: Between the two.
    """

    max_steps = 200
    jitter: ClassVar[float] = 0.005
    random_steps: ClassVar[int] = 0
    object_names: ClassVar[tuple[str, str]]

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        super().__init__(count, threads)
        self.qpos, self.qvel = self.sims.bind("qpos"), self.sims.bind("qvel")
        self._accelerations, self._centres = self.sims.bind("qacc"), self.sims.bind("geom_xpos")
        self._hand_geoms = [self.model.geom(name).id for name in HAND_GEOMS]
        self.place: Array = self._centres[:, self.model.geom("object").id]
        self.hand, self.distance = self.memory(3), self.memory()
        self.failed = self.memory(dtype=bool)

    @abstractmethod
    def stage(self, slot: int, rng: np.random.Generator) -> None:
        """Place the object, and end with `shake`."""

    @abstractmethod
    def rule(self, hand_before: Array, distance_before: Array) -> tuple[Array, Failures]:
        """As `judge`, without the cost of effort."""

    def begin(self, slot: int, rng: np.random.Generator) -> None:
        self.qpos[slot, :JOINTS] = rng.uniform(-self.jitter, self.jitter, JOINTS)
        self.stage(slot, rng)
        self._measure(slice(slot, slot + 1))

    def observe(self) -> dict[str, Array]:
        position, velocity = self.object_names
        velocities = self.qvel.clip(-_FASTEST_SEEN, _FASTEST_SEEN)
        return {
            "joint_positions": self.qpos[:, :JOINTS].copy(),
            "joint_velocities": velocities[:, :JOINTS],
            position: self.qpos[:, JOINTS:].copy(),
            velocity: velocities[:, JOINTS:],
            "hand_position": self.hand.copy(),
            "accelerations": self._accelerations.copy(),
            "failed": column(self.failed),
        }

    def types(self) -> Types:
        (position, velocity), model = self.object_names, self.model
        arm, rest = slice(JOINTS), slice(JOINTS, None)
        return {
            "joint_positions": coordinates(model, 0, arm),
            "joint_velocities": coordinates(model, 1, arm),
            position: coordinates(model, 0, rest, "world"),
            velocity: coordinates(model, 1, rest),
            "hand_position": ObservationSpec((3,), unit="m", frame="world", names=("x", "y", "z")),
            "accelerations": coordinates(model, 2),
            "failed": JUDGED,
        }

    def judge(self, actions: Array) -> tuple[Array, Failures]:
        before = self.hand.copy(), self.distance.copy()
        self._measure(slice(None))
        rewards, failures = self.rule(*before)
        self.failed[:] = any_of(failures)
        return rewards - _EFFORT_COST * np.square(actions).sum(1), failures

    @property
    def held(self) -> Flags:
        return (self.distance < HOLDING_DISTANCE) & (self.place[:, 2] > LIFTED_HEIGHT)

    def _measure(self, slots: slice) -> None:
        self.hand[slots] = self._centres[slots, self._hand_geoms].sum(1) / len(HAND_GEOMS)
        self.distance[slots] = length(self.hand[slots] - self.place[slots])


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.square(vectors).sum(-1))
    return lengths


def column(values: Any) -> Array:
    """One value per simulation, as an observation."""
    return np.array(values, np.float64)[:, None]
