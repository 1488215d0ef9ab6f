"""A world as users write it: a `Discrete` observation, and no verdict on a reset."""

import gymnasium
from gymnasium import spaces

SKETCH = """\
version: 1
environment: tests.landmarks.corridor:Corridor
orders: [far, back]
facts:
  far: {test: {threshold: {of: observation, index: 4, above: 0}}, max_steps: 20}
  back: {test: {threshold: {of: observation, index: 0, above: 0}}, max_steps: 20}
"""


class Corridor(gymnasium.Env):
    """To the far end of five cells and back to the first, from one of the first three."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.been_far = int(self.np_random.integers(3)), False
        return self.cell, {}

    def step(self, action):
        self.cell = min(max(self.cell + 2 * int(action) - 1, 0), 4)
        self.been_far |= self.cell == 4
        return self.cell, 0.0, False, False, {"is_success": self.been_far and self.cell == 0}
