"""Which feature of a data set holds which of a skill's observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.spec import Layout, Observation, SkillSpec
from skill_nodes.recording.lerobot.info import IMAGES, OBSERVATIONS, STATE, Feature

IMAGE_SUFFIX = "_image"
_MAX_AXES = 5


class ObservationFeatures:
    """The vectors are joined as the state. Each other array is a feature of its own.

    Attributes:
        features: By their keys.
    """

    def __init__(self, spec: SkillSpec) -> None:
        self._layout = Layout(spec.vectors)
        self._empty = {name: np.empty(0) for name in spec.vectors}
        self._keys = {name: _key(name, spec) for name in spec.arrays}
        self.features: dict[str, Feature] = {}
        if spec.observation_size:
            self.features[STATE] = Feature("float64", (spec.observation_size,), _state_names(spec))
        self.features |= {key: _feature(name, spec.types[name]) for name, key in self._keys.items()}

    def columns(
        self, vectors: NDArray[Any], arrays: Mapping[str, NDArray[Any]]
    ) -> dict[str, NDArray[Any]]:
        """A run's observations by their features' keys."""
        columns = {STATE: vectors} | {key: arrays[name] for name, key in self._keys.items()}
        return {key: columns[key] for key in self.features}

    def observation(self, row: Mapping[str, NDArray[Any]]) -> Observation:
        vectors = self._layout.split(row[STATE]) if STATE in self.features else self._empty
        return vectors | {name: row[key] for name, key in self._keys.items()}


def _is_picture(kind: ObservationSpec) -> bool:
    return kind.dtype == "uint8" and kind.shape[2:] == (3,)


def _key(name: str, spec: SkillSpec) -> str:
    if not _is_picture(spec.types[name]):
        return f"{OBSERVATIONS}arrays.{name}"
    camera = name.removesuffix(IMAGE_SUFFIX)
    return IMAGES + (name if camera in spec.types else camera)


def _feature(name: str, kind: ObservationSpec) -> Feature:
    if not kind.size or len(kind.shape) > _MAX_AXES:
        raise InputError(
            f"{name!r} is {kind}, but a data set's arrays have 1 to {_MAX_AXES} axes and are "
            "not empty; reshape it in `observe`"
        )
    if _is_picture(kind):
        return Feature("video", kind.shape, ["height", "width", "channels"])
    return Feature(kind.dtype, kind.shape, None)


def _state_names(spec: SkillSpec) -> list[str]:
    labels = {name: spec.types[name].names or range(size) for name, size in spec.vectors.items()}
    if list(labels) == ["state"]:
        return list(map(str, labels["state"]))
    return [f"{name}.{label}" for name, each in labels.items() for label in each]
