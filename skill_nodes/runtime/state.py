"""What the live page is told, in either runtime."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from skill_nodes.options.context import Episode
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.poses import POSE_SIZE
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Array, Observation
from skill_nodes.options.world import World
from skill_nodes.worlds.physics import physics_of

FRAME_PERIOD = 0.05
"""How often the page is brought up to date, in s."""
HURRIED_FRAME_PERIOD = 0.2
"""At unlimited speed the picture is a blur, and control has no time to spare for it."""
SUMMARY = ("min", "mean", "max")
_MOST_VALUES = 12


def is_summarised(kind: ObservationSpec) -> bool:
    """Whether the page gets a sensor's `SUMMARY` in place of its values."""
    return len(kind.shape) > 1 or kind.size > _MOST_VALUES


class Scene(NamedTuple):
    """
    Attributes:
        body_poses: A row for each body of the MuJoCo model; none for any other world.
        tool_pose: Empty without an arm.
        readings: Of the world's `sensors`.
    """

    tick: int
    body_poses: Array
    tool_pose: tuple[float, ...]
    readings: Mapping[str, Sequence[float]] = {}

    @classmethod
    def of(cls, world: World, tick: int, observation: Observation) -> Self:
        physics = physics_of(world)
        poses = np.hstack((physics.data.xpos, physics.data.xquat)) if physics else np.empty(0)
        tool_pose = tuple(map(float, observation.get("tool_pose", ())))
        readings = {}
        for name in world.spec.sensors:
            values = observation[name]
            if values.size and is_summarised(world.spec.types[name]):
                values = np.array([getattr(values, each)() for each in SUMMARY])
            readings[name] = values.ravel().tolist()
        return cls(tick, poses.reshape(-1, POSE_SIZE), tool_pose, readings)


class SkillStatus(NamedTuple):
    """A skill's present or last run.

    Attributes:
        episode: 0 if it has yet to run.
        take_over: An ID if a person drives it, otherwise 0.
        outcome: None while it runs.
        model_file: The name of the file that is behind the skill now. Empty for a script.
    """

    name: str
    episode: int = 0
    seed: int = 0
    steps: int = 0
    termination_probability: float = 0.0
    take_over: int = 0
    outcome: Outcome | None = None
    model_file: str = ""

    @classmethod
    def of(cls, skill: Skill, episode: Episode, outcome: Outcome | None) -> Self:
        probability, model = float(skill.termination_probability), skill.model.file
        return cls(
            skill.name, episode.id, episode.seed, skill.steps, probability, 0, outcome, model
        )
