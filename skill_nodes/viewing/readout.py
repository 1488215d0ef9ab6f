"""The live page's table of sensors."""

from collections.abc import Mapping, Sequence

from skill_nodes.options.observation_spec import ObservationSpec, Types, one_unit
from skill_nodes.runtime.state import SUMMARY, is_summarised
from skill_nodes.viewing.markup import render


def readout(readings: Mapping[str, Sequence[float]], types: Types) -> str:
    """As HTML, for the `readings` of a `Scene`."""
    cells = {
        name: _cells(values, types[name]) for name, values in readings.items() if name in types
    }
    return render("sensors.html", sensors=cells) if cells else ""


def _cells(values: Sequence[float], kind: ObservationSpec) -> list[tuple[str, str, str]]:
    labels, units = kind.names or ("",) * kind.size, kind.units
    if is_summarised(kind):
        unit = one_unit(units)
        labels, units = SUMMARY, (unit if isinstance(unit, str) else "",) * len(SUMMARY)
    return [
        (label, f"{round(value, 4) + 0.0:.4g}", "" if unit == "1" else unit)
        for label, value, unit in zip(labels, values, units, strict=False)
    ]
