"""Reads the learning curves in a training folder, and lays them out as charts."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.files import read_file

EVENT_FILES = "events.out.tfevents.*"
MAX_BYTES = 64 << 20
_HEADER = struct.Struct("<QI")
"""A record's length, and a checksum of that. Another checksum follows its content."""
_CHECKSUM_SIZE = 4
_MAX_POINTS = 500
_FIRST = ("success", "return", "training_success")


@dataclass(frozen=True)
class Chart:
    """One curve. `points` are from 0 to 1 across, and from 0 to 1 up."""

    name: str
    points: list[tuple[float, float]]
    last_step: int
    low: float
    high: float
    last: float


def read_charts(folder: Path) -> list[Chart]:
    """Success and return come first."""
    curves = _read_curves(folder)
    names = sorted(curves, key=lambda name: (*_FIRST, name).index(name))
    return [_chart(name, curves[name]) for name in names if curves[name]]


def _read_curves(folder: Path) -> dict[str, list[tuple[int, float]]]:
    curves: dict[str, list[tuple[int, float]]] = {}
    for path in sorted(folder.glob(EVENT_FILES)):  # Their names begin with the time.
        events = [event for event in _events(path) if event.summary.value]
        # A run that resumes or starts again replaces what an earlier one logged from there on.
        for points in curves.values() if events else ():
            points[:] = [point for point in points if point[0] < events[0].step]
        for event in events:
            for entry in event.summary.value:
                if entry.HasField("simple_value") and math.isfinite(entry.simple_value):
                    curves.setdefault(entry.tag, []).append((event.step, entry.simple_value))
    return curves


def _events(path: Path) -> Iterator[Any]:
    """Up to the last whole record, so a training that still runs can be read."""
    from tensorboardX.proto.event_pb2 import Event

    content, offset = read_file(path, MAX_BYTES, fix="open it in TensorBoard"), 0
    while (start := offset + _HEADER.size) <= len(content):
        end = start + _HEADER.unpack_from(content, offset)[0]
        if end > len(content):
            return
        try:
            event = Event.FromString(content[start:end])
        except Exception as error:  # Each of protobuf's back ends has its own.
            raise InputError(f"{path} is damaged; delete it to see the other curves") from error
        yield event
        offset = end + _CHECKSUM_SIZE


def _chart(name: str, curve: list[tuple[int, float]]) -> Chart:
    values = [value for _, value in curve]
    low, high = (0.0, 1.0) if name.endswith("success") else (min(values), max(values))
    last_step, last = curve[-1]
    drawn = curve[:: -math.ceil(len(curve) / _MAX_POINTS)]
    points = [
        (step / max(last_step, 1), (value - low) / (high - low) if high > low else 0.5)
        for step, value in drawn
    ]
    return Chart(name, points, last_step, low, high, last)
