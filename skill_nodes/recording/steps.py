"""How the observations of a skill's steps lie in Step messages."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, Layout, Observation, SkillSpec, Stamps
from skill_nodes.options.step import Step

_NO_STAMPS = np.empty(0)


class StepPacker:
    """Vectors are joined. Each other array is written only when it has changed during a run."""

    def __init__(self, spec: SkillSpec) -> None:
        self._spec = spec
        self._layout = Layout(spec.vectors)
        self._apart = list(spec.arrays)
        self._written: dict[str, bytes] = {}

    def vectors(self, step: Step) -> dict[str, Array]:
        """The message's fields of float64."""
        return {
            "observation": self._layout.join(step.observation),
            "action": step.action,
            "next_observation": self._layout.join(step.next_observation),
            "stamps": self._stamps(step.stamps, step.tick),
            "next_stamps": self._stamps(step.next_stamps, step.tick + 1),
        }

    def readings(self, step: Step, first: bool) -> dict[str, dict[str, bytes]]:
        """The message's fields of readings, each with the data by name. Call it once per step."""
        if first:
            self._written.clear()
        return {
            "readings": self._changed(step.observation),
            "next_readings": self._changed(step.next_observation),
        }

    def _changed(self, observation: Observation) -> dict[str, bytes]:
        changed = {
            name: data
            for name in self._apart
            if (data := observation[name].tobytes()) != self._written.get(name)
        }
        self._written |= changed
        return changed

    def _stamps(self, stamps: Stamps, tick: int) -> Array:
        if not stamps:
            return _NO_STAMPS
        now = tick / self._spec.rate
        return np.array([stamps.get(kind.source, now) for kind in self._spec.types.values()])


def unpack_arrays(spec: SkillSpec, steps: Iterable[Any]) -> dict[str, NDArray[Any]]:
    """From all messages of a run, each array that is no vector: [steps, before or after, ...]."""
    types, held = spec.arrays, dict[str, NDArray[Any]]()
    rows: dict[str, list[NDArray[Any]]] = {name: [] for name in types}
    for step in steps if types else ():
        for readings in (step.readings, step.next_readings):
            held |= {each.name: types[each.name].from_bytes(each.data) for each in readings}
            for name, column in rows.items():
                column.append(held[name])
    return {name: np.reshape(rows[name], (-1, 2, *kind.shape)) for name, kind in types.items()}


def unpack_stamps(spec: SkillSpec, stamps: Sequence[Array], ticks: Array) -> dict[str, Array]:
    """One field of stamps from the steps at `ticks`, as a column for each observation."""
    table = np.repeat(ticks[:, None] / spec.rate, len(spec.types), axis=1)
    for row, stated in zip(table, stamps, strict=True):
        if len(stated):
            row[:] = stated
    return dict(zip(spec.types, table.T, strict=True))
