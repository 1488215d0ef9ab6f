"""What the learners of tables share."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import Any

from PIL import Image

from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import Chain, DiscoveryLearner, pack, unpack
from skill_nodes.learning.diversity.picture import Panel, blank, contact_sheet
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tabular.world import StateTable, TabularWorld

_MAX_PANELS = 8
_LARGEST_PANEL = 480, 320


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
        return self._rollout(chain, seed)[0]

    def skill_counts(self) -> dict[str, int]:
        return {name: len(set(states)) for name, states in self.ends().items()}

    def picture(self) -> Image.Image:
        _, used = self._rollout(self.chain(), seed=0)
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

    def state(self) -> dict[str, Any]:
        state = super().state()
        state["learner"]["state_table"] = pack(self.world.state_table)
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.world.use(unpack(state["learner"]["state_table"], StateTable))

    def _reset(self, seed: int) -> int:
        self.random = Random(seed)  # For single draws it is much faster than NumPy.
        return self.world.reset(seed)

    def _rollout(self, chain: Chain, seed: int) -> tuple[bool, dict[str, int]]:
        """A greedy episode: its success, and the state in which it reached each landmark."""
        world, state, ends = self.world, self.world.reset(seed), dict[str, int]()
        for landmark, policy in chain:
            left = landmark.max_steps
            while not landmark.goal <= world.state_table.holds[state]:
                if world.ended or not left:
                    return False, ends
                state, left = world.step(policy(state)), left - 1
            ends |= dict.fromkeys(landmark.goal, state)
        return not world.state_table.refused[state], ends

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
