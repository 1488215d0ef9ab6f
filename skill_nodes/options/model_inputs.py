"""A skill's observations in the form that networks take: in Gymnasium spaces and ONNX files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.spec import Observation, SkillSpec

JOINED = "observation"


class ModelInputs:
    """Floats become float32. Whole numbers, such as an image's, keep their dtype.

    Args:
        joined: The vectors become one input, `observation`.
        more: Inputs that come beside the skill's view, and stay as they are.

    Attributes:
        types: Of the inputs, without the batch.
    """

    def __init__(self, spec: SkillSpec, joined: bool = True, more: Types | None = None) -> None:
        self._vectors = list(spec.vectors) if joined else []
        self._apart = {
            name: ObservationSpec(kind.shape, "float32" if kind.dtype == "float64" else kind.dtype)
            for name, kind in (spec.arrays if joined else spec.types).items()
        } | (more or {})
        if self._vectors and JOINED in self._apart:
            raise InputError(f"{JOINED!r} is a model's name for the joined vectors; rename yours")
        row = {JOINED: ObservationSpec((spec.observation_size,), "float32")}
        self._joins = bool(self._vectors) or not self._apart
        self.types = (row if self._joins else {}) | self._apart

    def joined(self, observation: Observation) -> NDArray[np.float32]:
        if len(self._vectors) == 1:  # As for most learned skills, and several times quicker.
            return np.array(observation[self._vectors[0]], np.float32)
        parts = [observation[name] for name in self._vectors]
        return np.concatenate(parts or [np.empty(0)], -1, dtype=np.float32)

    def of(self, observation: Observation) -> dict[str, NDArray[Any]]:
        """Copies, which the caller may change, of one observation or of a batch."""
        inputs = {JOINED: self.joined(observation)} if self._joins else {}
        for name, kind in self._apart.items():
            inputs[name] = np.array(observation[name], kind.dtype)
        return inputs

    def batch_of(self, observation: Observation) -> dict[str, NDArray[Any]]:
        return {name: values[None] for name, values in self.of(observation).items()}
