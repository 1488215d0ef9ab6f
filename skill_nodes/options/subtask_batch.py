"""One subtask in many runs at once, a row for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.batches import Word, elementwise, row_of
from skill_nodes.options.conditions import parts_of
from skill_nodes.options.plain import name_of
from skill_nodes.options.spec import Array, Command, Observation
from skill_nodes.options.subtask import Subtask


@dataclass(frozen=True)
class _Clock:
    """All that the rows of a batch have of a `Context`."""

    elapsed: Any
    rate: float

    @property
    def elapsed_seconds(self) -> float:
        return elementwise(round)(self.elapsed / self.rate, 9)


class SubtaskBatch:
    """Does what each run's own `Subtask` would, for one that `takes_batches`.

    It keeps nothing from tick to tick, so on any tick a run may use its own subtask instead. It
    must on its first tick and on its last. `elapsed` is each run's `Context.elapsed`.

    A part that mixes rows up would teach nonsense without a sign. So on the ticks 1, 2, 4, 8 and
    so on, the first and the last row are also computed alone, and compared.

    Args:
        rate: Ticks per second.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._ticks = 0

    def load(self, subtasks: Sequence[Subtask]) -> None:
        """Serve the runs under way in `subtasks`. Call it again when one of them starts anew."""
        self._subtasks, self._first = subtasks, subtasks[0]
        self._count = len(subtasks)
        self._observe = [
            step._for_runs(subtask.observe[index] for subtask in subtasks)
            for index, step in enumerate(self._first.observe)
        ]

    def command(self, actions: Array, parent: Observation) -> Command:
        """`actions` are within bounds."""
        space = self._first.action
        self._ticks += self._count > 1
        command = space.command(actions, parent)
        self._check(
            space, command, lambda row: self._first.command(actions[row], row_of(parent, row))
        )
        return {group: np.asarray(values, np.float64) for group, values in command.items()}

    def view(self, parent: Observation) -> Observation:
        for index, step in enumerate(self._observe):
            given, parent = parent, step(parent)
            self._check(step, parent, partial(self._step_alone, index, given))
        return parent

    def ends(self, parent: Observation, view: Observation, elapsed: Any) -> NDArray[np.bool_]:
        """Where `fail_when` or `succeed_when` holds."""
        known, ends = {**parent, **view}, np.zeros(self._count, bool)
        for condition in filter(None, (self._first.fail_when, self._first.succeed_when)):
            # From the inside out, so that an error names the part that is at fault.
            for part in [*parts_of(condition)][::-1] if self._checking else [condition]:
                holds = self._evaluate(part, known, elapsed)
            np.logical_or(ends, holds, ends)
        return ends

    def pay(self, parent: Observation, view: Observation, elapsed: Any) -> Array:
        """For a step after which the run goes on."""
        known, total = {**parent, **view}, np.zeros(self._count)
        for term in self._first.reward:
            total += self._evaluate(term, known, elapsed, None)
        if not (finite := np.isfinite(total)).all():
            raise InputError(f"its reward is {total[finite.argmin()]}, not a finite number")
        return total

    @property
    def _checking(self) -> bool:
        return self._count > 1 and self._ticks.bit_count() <= 1

    def _step_alone(self, index: int, given: Observation, row: int) -> Observation:
        return self._subtasks[row].observe[index](row_of(given, row))

    def _evaluate(self, part: Any, known: Observation, elapsed: Any, *outcome: None) -> Any:
        def alone(row: int) -> Any:
            clock = _Clock(int(elapsed[row]), self._rate)
            return {"result": np.squeeze(part(row_of(known, row), clock, *outcome))}

        result = part(known, _Clock(elapsed, self._rate), *outcome)
        if self._checking:
            # Unlike NumPy's scalars, a plain number is no reduction over the rows by mistake.
            rows = np.full(self._count, result) if type(result) in (bool, int, float) else result
            self._check(part, {"result": rows}, alone)
        return result

    def _check(self, part: Word, batch: Observation, alone: Callable[[int], Observation]) -> None:
        for row in (0, self._count - 1) if self._checking else ():
            for name, expected in alone(row).items():
                given, shape = np.asarray(batch.get(name)), (self._count, *np.shape(expected))
                if given.shape != shape:
                    problem = f"has the shape {given.shape}, not {shape}"
                elif not _close(given[row], expected):
                    problem = f"is {given[row]} in a row that alone gives {expected}"
                else:
                    continue
                raise InputError(
                    f"{name_of(getattr(part, 'function', part))} sets `takes_batches`, but for a "
                    f"batch its {name!r} {problem}; index and reduce along the last axis, as in "
                    "values[..., 2], or remove `takes_batches`"
                )


def _close(given: Any, expected: Any) -> bool:
    """A user's arithmetic may round otherwise for a batch. The first test is the quick one."""
    return np.array_equal(given, expected) or np.allclose(given, expected, 1e-4, 1e-6, True)
