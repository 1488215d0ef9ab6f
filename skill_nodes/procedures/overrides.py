"""Changes a loaded procedure's world by name, as in `--override task.clearance=0.001`."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np

from skill_nodes.errors import InputError, choose
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.task_settings import given_settings, task_class
from skill_nodes.procedures.yaml_format import FAMILIES
from skill_nodes.yaml_files.builder import Builder, settings_of
from skill_nodes.yaml_files.document import Snippet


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


def as_typed(overrides: object) -> dict[str, str]:
    """Python's values as they would be typed, so that both are read by one set of rules."""
    if not isinstance(overrides, Mapping) or not all(isinstance(name, str) for name in overrides):
        example = "{'task.size': 0.02}"
        raise InputError(f"override takes a dictionary such as {example}, not {overrides!r}")
    plain = {name: _plain(value) for name, value in overrides.items()}
    return {
        name: each if isinstance(each, str) else json.dumps(each) for name, each in plain.items()
    }


def apply_overrides(procedure: Procedure, overrides: Mapping[str, Any]) -> None:
    """Each value is read as it would be in a file."""
    for name, text in as_typed(overrides).items():
        snippet = Snippet(f"the override {name}", text)
        with snippet.blaming(snippet.root):
            _apply(procedure, name, partial(Builder(snippet, FAMILIES).build, snippet.root))
        procedure.overrides[name] = text


def world_settings(procedure: Procedure) -> dict[str, Any]:
    """All that its file and its overrides say of its world, by the names that overrides take."""
    settings = {f"task.{name}": value for name, value in given_settings(procedure.task).items()}
    return {name: _plain(value) for name, value in settings.items()}


def _apply(procedure: Procedure, name: str, read: Any) -> None:
    section, _, rest = name.partition(".")
    choose("name", section, ["task"])
    if procedure.environment:
        raise InputError("this procedure runs in an environment, so it has no task")
    kind = task_class(procedure.task)
    parameters = settings_of(kind)
    setting = choose("setting", rest, parameters)
    settings = given_settings(procedure.task) | {setting: read(parameters[setting].annotation)}
    procedure.task = partial(kind, **settings)


def _plain(value: object) -> Any:
    """What JSON can hold of it."""

    def convert(other: object) -> object:
        if isinstance(other, np.ndarray | np.generic):
            return other.tolist()
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        named: Any = other if hasattr(other, "__qualname__") else type(other)
        return f"{named.__module__}:{named.__qualname__}"

    return msgspec.to_builtins(value, enc_hook=convert, str_keys=True)
