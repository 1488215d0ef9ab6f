"""The policy whose parameters are searched for: feedback that drives what it sees to an aim."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skill_nodes.errors import InputError
from skill_nodes.options import Observation, Option, SkillSpec
from skill_nodes.options.spec import Array, Layout

_GAINS = np.log(2.0), np.log(25.0)
"""In 1/s."""
_PARITY_SAMPLES = 64


class PController(Option):
    """Action i is `gain[i] * (observation[i] - aim[i])`.

    Further actions, such as a gripper's, are switches: they have one value while the observation
    is further than `reach` from the aim, and another once it is nearer.

    Args:
        parameters: The aims, the logarithms of the gains and the reach, then the switches' values.
    """

    def __init__(self, spec: SkillSpec, parameters: Array) -> None:
        size = spec.observation_size
        aim, gain, reach, switches = np.split(parameters, [size, 2 * size, 2 * size + 1])
        far, near = switches.reshape(2, -1)
        low, high = np.array(spec.action.low), np.array(spec.action.high)
        self._parts = aim, np.exp(gain), np.exp(reach), far, near, low, high
        self._layout = Layout(spec.observations)

    def act(self, observation: Observation) -> Any:
        return _law(np, self._layout.join(observation), *self._parts)

    def network(self) -> tuple[nn.Module, Tensor]:
        aim, _, reach, *_ = parts = [torch.tensor(part).float() for part in self._parts]
        directions = torch.randn(_PARITY_SAMPLES, len(aim), generator=torch.Generator())
        distances = reach * torch.logspace(-1, 2, _PARITY_SAMPLES)[:, None] * 0.99
        return _Network(parts), aim + nn.functional.normalize(directions) * distances


def require_controllable(spec: SkillSpec) -> None:
    if not 1 <= spec.observation_size <= len(spec.action.names):
        raise InputError(
            f"skill {spec.skill!r} observes {spec.observation_size} values and has "
            f"{len(spec.action.names)} actions; with continuous actions, `observe` must keep one "
            "value per action that says how far to move, such as an `offset`"
        )


def random_parameters(spec: SkillSpec, scale: float, rng: np.random.Generator) -> Array:
    """Parameters drawn with no knowledge but the `scale` of the observation."""
    size, action = spec.observation_size, spec.action
    ends = np.array([action.low[size:], action.high[size:]])
    switches = np.take_along_axis(ends, rng.integers(2, size=ends.shape), axis=0)
    aims = _sizes(scale, rng) * _sizes(1.0, rng, size) * rng.choice([-1, 1], size)
    reach = np.log(_sizes(scale, rng))
    return np.hstack([aims, rng.uniform(*_GAINS, size), reach, switches.ravel()])


def mutate(
    parameters: Array, spec: SkillSpec, among: Sequence[int], scale: float, rng: np.random.Generator
) -> Array:
    """A copy with one of the aims `among` moved, and the gains and the reach varied a little."""
    mutated, size = parameters.copy(), spec.observation_size
    mutated[rng.choice(among)] += rng.normal(0, _sizes(scale / 2, rng).item())
    mutated[size : 2 * size + 1] += rng.normal(0, 0.2, size + 1)
    mutated[size : 2 * size] = mutated[size : 2 * size].clip(*_GAINS)
    return mutated


def _sizes(largest: float, rng: np.random.Generator, count: int = 1) -> Array:
    """How precise a task is cannot be known, so every order of magnitude gets its chance."""
    return largest * 10 ** rng.uniform(-2, 0, count)


def _law(library: Any, observed: Any, *parts: Any) -> Any:
    """Written once for NumPy, which practises, and torch, which exports."""
    aim, gain, reach, far, near, low, high = parts
    miss = observed - aim
    switches = library.where((miss * miss).sum(-1)[..., None] < reach * reach, near, far)
    return library.concatenate([gain * miss, switches], -1).clip(low, high)


class _Network(nn.Module):
    def __init__(self, parts: Sequence[Tensor]) -> None:
        super().__init__()
        self.parts = nn.ParameterList(parts)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """It never stops by itself: the landmark's test ends the skill."""
        actions = _law(torch, observation, *self.parts)[:, None]
        return actions, torch.zeros_like(actions[:, :, 0])
