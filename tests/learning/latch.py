"""A hand-over that fails three times in four, in a world of one number."""

import gymnasium
import numpy as np
from gymnasium import spaces

PROCEDURE = """\
version: 1
environment: tests.learning.latch:{world}
skills:
  arrive:
    option: {{constant: {{steps: 1}}}}
  latch:
    option: {{constant: {{steps: 2}}}}
    observe: {{keep: observation}}
    fail_when: {{not: {{threshold: {{of: observation, above: -0.25, below: 0.25}}}}}}
procedure: {{sequence: [arrive, latch]}}
"""


class Anywhere(gymnasium.Env):
    metadata = {"robot": "point"}  # noqa: RUF012
    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-0.1, 0.2, (1,))
    starts = -1, 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(*self.starts)
        return np.float32([self.place]), {}

    def step(self, action):
        self.place += action.item()
        return np.float32([self.place]), 0.0, False, False, {"score": 0}


class Near(Anywhere):
    starts = -0.2, 0.2


class Far(Anywhere):
    starts = 0.5, 1


class Foreign(Near):
    metadata = {"robot": "other"}  # noqa: RUF012


def write(folder, world="Anywhere"):
    path = folder / f"{world.lower()}.yaml"
    path.write_text(PROCEDURE.format(world=world))
    return path
