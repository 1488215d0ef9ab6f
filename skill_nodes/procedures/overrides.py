"""Changes a loaded procedure's world by name, as in `--override task.clearance=0.001`."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, get_args

import msgspec
import numpy as np

from skill_nodes.errors import InputError, choose
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.task_settings import TaskChoice, given_settings, task_class
from skill_nodes.procedures.yaml_format import FAMILIES
from skill_nodes.worlds.imperfections import Amounts, Imperfections, LinearAngular, Spread
from skill_nodes.yaml_files.builder import Builder, settings_of
from skill_nodes.yaml_files.document import Snippet

_Read: TypeAlias = Callable[[Any], Any]
"""Gives an override's value as the type that it is asked for."""


def parse_overrides(flag: str, texts: Iterable[str]) -> dict[str, str]:
    """From what was typed for `flag`, each as NAME=VALUE."""
    overrides: dict[str, str] = {}
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not name or not value:
            raise InputError(f"{flag} takes NAME=VALUE, such as task.size=0.02, not {text!r}")
        if name in overrides:
            raise InputError(f"{flag} names {name} twice; keep one")
        overrides[name] = value
    return overrides


def parse_sweep(flag: str, text: str) -> dict[str, list[Any]]:
    """From NAME=VALUE,VALUE,... as it was typed for `flag`."""
    name, _, values = map(str.strip, text.partition("="))
    if not name or not values:
        example = "noise.block_pose=0,0.002,0.005"
        raise InputError(f"{flag} takes NAME=VALUES, such as {example}, not {text!r}")
    snippet = Snippet(flag, f"[{values}]")
    return {name: Builder(snippet).build(snippet.root, list)}


def as_typed(overrides: object) -> dict[str, str]:
    """Python's values as they would be typed, so that both are read by one set of rules."""
    if not isinstance(overrides, Mapping) or not all(isinstance(name, str) for name in overrides):
        example = "{'task.size': 0.02}"
        raise InputError(f"override takes a dictionary such as {example}, not {overrides!r}")
    plain = {name: as_plain(value) for name, value in overrides.items()}
    return {
        name: each if isinstance(each, str) else json.dumps(each) for name, each in plain.items()
    }


def apply_overrides(procedure: Procedure, overrides: Mapping[str, Any]) -> None:
    """Each value is read as it would be in a file."""
    for typed, text in as_typed(overrides).items():
        name = typed.removeprefix("imperfections.")
        snippet = Snippet(f"the override {name}", text)
        with snippet.blaming(snippet.root):
            try:
                _apply(procedure, name, partial(Builder(snippet, FAMILIES).build, snippet.root))
            except InputError as error:
                raise type(error)(str(error).removeprefix(f"{name}: ")) from error
        procedure.overrides.pop(name, None)  # The order counts where they overlap.
        procedure.overrides[name] = text


def world_settings(procedure: Procedure) -> dict[str, Any]:
    """All that its file and its overrides say of its world, by the names that overrides take."""
    settings = {f"task.{name}": value for name, value in given_settings(procedure.task).items()}
    for kind, value in vars(procedure.imperfections or Imperfections()).items():
        if isinstance(value, Mapping):
            settings |= {f"{kind}.{name}": each for name, each in value.items()}
        elif value:
            settings[kind] = value
    return {name: as_plain(value) for name, value in settings.items()}


def _apply(procedure: Procedure, name: str, read: _Read) -> None:
    section, _, rest = name.partition(".")
    kinds = settings_of(Imperfections)
    try:
        section = choose("name", section, ["task", "imperfections", *kinds])
    except InputError as error:
        raise InputError(f"{error}; a task's setting is named as task.{name}") from error
    imperfections = procedure.imperfections or Imperfections()
    if section == "task":
        procedure.task = _with_setting(procedure, rest, read)
    elif section == "imperfections":
        procedure.imperfections = read(Imperfections | None)
    elif not rest:
        procedure.imperfections = replace(
            imperfections, **{section: read(kinds[section].annotation)}
        )
    elif hints := get_args(kinds[section].annotation):
        entries: Any = _with_entry(getattr(imperfections, section), rest, hints[1], read)
        procedure.imperfections = replace(imperfections, **{section: entries})
    else:
        raise InputError(f"{section} is one number; leave out .{rest}")


def _with_setting(procedure: Procedure, name: str, read: _Read) -> TaskChoice:
    if procedure.environment:
        raise InputError("this procedure runs in an environment, so it has no task")
    kind = task_class(procedure.task)
    parameters = settings_of(kind)
    name = choose("setting", name, parameters)
    settings = given_settings(procedure.task) | {name: read(parameters[name].annotation)}
    return partial(kind, **settings)


def _with_entry(entries: Mapping[str, Any], name: str, hint: Any, read: _Read) -> dict[str, Any]:
    """`name` may end in `.linear` or `.angular`, which leaves the other half as it is."""
    whole, _, half = name.rpartition(".")
    if not (hint == Spread and half in settings_of(LinearAngular)):
        return {**entries, name: read(hint)}
    old = entries.get(whole, 0.0)
    if isinstance(old, list) and len(old) == 6:
        old = LinearAngular(old[:3], old[3:])
    halves = old if isinstance(old, LinearAngular) else LinearAngular(old)
    return {**entries, whole: replace(halves, **{half: read(Amounts)})}


def as_plain(value: object) -> Any:
    """What JSON can hold of it."""

    def convert(other: object) -> object:
        if isinstance(other, np.ndarray | np.generic):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        named: Any = other if hasattr(other, "__qualname__") else type(other)
        return f"{named.__module__}:{named.__qualname__}"

    return msgspec.to_builtins(value, enc_hook=convert, str_keys=True)
