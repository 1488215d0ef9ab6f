"""Small procedures whose results are known. Nodes load them, so this imports little."""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from skill_nodes import Option, Outcome, Procedure
from skill_nodes import options as o
from skill_nodes.options.context import Episode, SkillRun
from skill_nodes.options.result import conclude
from skill_nodes.options.world import Verdict
from tests.toys import Sliders, Walk, skill

MARKUP = '<img src=x onerror="window.broken=1"> & </td>'


class Unlucky(Walk):
    """Fails on every seed that `every` divides, with markup in its message."""

    def __init__(self, every):
        super().__init__()
        self.every = every

    def outcome(self, observation):
        unlucky = self.context.episode.seed % self.every == 0
        return Outcome.failure(MARKUP) if unlucky else Outcome.success()


def unlucky(every=4):
    skills = [skill("out", Walk(3)), skill("back", Unlucky(every)), skill("rest", Walk(1))]
    return Procedure(o.Sequence(skills), environment=Sliders)


class Lamp(gymnasium.Env):
    """No MuJoCo: it renders itself, red at first and green after its second step."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, "f"), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, "f"), 0.0, False, False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        return np.full((30, 41, 3), (0, 255, 0) if self.steps > 2 else (255, 0, 0), np.uint8)


class Idle(Option):
    """Never moves and never stops."""

    def prepare(self, spec):
        self.action = np.zeros(len(spec.action.names))

    def termination(self, observation):
        return 0.0

    def act(self, observation):
        return self.action


def run(name, outcome=None, **fields):
    return SkillRun(name, outcome or Outcome.success(), 10, **fields)


def episode(*runs, success=None):
    """One that ends as its last run does."""
    played = Episode(seed=0, runs=list(runs))
    return conclude(played, 10 * len(runs), runs[-1].outcome, Verdict(success), ())


def write(folder, expression, name="procedure.py"):
    """A procedure file that sets `procedure` to `expression`, which may use this module's names."""
    path = folder / name
    imports = "import sys; sys.path.append({!r})\nfrom tests.viewing.cases import *\n"
    path.write_text(imports.format(str(Path(__file__).parents[2])) + f"procedure = {expression}\n")
    return path
