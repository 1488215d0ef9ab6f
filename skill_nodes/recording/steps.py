"""How the observations of a skill's steps lie in Step messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, Layout, Observation, SkillSpec, Stamps
from skill_nodes.options.step import Step
from skill_nodes.recording.columns import before_and_after

_NO_STAMPS = np.empty(0)
_AS_IN_THE_WORLD = b""
"""The data of a reading that is its source, unchanged, from now on. The world holds that."""


class StepPacker:
    """Vectors are joined. Each other array is written only when it has changed during a run.

    Attributes:
        beside_world: The world is recorded too, so an array that it holds is not written again.
    """

    def __init__(self, spec: SkillSpec, beside_world: bool = False) -> None:
        self.beside_world = beside_world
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
            "stamps": self._stamps(step, step.stamps, step.tick),
            "next_stamps": self._stamps(step, step.next_stamps, step.tick + 1),
        }

    def readings(self, step: Step, first: bool) -> dict[str, dict[str, bytes]]:
        """The message's fields of readings, each with the data by name. Call it once per step."""
        if first:
            self._written.clear()
        return {
            "readings": self._changed(step.observation, step.parent_observation),
            "next_readings": self._changed(step.next_observation, step.next_parent_observation),
        }

    def _changed(self, view: Observation, world: Observation) -> dict[str, bytes]:
        changed = {
            name: data
            for name in self._apart
            if (data := self._data(name, view[name], world)) != self._written.get(name)
        }
        self._written |= changed
        return changed

    def _data(self, name: str, values: NDArray[Any], world: Observation) -> bytes:
        source = self._spec.types[name].source  # A chosen one is in no world, and is written.
        if not (self.beside_world and source in world):
            return values.tobytes()
        if (raw := np.asarray(world[source])) is values:
            return _AS_IN_THE_WORLD
        data, alike = values.tobytes(), (raw.shape, raw.dtype) == (values.shape, values.dtype)
        return _AS_IN_THE_WORLD if alike and raw.tobytes() == data else data

    def _stamps(self, step: Step, stamps: Stamps, tick: int) -> Array:
        if not stamps:
            return _NO_STAMPS
        now = tick / self._spec.rate
        sources = (step.context.source_of(kind.source) for kind in self._spec.types.values())
        return np.array([stamps.get(source, now) for source in sources])


def refer_to_world(spec: SkillSpec, steps: Sequence[Any]) -> bool:
    """Whether these messages leave out an array, because the world holds it."""
    readings = (each for step in steps for each in (*step.readings, *step.next_readings))
    return bool(spec.arrays) and any(
        not len(each.data) and spec.types[each.name].size for each in readings
    )


def unpack_arrays(
    spec: SkillSpec, steps: Sequence[Any], world: Observation, ticks: Sequence[int]
) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """From all messages of a run, each array that is no vector, before and after each step.

    One that they leave to the `world`, which has a row for each of `ticks`, is absent if that is.
    """
    columns = {}
    for name, kind in spec.arrays.items():
        held, seen = None, []
        for step in steps:
            for tick, readings in enumerate((step.readings, step.next_readings), step.tick):
                for data in (each.data for each in readings if each.name == name):
                    held = kind.from_bytes(data) if len(data) or not kind.size else None
                seen.append((tick, held))
        source, left_out = world.get(kind.source), [values is None for _, values in seen]
        if source is None and any(left_out):
            continue
        if source is not None and all(left_out) and len(source) == len(steps) + 1:
            columns[name] = source[:-1], source[1:]
        else:
            at = {} if source is None else dict(zip(ticks, source, strict=True))
            rows = [at[tick] if values is None else values for tick, values in seen]
            columns[name] = before_and_after(rows[::2], rows[1::2], kind)
    return columns


def unpack_stamps(spec: SkillSpec, stamps: Sequence[Array], ticks: Array) -> dict[str, Array]:
    """One field of stamps from the steps at `ticks`, as a column for each observation."""
    table = np.repeat(ticks[:, None] / spec.rate, len(spec.types), axis=1)
    for row, stated in zip(table, stamps, strict=True):
        if len(stated):
            row[:] = stated
    return dict(zip(spec.types, table.T, strict=True))
