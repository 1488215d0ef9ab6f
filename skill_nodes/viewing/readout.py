"""The live page's table of sensors, and its cameras' pictures."""

from collections.abc import Mapping, Sequence

from skill_nodes.options.observation_spec import ObservationSpec, Types, one_unit
from skill_nodes.runtime.state import SUMMARY, is_summarised
from skill_nodes.viewing.markup import render


def readout(readings: Mapping[str, Sequence[float] | str], types: Types) -> str:
    """As HTML, for the `readings` of a `Scene`."""
    known = {name: each for name, each in readings.items() if name in types}
    pictures = {name: each for name, each in known.items() if isinstance(each, str)}
    cells = {n: _cells(each, types[n]) for n, each in known.items() if not isinstance(each, str)}
    return render("sensors.html", pictures=pictures, sensors=cells) if known else ""


def _cells(values: Sequence[float], kind: ObservationSpec) -> list[tuple[str, str, str]]:
    labels, units = kind.names or ("",) * kind.size, kind.units
    if is_summarised(kind):
        unit = one_unit(units)
        labels, units = SUMMARY, (unit if isinstance(unit, str) else "",) * len(SUMMARY)
    return [
        (label, f"{round(value, 4) + 0.0:.4g}", "" if unit == "1" else unit)
        for label, value, unit in zip(labels, values, units, strict=False)
    ]
