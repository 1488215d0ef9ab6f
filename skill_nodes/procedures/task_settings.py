"""The `task` of a procedure: its class, and its settings, which are its constructor's arguments."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeAlias

from ruamel.yaml.nodes import MappingNode, Node

from skill_nodes.errors import InputError, choose, require_choice, within
from skill_nodes.worlds.task import Task
from skill_nodes.yaml_files.builder import Builder, import_named, settings_of
from skill_nodes.yaml_files.document import is_null

TaskChoice: TypeAlias = str | type[Task] | partial[Task] | None
"""A built-in name, `module:Class`, a class, or a class with settings. None is an empty table."""


def builtin_tasks() -> Mapping[str, str]:
    tasks: Mapping[str, str] = resolve_name("skill_nodes.sim:TASKS")
    return tasks


def task_class(task: TaskChoice) -> type[Task]:
    make = task.func if isinstance(task, partial) else task or "table"
    if isinstance(make, str):
        builtin = builtin_tasks()
        make = import_named(make if ":" in make else builtin[choose("task", make, builtin)])
    if not (isinstance(make, type) and issubclass(make, Task)):
        raise InputError(f"the task must be a subclass of Task, not {make!r}", ("task",))
    return make


def given_settings(task: TaskChoice) -> dict[str, Any]:
    if not isinstance(task, partial):
        return {}
    return dict(zip(settings_of(task.func), task.args, strict=False)) | task.keywords


def make_task(task: TaskChoice) -> Task:
    kind, settings = task_class(task), given_settings(task)
    try:
        for name in settings:
            require_choice("setting", name, settings_of(kind))
        return kind(**settings)
    except Exception as error:
        # A constructor that refuses a value mostly names it, and that leads to its line.
        named = [word for word in re.findall(r"\w+", str(error)) if word in settings]
        raise within(f"task {kind.__name__}", error, "task", *named[:1]) from error


def read_task(builder: Builder, node: Node) -> TaskChoice:
    """From `name`, `name: settings`, or `name: value` for its first setting."""
    if not isinstance(node, MappingNode):
        name: str | None = builder.build(node, str | None)
        # Imported now, so that the class travels to workers with the procedure.
        return import_named(name) if name and ":" in name else name
    named = builder.document.entries(node)
    if len(named) != 1:
        raise InputError("name one task, and indent its settings below it")
    ((name, (key, settings)),) = named.items()
    kind = task_class(name)
    if is_null(settings):
        return kind
    first = next(iter(settings_of(kind)), None)
    if first is None or isinstance(settings, MappingNode):
        entries = builder.document.entries(settings)
    else:
        entries = {first: (key, settings)}
    return builder.call(_deferred(kind), key, entries)


def _deferred(kind: type[Task]) -> Callable[..., partial[Task]]:
    """Takes any of the task's settings. Only a simulation makes the task; a robot need not."""

    def choice(**settings: Any) -> partial[Task]:
        return partial(kind, **settings)

    optional = [each.replace(default=None) for each in settings_of(kind).values()]
    choice.__signature__ = inspect.Signature(optional)  # type: ignore[attr-defined]
    return choice
