"""Arguments and results as JSON, the form in which they cross between processes."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from skill_nodes.errors import InputError

MAX_PAYLOAD_CHARACTERS = 100_000


def encode_payload(data: Mapping[str, Any]) -> str:
    """`data` as a JSON object, or an empty string if there is none."""
    if not data:
        return ""
    try:
        return json.dumps(dict(data), default=_as_list, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"arguments and result data must fit in JSON: {error}") from error


def decode_payload(text: str) -> dict[str, Any]:
    if len(text) > MAX_PAYLOAD_CHARACTERS:
        raise InputError(f"arguments and result data may hold {MAX_PAYLOAD_CHARACTERS} characters")
    try:
        return msgspec.json.decode(text, type=dict[str, Any]) if text else {}
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f'arguments must be a JSON object such as {{"x": 1}}: {error}') from error


def as_payload(data: Mapping[str, Any]) -> dict[str, Any]:
    """`data` as another process would receive it, so that both runtimes see the same values."""
    return decode_payload(encode_payload(data)) if data else {}


def _as_list(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a number, text, list or mapping")
