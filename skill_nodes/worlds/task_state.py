"""Keeps and puts back what a task has noted on itself."""

import copy
import inspect
import io
import pickle
from collections import deque
from typing import Any

import mujoco
import numpy as np

from skill_nodes.worlds.task import Task

_TASK = -1
"""Stands for the task itself, to which a bound method or a helper may refer."""
_CONTAINERS = (list, dict, set, deque, np.ndarray)
_VALUES = (type(None), bool, int, float, str, bytes, tuple, list, dict, set)


class TaskState:
    """A deep copy of a task's attributes, but for what must stay itself.

    A view into the simulator would go stale if it were copied, and an open file cannot be. Unlike
    `copy.deepcopy`, a pickler lets us choose for each object, however deeply it is nested.
    """

    def __init__(self, task: Task) -> None:
        self._shared: list[object] = []

        def share(value: object) -> int | None:
            if value is task:
                return _TASK
            if not _stays_itself(value):
                return None
            self._shared.append(value)
            return len(self._shared) - 1

        buffer = io.BytesIO()
        pickler = pickle.Pickler(buffer)
        pickler.persistent_id = share  # type: ignore[method-assign]
        pickler.dump(_attributes(task))
        self._copied = buffer.getvalue()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TaskState) and self._copied == other._copied

    def __hash__(self) -> int:
        return hash(self._copied)

    def put_into(self, task: Task) -> None:
        unpickler = pickle.Unpickler(io.BytesIO(self._copied))
        shared = [*self._shared, task]
        unpickler.persistent_load = shared.__getitem__  # type: ignore[method-assign]
        for name in _attributes(task):
            object.__delattr__(task, name)
        for name, value in unpickler.load().items():
            object.__setattr__(task, name, value)


def own_class_containers(task: Task) -> None:
    """Give it copies of lists and the like in its class's body, which all worlds would share."""
    for name in dir(type(task)):
        value = inspect.getattr_static(task, name)
        if isinstance(value, _CONTAINERS) and not name.startswith("__"):
            vars(task).setdefault(name, copy.copy(value))


def _attributes(task: Task) -> dict[str, Any]:
    state: Any = object.__getstate__(task)
    own, slots = state if isinstance(state, tuple) else (state, None)
    return {**(own or {}), **(slots or {})}


def _stays_itself(value: object) -> bool:
    if type(value) in _VALUES:
        return False
    if isinstance(value, np.ndarray):
        while isinstance(value, np.ndarray):
            value = value.base
        return not isinstance(value, bytes | None)  # Its memory is not NumPy's.
    if isinstance(value, type | mujoco.MjData | mujoco.MjModel | mujoco.MjSpec):
        return True
    # Such as `data.body("block")`.
    if inspect.isfunction(value) or type(value).__module__.startswith("mujoco"):
        return True
    try:
        value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    except (TypeError, pickle.PicklingError):
        return True
    return False
