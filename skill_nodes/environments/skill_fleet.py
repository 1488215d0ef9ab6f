"""Many environments of one skill, in one process."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.environments.env_group import EnvGroup, GroupStep, Slots
from skill_nodes.environments.fleet import Arrivals, Fleet
from skill_nodes.environments.skill_batch import SkillBatch
from skill_nodes.environments.skill_env import Origin, SkillEnv
from skill_nodes.errors import DivergenceError
from skill_nodes.options.spec import Observation
from skill_nodes.options.world import World
from skill_nodes.procedures.procedure import Procedure

_Rows: TypeAlias = dict[int, int]
"""For some slots, their rows in a step's actions and result."""


class History(NamedTuple):
    """All that has happened to an environment in one episode of its procedure.

    Attributes:
        actions: None stands for a reset that went on to the skill's next run.
    """

    origin: Origin
    actions: list[Any]


class SkillFleet(Fleet[SkillEnv], EnvGroup):
    """Steps go through the batch where they can, and otherwise one by one.

    Args:
        action_repeat: For how many ticks a step holds its action, unless the run ends sooner.
        settings: Those of `SkillEnv`.
    """

    example: SkillEnv

    def __init__(
        self,
        procedure: Procedure,
        skill: str,
        robot: str | None,
        count: int,
        threads: int | None,
        action_repeat: int,
        settings: Mapping[str, Any],
    ) -> None:
        def make_member(copy: Procedure, world: World) -> SkillEnv:
            return SkillEnv(copy, skill, world, **settings)

        super().__init__(procedure, robot, count, make_member, threads)
        self.example = self.members[0]
        self._action_repeat = action_repeat
        self._batch = SkillBatch(self.members, self.worlds)

    def reset(self, slots: Slots, seeds: Sequence[int | None]) -> GroupStep:
        result = self._blank(len(slots))
        for row, (slot, seed) in enumerate(zip(slots.tolist(), seeds, strict=True)):
            self._batch.release(slot)
            env = self.members[slot]
            earlier = env.origin
            try:
                self._write_view(result, row, env.begin(seed))
            except DivergenceError as error:
                result.diverged[slot] = error
            if seed is not None or env.origin != earlier:
                result.origins[slot] = env.origin
        return result

    def step(self, slots: Slots, actions: NDArray[Any]) -> GroupStep:
        result = self._blank(len(slots))
        if actions.ndim == 1 and len(self.example.skill.spec.action.names) == 1:
            actions = actions[:, None]
        going = dict(zip(slots.tolist(), range(len(slots)), strict=True))
        for _ in range(self._action_repeat):
            left, stepped = self._tick_batch(going, actions, result)
            for slot in self._tick_singly(left, stepped, actions, result):
                del going[slot]
            if not going:
                break
        for row in slots.searchsorted(list(result.diverged)) if result.diverged else ():
            result.rewards[row], result.truncated[row] = 0, True
        return result

    def catch_up(self, histories: Mapping[int, History]) -> None:
        """Bring new environments to where others were that had these `histories`."""
        for slot, history in histories.items():
            with suppress(DivergenceError):  # It has been reported before.
                self.members[slot].resume(history.origin)
            for action in history.actions:
                if action is None:
                    self.reset(np.array([slot]), [None])
                else:
                    self.step(np.array([slot]), np.array([action]))

    def render(self) -> list[Any]:
        return [env.render() for env in self.members]

    def close(self) -> None:
        for env in self.members:
            env.retire()
        super().close()

    def _tick_batch(
        self, going: _Rows, actions: NDArray[Any], result: GroupStep
    ) -> tuple[_Rows, Arrivals]:
        """Returns those whose tick it has left undone, and what it has done of it."""
        if not self._batch.is_worthwhile(len(going)):
            return going, {}
        slots, rows = np.array(list(going)), np.array(list(going.values()))
        chosen = self._batch.select(slots, actions[rows])
        if not chosen.any():
            return going, {}
        left, slots, rows = slots[~chosen].tolist(), slots[chosen], rows[chosen]
        view, rewards, eventful = self._batch.step(slots, actions[rows])
        self._write_view(result, rows, view)
        result.rewards[rows] += rewards
        return {slot: going[slot] for slot in sorted([*left, *eventful])}, eventful

    def _tick_singly(
        self, going: _Rows, stepped: Arrivals, actions: NDArray[Any], result: GroupStep
    ) -> list[int]:
        """Returns the slots whose episodes are over."""
        for slot in going:
            self._batch.release(slot)
        acting = [slot for slot, row in going.items() if self.members[slot].decide(actions[row])]
        result.diverged |= self.tick(acting, stepped)
        return [
            slot
            for slot, row in going.items()
            if slot in result.diverged or self._conclude(slot, row, result)
        ]

    def _conclude(self, slot: int, row: int, result: GroupStep) -> bool:
        """Returns whether the episode is over."""
        try:
            view, reward, terminated, truncated, info = self.members[slot].conclude()
        except DivergenceError as error:
            result.diverged[slot] = error
            return True
        self._write_view(result, row, view)
        result.rewards[row] += reward
        if terminated or truncated:
            result.terminated[row], result.truncated[row] = terminated, truncated
            result.infos[slot] = info
        return terminated or truncated

    def _blank(self, count: int) -> GroupStep:
        types = self.example.inputs.types.items()
        return GroupStep.uneventful(
            {name: np.zeros((count, *t.shape), t.dtype) for name, t in types}
        )

    def _write_view(self, result: GroupStep, rows: Any, view: Observation) -> None:
        for name, values in self.example.inputs.of(view).items():
            result.observations[name][rows] = values
