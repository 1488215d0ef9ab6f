"""The images that a skill sees, and how training varies them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor

from skill_nodes.errors import InputError
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.requests import is_camera_reading
from skill_nodes.options.spec import Array, SkillSpec

Images: TypeAlias = Mapping[str, Tensor]
"""By name, a batch of each, as a model takes it."""
_MOST_CHANNELS = 4
_SHORTEST_SIDE, _LONGEST_SIDE = 16, 256
_GRID = 8


class ImageShape(NamedTuple):
    """Grey and depth images have one channel, and an image that is not stacked is one frame."""

    frames: int
    height: int
    width: int
    channels: int

    @classmethod
    def of(cls, kind: ObservationSpec) -> "ImageShape | None":
        """None if `kind` is no image."""
        shape = kind.shape if kind.shape[-1] <= _MOST_CHANNELS else (*kind.shape, 1)
        if len(shape) not in (3, 4) or min(shape[-3:-1]) < _SHORTEST_SIDE:
            return None
        return cls(*(1, *shape)[-4:])


def image_shapes(spec: SkillSpec, learner: str) -> dict[str, ImageShape]:
    """Of all that the skill sees besides vectors. Stops if `learner` cannot use some of it."""
    shapes = {name: shape for name, kind in spec.arrays.items() if (shape := ImageShape.of(kind))}
    rest = {name: size for name, size in spec.observations.items() if name not in shapes}
    for name in rest:
        if is_camera_reading(name, spec.types[name]):
            raise InputError(
                f"{learner} learns from images of at least {_SHORTEST_SIDE} pixels a side, but "
                f"skill {spec.skill!r} sees {name!r}, which is {spec.types[name]}; give it more"
            )
    replace(spec, observations=rest).require_vectors(learner)
    for name, shape in shapes.items():
        if max(shape.height, shape.width) > _LONGEST_SIDE:
            raise InputError(
                f"{learner} learns from images of up to {_LONGEST_SIDE} pixels a side, but skill "
                f"{spec.skill!r} sees {name!r}, which is {spec.types[name]}; add "
                f"`resize: {{name: {name}, width: 64, height: 64}}` to `observe`"
            )
    return shapes


def noise_images(spec: SkillSpec, count: int) -> dict[str, Tensor]:
    """Inputs of the right types, for where no real frames are at hand."""
    rng, types = np.random.default_rng(0), ModelInputs(spec).types
    return {
        name: torch.from_numpy(rng.uniform(0, 255, (count, *kind.shape)).astype(types[name].dtype))
        for name, kind in spec.arrays.items()
    }


def glimpse(images: NDArray[Any], kind: ObservationSpec) -> Array:
    """A few numbers for each of `images`, which change when something in view does.

    They are the means over a coarse grid, in which the pixels' noise cancels.
    """
    shape = ImageShape.of(kind)
    assert shape
    cells: NDArray[Any] = np.asarray(images).reshape(-1, *shape)[:, -1].astype(np.float32)
    for axis, side in ((1, shape.height), (2, shape.width)):
        cells = np.add.reduceat(cells, np.arange(_GRID) * side // _GRID, axis) * (_GRID / side)
    return np.asarray(cells.reshape(len(cells), -1) / (255 if kind.dtype == "uint8" else 1), float)


def cropped(images: Tensor, margins: tuple[int, int], at_random: bool) -> Tensor:
    """`images` [batch, frames, height, width, channels] less `margins` rows and columns a side.

    At random, the part that is kept is off centre by up to the margins. That shifts a picture by
    whole pixels and invents none, so all that it shows keeps its shape and its distances.
    """
    (top, left), (height, width) = margins, images.shape[2:4]
    if not at_random:
        return images[:, :, top : -top or None, left : -left or None]
    tops, lefts = (torch.randint(2 * margin + 1, (len(images),)).tolist() for margin in margins)
    height, width = height - 2 * top, width - 2 * left
    places = zip(images, tops, lefts, strict=True)
    return torch.stack([image[:, y : y + height, x : x + width] for image, y, x in places])
