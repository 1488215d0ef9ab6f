"""The YAML procedure format."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node

from skill_nodes.errors import InputError, choose
from skill_nodes.options import Chunking, Option, Phase, Skill, Subtask
from skill_nodes.options.step import Observer
from skill_nodes.procedures.procedure import DEFAULT_MAX_TICKS, Procedure
from skill_nodes.procedures.vocabulary import CONTROL_FLOW, OPTIONS, SUBTASK_PARTS
from skill_nodes.skills.onnx_file import OnnxOption
from skill_nodes.yaml_files.builder import Builder, Family, import_named
from skill_nodes.yaml_files.document import Document

FORMAT_VERSION = 1
_SUBTASK_KEYS = tuple(inspect.signature(Subtask).parameters)
_SKILL_KEYS = ("option", "learnable", "chunks", "observers")
_TOP_KEYS = ("version", "task", "robot", "environment", "max_ticks", "skills", "procedure")


def read_procedure(path: Path) -> Procedure:
    document = Document(path)

    def onnx(path: str) -> Option:
        return OnnxOption(document.path.parent / path)

    phases: dict[str, Callable[..., Any]] = dict(CONTROL_FLOW)
    families = {
        **SUBTASK_PARTS,
        Option: Family("option", {**OPTIONS, "onnx": onnx}),
        Phase: Family("skill or control flow", phases),
    }
    builder = Builder(document, families)
    entries = _spelled(builder, builder.top_level(FORMAT_VERSION), _TOP_KEYS)
    if "skills" not in entries:
        raise document.error(document.root, "'skills' is missing; define at least one")
    for name, (key, node) in document.entries(entries.pop("skills")[1]).items():
        if name.lower() in CONTROL_FLOW:
            raise document.error(key, f"{name!r} is a word of the language; rename the skill")
        phases[name] = _giving(_read_skill(builder, name, key, node))

    procedure = builder.call(_procedure, document.root, entries)
    procedure._locating = partial(document.blaming, document.root)
    return procedure


def _procedure(
    procedure: Phase,
    task: str | None = None,
    robot: str | None = None,
    environment: str | None = None,
    max_ticks: int = DEFAULT_MAX_TICKS,
) -> Procedure:
    # `module:Name-v0` is Gymnasium's own way to name an environment that a module registers.
    is_function = environment and ":" in environment and "-" not in environment
    base = import_named(environment) if environment and is_function else environment
    return Procedure(procedure, task, robot, base, max_ticks)


def _read_skill(builder: Builder, name: str, key: Node, node: Node) -> Skill:
    entries = _spelled(builder, builder.document.entries(node), (*_SKILL_KEYS, *_SUBTASK_KEYS))
    subtask_entries = {part: entries.pop(part) for part in _SUBTASK_KEYS if part in entries}
    subtask = builder.call(Subtask, key, subtask_entries)

    def skill(
        option: Option,
        learnable: bool = False,
        chunks: Chunking | None = None,
        observers: Sequence[Observer] = (),
    ) -> Skill:
        return Skill(name, option, subtask, learnable=learnable, chunks=chunks, observers=observers)

    return builder.call(skill, key, entries)


def _giving(skill: Skill) -> Callable[[], Skill]:
    return lambda: skill


def _spelled(
    builder: Builder, entries: Mapping[str, tuple[Node, Node]], keys: Sequence[str]
) -> dict[str, tuple[Node, Node]]:
    """`entries` under the proper spelling of their keys, which must be among `keys`."""
    spelled = {}
    for text, (key, value) in entries.items():
        with builder.document.blaming(key):
            name = choose("setting", text, keys)
            if name in spelled:
                raise InputError(f"{name!r} is given twice; remove one")
        spelled[name] = key, value
    return spelled
