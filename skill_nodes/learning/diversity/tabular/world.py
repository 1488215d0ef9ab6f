"""A world as numbered states, with what is true in each."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, within
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.options import Observation
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.spec import Layout

MAX_STATES = 1_000_000
MAX_ACTIONS = 64


class StateTable(msgspec.Struct):
    """What is known of each state, by its number.

    Attributes:
        observations: Joined, as float32.
        holds: The landmarks whose tests pass.
        terminal: The world has ended.
        refused: The world's judge says that the task is not achieved. This counts only where a
            last landmark holds.
        ways: For states in which a skill ended, an episode's seed and the actions that lead there.
    """

    observations: list[bytes] = []
    holds: list[frozenset[str]] = []
    terminal: list[bool] = msgspec.field(default_factory=list, name="over")
    refused: list[bool] = []
    ways: dict[int, tuple[int, bytes]] = {}


class TabularWorld:
    """Numbers the states as it meets them. Each is tested once, which makes steps cheap.

    Attributes:
        actions: How many there are.
        ended: No step may follow: the state is `terminal`, or the world's time limit has passed.
    """

    def __init__(self, sketch: Sketch) -> None:
        self._world, self._last = sketch.world, frozenset(sketch.order.last)
        skills = {name: landmark.skill for name, landmark in sketch.landmarks.items()}
        self._tests = {name: skill.subtask.succeed_when for name, skill in skills.items()}
        skill = next(iter(skills.values()))
        action = skill.spec.action
        self.lowest, self.actions = action.low[0], round(action.high[0] - action.low[0]) + 1
        if len(action.names) != 1 or self.actions > MAX_ACTIONS:
            raise InputError(f"tables need one choice among {MAX_ACTIONS} at most, not {action}")
        self._commands = [
            {skill.groups[0]: np.array([self.lowest + choice])} for choice in range(self.actions)
        ]
        self._layout, self._size = Layout(skill.spec.observations), skill.spec.observation_size
        self.use(StateTable())

    def use(self, table: StateTable) -> None:
        self.state_table = table
        keys = zip(table.observations, table.terminal, table.refused, strict=True)
        self._numbers = {key: number for number, key in enumerate(keys)}

    def reset(self, seed: int) -> int:
        self._seed, self._taken = seed, bytearray()
        return self._number(self._world.reset(seed))

    def step(self, action: int) -> int:
        self._taken.append(action)
        return self._number(self._world.step(self._commands[action]))

    def note_end(self, state: int) -> None:
        """Remember how this episode came to `state`, so that it can be drawn."""
        if state not in self.state_table.ways:
            self.state_table.ways[state] = self._seed, bytes(self._taken)

    def revisit(self, state: int) -> None:
        """Put the world into a state that `note_end` was given."""
        seed, actions = self.state_table.ways[state]
        self._world.reset(seed)
        for action in actions:
            self._world.step(self._commands[action])

    def observations(self, states: list[int]) -> NDArray[np.float32]:
        joined = b"".join(self.state_table.observations[state] for state in states)
        return np.frombuffer(joined, np.float32).reshape(len(states), self._size)

    def _number(self, observation: Observation) -> int:
        ending = self._world.ending
        self.ended = ending is not None
        terminal = ending is not None and not ending.truncated
        refused = self._world.verdict().success is False
        joined = self._layout.join(observation).astype(np.float32).tobytes()
        return self._register(observation, (joined, terminal, refused))

    def _register(self, observation: Observation, key: tuple[bytes, bool, bool]) -> int:
        if key not in self._numbers:
            self._numbers[key] = self._add(observation, *key)
        return self._numbers[key]

    def _add(self, observation: Observation, joined: bytes, terminal: bool, refused: bool) -> int:
        context, state_table = Context(Episode(seed=0, id=0)), self.state_table
        # Many worlds give no verdict on a reset. That must not split a state that skills act in.
        twin = self._numbers.get((joined, terminal, not refused))
        if twin is not None and self._last.isdisjoint(state_table.holds[twin]):
            return twin
        if len(state_table.observations) == MAX_STATES:
            raise InputError(
                f"the world has over {MAX_STATES:,} states, too many for tables; round its "
                "observations, or learn each skill with `skill-nodes train`"
            )
        try:
            holds = [
                name for name, test in self._tests.items() if test and test(observation, context)
            ]
        except Exception as error:
            raise within("a fact's test", error) from error
        state_table.observations.append(joined)
        state_table.terminal.append(terminal)
        state_table.refused.append(refused)
        state_table.holds.append(frozenset(holds))
        return len(state_table.observations) - 1
