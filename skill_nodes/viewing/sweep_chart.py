"""Draws a sweep as an SVG picture: a curve for each version, with its intervals."""

from collections.abc import Sequence

from skill_nodes.evaluation.sweep import SweepResult
from skill_nodes.viewing.markup import render

_GRID_LINES = 5
_CLOSEST_LABELS = 0.09
"""As a share of the width."""


def sweep_svg(sweep: SweepResult, titles: Sequence[str]) -> str:
    """`titles` name the baseline and, if there is one, the candidate."""
    placed = sorted(zip(_across(sweep), sweep.points, strict=True), key=lambda pair: pair[0])
    curves = [
        (title, [(across, getattr(point, version)) for across, point in placed])
        for title, version in zip(titles, ("baseline", "candidate"), strict=False)
    ]
    ends = [end for _, curve in curves for _, estimate in curve for end in estimate]
    low, high = (0.0, 1.0) if sweep.by == "success" else (min(ends), max(ends))
    span, form = high - low or 1.0, ".0%" if sweep.by == "success" else ".4g"
    labels: list[tuple[float, object]] = []
    for across, point in placed:
        if not labels or across - labels[-1][0] >= _CLOSEST_LABELS:
            labels.append((across, point.value))
    levels = [line / (_GRID_LINES - 1) for line in range(_GRID_LINES)]
    return render(
        "sweep.svg",
        sweep=sweep,
        labels=labels,
        levels=[(up, f"{low + up * span:{form}}") for up in levels],
        curves=[
            (title, [(across, *((end - low) / span for end in each)) for across, each in curve])
            for title, curve in curves
        ],
    )


def _across(sweep: SweepResult) -> list[float]:
    """From 0 to 1: numbers to scale, and any other values evenly."""
    values = [point.value for point in sweep.points]
    if not all(isinstance(value, int | float) for value in values):
        values = list(range(len(values)))
    low, high = min(values), max(values)
    return [(value - low) / (high - low) if high > low else 0.5 for value in values]
