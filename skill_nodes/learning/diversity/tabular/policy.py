"""A table of actions as a skill. A state that it lacks counts as the nearest one that it has."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skill_nodes.learning.diversity.tabular.world import TabularWorld

_PARITY_SAMPLES = 16


class TabularPolicy:
    def __init__(self, world: TabularWorld, actions: Mapping[int, int]) -> None:
        self._world = world
        # A skill that has learned nothing takes the first action everywhere.
        self._states, self._choices = list(actions) or [0], list(actions.values()) or [0]

    def __call__(self, state: int) -> int:
        observation = self._world.state_table.observations[state]
        if observation not in self._actions:
            distances = abs(self._rows - self._world.observations([state])).sum(1)
            self._actions[observation] = self._choices[distances.argmin()]
        return self._actions[observation]

    def network(self) -> tuple[nn.Module, Tensor]:
        rows, actions = torch.tensor(self._rows), torch.tensor(self._choices) + self._world.lowest
        return _Nearest(rows, actions.float()), rows[:: len(rows) // _PARITY_SAMPLES + 1]

    @cached_property
    def _actions(self) -> dict[bytes, int]:
        """By observation, which is all that the model sees. Of equal rows, it takes the first."""
        seen = self._world.state_table.observations
        rows = zip(self._states[::-1], self._choices[::-1], strict=True)
        return {seen[state]: choice for state, choice in rows}

    @cached_property
    def _rows(self) -> NDArray[np.float32]:
        return self._world.observations(self._states)


class _Nearest(nn.Module):
    rows: Tensor
    actions: Tensor

    def __init__(self, rows: Tensor, actions: Tensor) -> None:
        super().__init__()
        self.register_buffer("rows", rows)
        self.register_buffer("actions", actions[:, None, None])

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """It never stops by itself: the landmark's test ends the skill."""
        actions = self.actions[(observation[:, None] - self.rows).abs().sum(2).argmin(1)]
        return actions, torch.zeros_like(actions[:, 0])
