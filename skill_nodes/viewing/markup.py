"""The HTML templates. Every value that goes into one is escaped."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skill_nodes.evaluation import intervals


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = "{:.0%}".format
    environment.filters["short"] = "{:.4g}".format
    environment.filters["duration"] = _duration
    environment.globals["of_share"] = intervals.of_share
    return environment


def _duration(ticks: Sequence[int], rate: float | None, quantile: float | None = None) -> str:
    """Their mean, or a `quantile`. In ticks where the rate is not known."""
    if not ticks:
        return "-"
    value = np.mean(ticks) if quantile is None else np.quantile(ticks, quantile)
    return f"{value / rate:.2f} s" if rate else f"{value:.0f} ticks"
