"""What the live page is told, in either runtime."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.context import Episode
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.poses import POSE_SIZE
from skill_nodes.options.requests import is_camera_reading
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
_LONGEST_SIDE = 160
"""Of a camera's picture on the page, in pixels."""


def is_summarised(kind: ObservationSpec) -> bool:
    """Whether the page gets a sensor's `SUMMARY` in place of its values."""
    return len(kind.shape) > 1 or kind.size > _MOST_VALUES


def _shown(name: str, values: NDArray[Any], kind: ObservationSpec) -> Sequence[float] | str:
    if is_camera_reading(name, kind) and kind.size and kind.shape[2:] in ((), (3,)):
        return _thumbnail(np.asarray(values))
    if values.size and is_summarised(kind):
        return [float(getattr(values, each)()) for each in SUMMARY]
    return list(values.ravel().tolist())


def _thumbnail(image: NDArray[Any]) -> str:
    """A depth is the brighter the nearer it is, and black where there is none."""
    from PIL import Image  # Every node imports this module, and few need that.

    step = -(-max(image.shape[:2]) // _LONGEST_SIDE)
    image = image[::step, ::step]
    if image.dtype != np.uint8:
        nearness = np.divide(1, image, out=np.zeros(image.shape), where=image > 0)
        image = np.ceil(255 * nearness / (nearness.max() or 1)).clip(0, 255).astype(np.uint8)
    Image.fromarray(image).save(file := BytesIO(), "PNG", compress_level=1)
    return b64encode(file.getvalue()).decode()


class Scene(NamedTuple):
    """
    Attributes:
        body_poses: A row for each body of the MuJoCo model; none for any other world.
        tool_pose: Empty without an arm.
        readings: Of the world's `sensors`. A camera's is a PNG file in base 64.
    """

    tick: int
    body_poses: Array
    tool_pose: tuple[float, ...]
    readings: Mapping[str, Sequence[float] | str] = {}

    @classmethod
    def of(cls, world: World, tick: int, observation: Observation) -> Self:
        physics = physics_of(world)
        poses = np.hstack((physics.data.xpos, physics.data.xquat)) if physics else np.empty(0)
        tool_pose = tuple(map(float, observation.get("tool_pose", ())))
        readings = {n: _shown(n, observation[n], world.spec.types[n]) for n in world.spec.sensors}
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
