"""How well a procedure does as one setting of its world changes."""

from dataclasses import dataclass
from typing import Any

from skill_nodes.evaluation.intervals import Estimate
from skill_nodes.evaluation.metrics import MetricChange


@dataclass(frozen=True)
class SweepPoint:
    """The episodes at one `value`. Without a model to compare, only the baseline has run.

    Attributes:
        cycle_time: In s, of the episodes that did not fail.
        change: The candidate's measure minus the baseline's.
        verdict: As a comparison at this value alone would give it.
    """

    value: Any
    baseline: Estimate
    metrics: dict[str, MetricChange]
    cycle_time: MetricChange
    candidate: Estimate | None = None
    change: Estimate | None = None
    verdict: str | None = None


@dataclass(frozen=True)
class SweepResult:
    """Each estimate has a `value`, and the `low` and `high` ends of its 95% interval.

    Attributes:
        setting: Its name, as an override takes it.
        by: What was measured: "success" or "score".
        episodes: How many each version ran at each value, on the same seeds.
        promote: Whether the candidate is shown to be no worse at every value. None without one.
    """

    setting: str
    by: str
    episodes: int
    first_seed: int
    promote: bool | None
    points: list[SweepPoint]
