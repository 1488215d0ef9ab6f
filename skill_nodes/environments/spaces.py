"""A skill's spec as Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skill_nodes.errors import InputError
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.spec import LARGEST_BOUND, SkillSpec


def observation_space(
    spec: SkillSpec, flatten: bool, more: Types | None = None
) -> spaces.Space[Any]:
    if not any(spec.observations.values()):
        raise InputError(f"skill {spec.skill!r} observes nothing, so it cannot be learned")
    types = ModelInputs(spec, flatten, more).types
    boxes = [(name, _box(kind)) for name, kind in types.items()]
    return boxes[0][1] if flatten and len(boxes) == 1 else spaces.Dict(boxes)


def action_space(spec: SkillSpec, stop_action: bool) -> spaces.Space[Any]:
    """A `Box` also stands for a mix of discrete and continuous values. The skill rounds it."""
    ends = np.array([spec.action.low, spec.action.high])
    low, high = np.where(abs(ends) < LARGEST_BOUND, ends, np.copysign(np.inf, ends))
    if not spec.action.discrete or (high - low > np.iinfo(np.int32).max).any():
        if stop_action:
            low, high = np.append(low, -1), np.append(high, 1)
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))
    if stop_action:
        low, high = np.append(low, 0), np.append(high, 1)
    counts, first = (high - low + 1).astype(np.int64), low.astype(np.int64)
    if len(counts) == 1:
        return spaces.Discrete(counts[0], start=first[0])
    return spaces.MultiDiscrete(counts, start=first)


def _box(kind: ObservationSpec) -> spaces.Box:
    dtype = np.dtype(kind.dtype)
    if dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, kind.shape)
    return spaces.Box(np.iinfo(dtype).min, np.iinfo(dtype).max, kind.shape, dtype.type)
