"""Several worlds of one kind, stepped together."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from skill_nodes.errors import DivergenceError
from skill_nodes.options.context import world_ending
from skill_nodes.options.spec import Array, Command, Observation, WorldSpec
from skill_nodes.options.world import Verdict, World
from skill_nodes.worlds.gymnasium_world import batch_like

if TYPE_CHECKING:
    from skill_nodes.worlds.batched import BatchedTask


class Worlds:
    """`count` worlds like `make`'s. Those of a batched task share each step's work.

    Attributes:
        members: Reset, save and judge these one by one, but step them through `step`.
    """

    def __init__(self, make: Callable[[], World], count: int, threads: int | None = None) -> None:
        first = make()
        self._task = batch_like(first, count, threads)
        if self._task is None:
            self.members = [first, *(make() for _ in range(count - 1))]
        else:
            self.members = [_Slot(self._task, slot, first.spec) for slot in range(count)]
            first.close()

    def step(self, commands: Mapping[int, Command]) -> list[Observation | DivergenceError]:
        """Advance the members that have a command.

        The others, and those that have diverged, need a reset or a restore next.
        """
        if (task := self._task) is None:
            return [_step(self.members[index], command) for index, command in commands.items()]
        # In the precision that the environment's action space gives them.
        actions = np.zeros((task.count, task.model.nu), np.float32)
        for slot, command in commands.items():
            actions[slot] = command.get("action", 0)
        rewards, terminated, truncated = task.step(actions.astype(float), list(commands))
        for slot in np.flatnonzero(terminated | truncated).tolist():
            ending = world_ending(terminated[slot], truncated[slot], task.failure(slot))
            self.members[slot].ending = ending
        seen = {**task.observe(), "reward": rewards[:, None]}
        return [task.diverged.get(slot) or _row(seen, slot) for slot in commands]

    def close(self) -> None:
        for world in self.members:
            world.close()


class _Slot(World):
    def __init__(self, task: "BatchedTask", slot: int, spec: WorldSpec) -> None:
        self._task, self._slot, self.spec = task, slot, spec

    def reset(self, seed: int) -> Observation:
        self._task.reset(self._slot, np.random.default_rng(seed))
        self.ending = None
        return {**_row(self._task.observe(), self._slot), "reward": np.zeros(1)}

    def step(self, command: Command) -> Observation:
        raise TypeError("a slot of a batch moves only with the others, through Worlds.step")

    def verdict(self) -> Verdict:
        score = int(self._task.successes[self._slot])
        return Verdict(score >= self._task.goal, float(score))

    def save(self) -> Any:
        return self._task.save(self._slot)

    def restore(self, state: Any) -> None:
        self._task.restore(self._slot, state)
        self.ending = None


def _step(world: World, command: Command) -> Observation | DivergenceError:
    try:
        return world.step(command)
    except DivergenceError as error:
        return error


def _row(seen: Mapping[str, Array], slot: int) -> Observation:
    return {name: values[slot] for name, values in seen.items()}
