"""A skill's spec as Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skill_nodes.errors import InputError
from skill_nodes.options.spec import SkillSpec


def observation_space(spec: SkillSpec, flatten: bool) -> spaces.Space[Any]:
    if not spec.observation_size:
        raise InputError(f"skill {spec.skill!r} observes nothing, so it cannot be learned")
    if flatten:
        return _unbounded(spec.observation_size)
    return spaces.Dict([(name, _unbounded(size)) for name, size in spec.observations.items()])


def action_space(spec: SkillSpec, stop_action: bool) -> spaces.Space[Any]:
    low, high = np.array(spec.action.low), np.array(spec.action.high)
    if not spec.action.discrete:
        if stop_action:
            low, high = np.append(low, -1), np.append(high, 1)
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))
    if stop_action:
        low, high = np.append(low, 0), np.append(high, 1)
    counts, first = (high - low + 1).astype(np.int64), low.astype(np.int64)
    if len(counts) == 1:
        return spaces.Discrete(counts[0], start=first[0])
    return spaces.MultiDiscrete(counts, start=first)


def _unbounded(size: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, (size,))
