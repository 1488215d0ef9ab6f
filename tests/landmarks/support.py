from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.sketch import Sketch
from tests.landmarks.tabular_grids import practise_until
from tests.support import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "landmarks"
SMALL = """\
version: 1
environment:
  skill_nodes/Household-v0:
    map: |
      xA.0G
      #a###
orders:
  - [key, goal]
facts:
  key: {test: {threshold: {of: keys_taken, above: 0}}, skills: 2, max_steps: 30}
  goal: {test: {threshold: {of: at_goal, above: 0}}, skills: 1, max_steps: 30}
"""
"""The key that is found first opens nothing."""


def written(folder, text=SMALL, name="sketch.yaml"):
    (folder / name).write_text(text)
    return folder / name


def trained(make, path, steps, **settings):
    learner = make(Sketch(path), DiscoveryConfig(**settings))
    practise_until(learner, steps)
    return learner
