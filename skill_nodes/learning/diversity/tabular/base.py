"""What the learners of tables share."""

from abc import abstractmethod
from collections.abc import Collection
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from PIL import Image

from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import Chain, DiscoveryLearner, pack, unpack
from skill_nodes.learning.diversity.picture import Panel, blank, contact_sheet
from skill_nodes.learning.diversity.sketch import Landmark, Sketch
from skill_nodes.learning.diversity.tabular.policy import TabularPolicy
from skill_nodes.learning.diversity.tabular.world import StateTable, TabularWorld

_MAX_PANELS = 8
_LARGEST_PANEL = 480, 320


class GreedyRollout(NamedTuple):
    """A greedy episode. `ends` has the state in which each landmark was reached."""

    success: bool
    ends: dict[str, int]


class TabularLearner(DiscoveryLearner):
    STEPS = 50_000

    def __init__(self, sketch: Sketch, config: DiscoveryConfig, world: TabularWorld | None = None):
        super().__init__(sketch, config)
        self.world = world or TabularWorld(sketch)
        self.memory = self._blank_memory()

    @abstractmethod
    def _blank_memory(self) -> Any: ...

    @abstractmethod
    def ends(self) -> dict[str, list[int]]:
        """For each landmark, the state in which each of its skills usually ends."""

    def succeeds(self, chain: Chain, seed: int) -> bool:
        return self._play(chain, seed).success

    def skill_counts(self) -> dict[str, int]:
        return {name: len(set(states)) for name, states in self.ends().items()}

    def picture(self) -> Image.Image:
        used = self._play(self.chain(), seed=0).ends
        rows = {}
        for name, states in self.ends().items():
            numbered = list(enumerate(states, 1))
            # If there are too many, those that the chain uses must not be the ones left out.
            shown = sorted(numbered, key=lambda end: end[1] != used.get(name))[:_MAX_PANELS]
            title = name + f" ({len(shown)} of {len(states)})" * (len(shown) < len(states))
            rows[title] = [
                Panel(self._draw(state), f"skill {number}", state == used.get(name))
                for number, state in sorted(shown)
            ]
        return contact_sheet(rows)

    def save(self) -> dict[str, bytes]:
        return {**super().save(), "state_table": pack(self.world.state_table)}

    def restore(self, state: dict[str, bytes]) -> None:
        super().restore(state)
        self.world.use(unpack(state["state_table"], StateTable))

    def _reset(self, seed: int) -> int:
        self.random = Random(seed)  # For single draws it is much faster than NumPy.
        return self.world.reset(seed)

    def _max_steps(self, name: str) -> int:
        return self.sketch.landmarks[name].max_steps

    def _wanted(self, landmark: Landmark) -> Collection[str]:
        """The tests that must pass for a skill of the chain to succeed."""
        return [name for name, own in self.sketch.landmarks.items() if own is landmark]

    def _play(self, chain: Chain, seed: int) -> GreedyRollout:
        world, ends = self.world, dict[str, int]()
        state = world.reset(seed)
        policy: TabularPolicy
        for landmark, policy in chain:
            wanted, left = frozenset(self._wanted(landmark)), landmark.max_steps
            while not wanted <= world.state_table.holds[state]:
                if world.ended or not left:
                    return GreedyRollout(False, ends)
                state, left = world.step(policy(state)), left - 1
            ends |= dict.fromkeys(wanted, state)
        return GreedyRollout(not world.state_table.refused[state], ends)

    def _draw(self, state: int) -> Image.Image:
        env = getattr(self.sketch.world, "env", None)
        if env and "rgb_array" in env.metadata.get("render_modes", ()):
            self.world.revisit(state)
            env.unwrapped.render_mode = "rgb_array"
            # It may lack a library or a screen, which must not cost the user the result.
            with suppress(Exception):
                image = Image.fromarray(env.unwrapped.render())
                image.thumbnail(_LARGEST_PANEL)
                return image
        values = self.world.observations([state])[0]
        return blank(
            " ".join(f"[{index}]={value:g}" for index, value in enumerate(values) if value)
        )
