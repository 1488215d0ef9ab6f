"""Bit flipping (Andrychowicz et al., 2017): the smallest task that needs hindsight."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from skill_nodes.options.observation_spec import ObservationSpec

Bits = NDArray[np.int8]


class BitFlipping(gymnasium.Env[Any, Any]):
    """Flip one bit a step until all match a random goal, within as many steps as there are bits.

    Every step that does not reach the goal costs 1.

    Args:
        continuous: An action is a value per bit, not a bit's number, and the largest one flips.
    """

    def __init__(self, bits: int = 8, continuous: bool = False) -> None:
        self._bits, self._continuous = bits, continuous
        names = "observation", "achieved_goal", "desired_goal"
        self.observation_space = spaces.Dict({name: spaces.MultiBinary(bits) for name in names})
        self.metadata = {
            **self.metadata,
            "observation_specs": dict.fromkeys(names, ObservationSpec((bits,), unit="1")),
        }
        self.action_space = spaces.Box(-1, 1, (bits,)) if continuous else spaces.Discrete(bits)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Bits], dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        while True:
            self._state, self._goal = self.np_random.integers(2, size=(2, self._bits), dtype="i1")
            if (self._state != self._goal).any():
                return self._observe(), {}

    def step(self, action: Any) -> tuple[dict[str, Bits], float, bool, bool, dict[str, Any]]:
        self._state[np.argmax(action) if self._continuous else action] ^= 1
        self._steps += 1
        reached = bool(self.compute_terminated(self._state, self._goal, {}))
        truncated = not reached and self._steps >= self._bits
        return self._observe(), reached - 1.0, reached, truncated, {"is_success": reached}

    def compute_reward(self, achieved_goal: Bits, desired_goal: Bits, info: Any) -> Any:
        return self.compute_terminated(achieved_goal, desired_goal, info) - 1.0

    def compute_terminated(self, achieved_goal: Bits, desired_goal: Bits, info: Any) -> Any:
        return (achieved_goal == desired_goal).all(axis=-1)

    def _observe(self) -> dict[str, Bits]:
        return {
            "observation": self._state.copy(),
            "achieved_goal": self._state.copy(),
            "desired_goal": self._goal.copy(),
        }
