"""A procedure's tree as rows of text, for the terminal and for the live page."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import Skill
from skill_nodes.policies.declared_model import DeclaredModel
from skill_nodes.policies.onnx_file import OnnxOption

_SETTINGS = {
    "_times": "{} times",
    "_attempts": "{} attempts",
    "_ticks": "{} ticks",
    "_seconds": "{:g} s",
    "_until": "until {}",
    "condition": "{}",
    "arguments": "{}",
    "arguments_from": "from {}",
    "name": "as {}",
    "items": "of {}",
    "items_from": "of {}",
}


@dataclass(frozen=True)
class Row:
    """One phase.

    Attributes:
        branches: The lines that lead to it, as `tree` draws them.
        name: A skill's name, or the kind of control flow.
    """

    depth: int
    branches: str
    name: str
    detail: str
    is_skill: bool


def outline(root: Phase, models: Mapping[str, str] | None = None) -> list[Row]:
    """Parents come before their children.

    Args:
        models: By skill, what to name in place of its own option.
    """
    return list(_rows(root, models or {}, 0, "", ""))


def _rows(
    phase: Phase, models: Mapping[str, str], depth: int, branches: str, below: str
) -> Iterator[Row]:
    if isinstance(phase, Skill):
        yield Row(depth, branches, phase.name, _skill_detail(phase, models.get(phase.name)), True)
        return
    yield Row(depth, branches, _keyword(phase), _flow_detail(phase), False)
    for number, child in enumerate(phase.children, 1):
        branch, trunk = ("└─ ", "   ") if number == len(phase.children) else ("├─ ", "│  ")
        yield from _rows(child, models, depth + 1, below + branch, below + trunk)


def _skill_detail(skill: Skill, model: str | None) -> str:
    option, limit = skill.option, skill.subtask.max_steps
    own = option.path.name if isinstance(option, OnnxOption | DeclaredModel) else _keyword(option)
    parts = [model or own]
    parts += ["learnable"] * skill.learnable
    parts += [f"{limit} steps at most"] * (limit is not None)
    if seconds := skill.subtask.max_seconds:
        parts.append(f"{seconds:g} s at most")
    return ", ".join(parts)


def _flow_detail(phase: Phase) -> str:
    settings = {name: value for name, value in vars(phase).items() if name in _SETTINGS}
    return ", ".join(
        _SETTINGS[name].format(json.dumps(value) if isinstance(value, dict | list) else value)
        for name, value in settings.items()
        if value not in (None, {})
    )


def _keyword(part: object) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(part).__name__).lower()
