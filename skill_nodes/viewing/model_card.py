"""What an ONNX model says of itself, as rows of text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from skill_nodes.options import ObservationSpec
from skill_nodes.options.meaning import Meaning
from skill_nodes.policies.classifier import ClassifierInfo
from skill_nodes.policies.onnx_file import ModelInfo


def model_rows(info: ModelInfo | ClassifierInfo) -> list[tuple[str, str]]:
    spec, is_skill = info.spec, isinstance(info, ModelInfo)
    return [
        ("skill", spec.skill) if is_skill else ("classifier", f"of success after {spec.skill}"),
        ("robot", spec.robot),
        ("rate", f"{spec.rate:g} Hz"),
        ("observations", ", ".join(f"{name} {_type(kind)}" for name, kind in spec.types.items())),
        *(_skill_rows(info) if isinstance(info, ModelInfo) else _meaning_rows(spec.meaning)),
        ("format version", str(info.format_version)),
        ("checksum", info.checksum),
        *_flattened(info.provenance),
    ]


def _skill_rows(info: ModelInfo) -> Iterator[tuple[str, str]]:
    spec = info.spec
    yield "actions", f"{spec.action}{' (discrete)' * spec.action.discrete}"
    yield from _meaning_rows(spec.meaning)
    if spec.meaning:
        yield "action space", spec.meaning.in_words(spec.meaning.action)
    yield "horizon", str(info.horizon)
    yield "replan after", str(info.replan_after or info.horizon)
    yield "samples", "yes, from the episode's seed" if info.noise_size else "no"


def _meaning_rows(meaning: Meaning | None) -> Iterator[tuple[str, str]]:
    yield "fingerprint", meaning.fingerprint if meaning else "none, so only sizes are checked"
    if meaning:
        for name, key in meaning.view.items():
            yield f"view.{name}", meaning.in_words(key)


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
