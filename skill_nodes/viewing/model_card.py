"""What an ONNX skill says of itself, as rows of text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from skill_nodes.options import ObservationSpec
from skill_nodes.options.meaning import Meaning
from skill_nodes.policies.onnx_file import ModelInfo


def model_rows(info: ModelInfo) -> list[tuple[str, str]]:
    spec = info.spec
    return [
        ("skill", spec.skill),
        ("robot", spec.robot),
        ("rate", f"{spec.rate:g} Hz"),
        ("observations", ", ".join(f"{name} {_type(kind)}" for name, kind in spec.types.items())),
        ("actions", f"{spec.action}{' (discrete)' * spec.action.discrete}"),
        *_meaning_rows(spec.meaning),
        ("horizon", str(info.horizon)),
        ("replan after", str(info.replan_after or info.horizon)),
        ("samples", "yes, from the episode's seed" if info.noise_size else "no"),
        ("format version", str(info.format_version)),
        ("checksum", info.checksum),
        *_flattened(info.provenance),
    ]


def _meaning_rows(meaning: Meaning | None) -> Iterator[tuple[str, str]]:
    yield "fingerprint", meaning.fingerprint if meaning else "none, so only sizes are checked"
    if meaning:
        for name, key in meaning.view.items():
            yield f"view.{name}", meaning.in_words(key)
        yield "action space", meaning.in_words(meaning.action)


def _type(kind: ObservationSpec) -> str:
    units = " ".join(dict.fromkeys(filter(None, kind.units)))
    notes = units, kind.frame and f"in {kind.frame}", kind.rate and f"{kind.rate:g} Hz"
    stated = "; ".join(note for note in (*notes, "privileged" * kind.privileged) if note)
    return str(kind).removeprefix("float64") + (stated and f" ({stated})")


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            for number, each in enumerate(value, 1):
                yield from _flattened(each, f"{prefix}{name}.{number}.")
        elif isinstance(value, float):
            yield prefix + name, f"{value:.4g}"
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
