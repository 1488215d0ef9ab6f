"""Brings the state in an older checkpoint up to the present format.

A state holds the names of attributes, so whoever renames one adds a step here and raises the
checkpoint's `FORMAT_VERSION`.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch
from torch import Tensor

_MODULES_OF_VERSION_1 = {
    "trailing": "target",
    "targets": "td_targets",
    "log_spread": "log_std",
    "gate": "threshold",
}


def migrate(state: dict[str, Any], kind: str, version: int) -> None:
    """Change `state` in place. `kind` is the name of its config's class."""
    if version > 1:
        return
    if kind == "TrainingConfig":
        state["learner"] = _with_new_paths(state["learner"])
    elif kind == "TransitionConfig":
        state["methods"], state["best"] = map(_with_new_paths, (state["methods"], state["best"]))
    elif kind == "DiscoveryConfig":
        _rename(state["learner"], atlas="state_table")
        state["learner"]["memory"] = _with_new_fields(state["learner"]["memory"])


def migrate_settings(settings: dict[str, Any], kind: str, version: int) -> None:
    """Change `settings` in place. Version 1 stored a word for a value that the skill decided."""
    if version == 1 and kind == "TrainingConfig":
        settings["one_hot"] = False
        for name, unset in {"stop": None, "reward": "auto", "highlight_share": None}.items():
            if settings.get(name) == unset:
                settings.pop(name, None)
        settings.update(shaping=0.0, target_episodes=0)


def _with_new_paths(state_dict: Mapping[str, Any]) -> dict[str, Any]:
    return {
        ".".join(_MODULES_OF_VERSION_1.get(part, part) for part in path.split(".")): value
        for path, value in state_dict.items()
    }


def _with_new_fields(packed: Tensor) -> Tensor:
    """Each field is renamed in its own place, since a user's landmark may have the same name."""
    memory = msgspec.msgpack.decode(packed.numpy().tobytes())
    _rename(memory, experience="models", stations="cells", teams="skill_sets", pools="populations")
    for cell in memory.get("cells", ()):
        _rename(cell, leads="frontiers")
    for population in memory.get("populations", {}).values():
        _rename(population, spread="variance")
        for arrival in population["arrivals"]:
            _rename(arrival, numbers="parameters")
    return torch.frombuffer(bytearray(msgspec.msgpack.encode(memory)), dtype=torch.uint8)


def _rename(fields: dict[str, Any], **new_names: str) -> None:
    for old in new_names.keys() & fields.keys():
        fields[new_names[old]] = fields.pop(old)
