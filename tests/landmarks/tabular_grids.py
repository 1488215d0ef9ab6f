"""A world that remembers a grid's moves, so that millions of steps take seconds.

It gives the same states as the environment for the same seed and actions, which a test checks.
"""

import numpy as np
from gymnasium.utils.seeding import np_random

from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import DiscoveryLearner
from skill_nodes.learning.diversity.methods import TABULAR_LEARNERS
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tabular.base import TabularLearner
from skill_nodes.learning.diversity.tabular.world import TabularWorld
from skill_nodes.sim.grids.grid import Grid


class TabularGrid(TabularWorld):
    def __init__(self, sketch: Sketch) -> None:
        super().__init__(sketch)
        self._grid = sketch.world.env.unwrapped
        self._states, self._moves = {}, {}
        self._start = self._enter(self._grid.start, None)

    def reset(self, seed: int) -> int:
        self._grid.np_random = np_random(seed)[0]
        self._seed, self._taken, self.ended, self._here = seed, bytearray(), False, self._start
        return self._here

    def step(self, action: int) -> int:
        self._taken.append(action)
        move = 4 * self._here + self._grid.slipped(action)
        if (there := self._moves.get(move)) is None:
            there = self._enter(*self._grid.move(self._states[self._here], move % 4))
            self._moves[move] = there
        self._here, self.ended = there, self.state_table.terminal[there]
        return there

    def _enter(self, state, ending) -> int:
        observation = {
            name: np.array(part, float) for name, part in self._grid.describe(state).items()
        }
        joined = self._layout.join(observation).astype(np.float32).tobytes()
        number = self._register(observation, (joined, ending is not None, ending != "won"))
        self._states[number] = state
        return number


def quick_learner(sketch: Sketch, config: DiscoveryConfig) -> TabularLearner:
    return TABULAR_LEARNERS[config.method](sketch, config, TabularGrid(sketch))


def practise_until(learner: DiscoveryLearner, steps: int) -> None:
    while learner.progress.steps < steps and not learner.stops_early:
        learner.advance()


def reachable(grid: Grid) -> tuple[int, int | None]:
    """How many states a game can go on from, and the fewest steps that win it."""
    distances, queue, fewest = {grid.start: 0}, [grid.start], None
    for state in queue:
        for direction in range(4):
            after, ending = grid.move(state, direction)
            if ending == "won":
                fewest = fewest or distances[state] + 1
            elif ending is None and after not in distances:
                distances[after] = distances[state] + 1
                queue.append(after)
    return len(queue), fewest
