"""The settings of DAgger."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.common.config import LearningTask, by_sight, derived
from skill_nodes.learning.common.settings import Count, Derived, Horizon, Positive, Share, Weight


def _a_few_times(own: "DaggerConfig", task: LearningTask) -> int:
    steps: int = own.steps.rule(own, task) if isinstance(own.steps, Derived) else own.steps
    return (steps + own.updates) // (3 if task.skill.spec.arrays else 5) + 1


@dataclass(frozen=True, kw_only=True)
class DaggerConfig(CloningConfig):
    """A step is one tick, which the teacher labels.

    Attributes:
        warmup: Steps that the teacher plays alone. They count among `steps`.
        updates: Gradient steps on those and on any bags, before the student plays.
        environments: Also the episodes between two rounds of updates.
        teacher_share: Of the time after the warm-up, in which the teacher drives.
        noise: On the actions that are played, as a share of half their range.
        reuse_starts: Take most starts from stored ones, which repeat their looks too.
    """

    algo: Literal["dagger"] = "dagger"  # type: ignore[assignment]
    steps: Count = by_sight(32_000, otherwise=40_000)
    warmup: Positive = by_sight(6000, otherwise=2000)
    updates: Count = by_sight(300, otherwise=1000)
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = by_sight(0.09, otherwise=0.2)
    horizon: Horizon = 1
    modes: Annotated[int, Meta(ge=1, le=64)] = 1
    evaluate_every: Positive = derived(_a_few_times)
    evaluation_episodes: Annotated[int, Meta(ge=0, le=100_000)] = by_sight(16, otherwise=30)
    validation_share: Share = 0.05

    environments: Annotated[int, Meta(ge=1, le=256)] = 8
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    teacher_share: Share = 0.0
    noise: Weight = by_sight(0.04, otherwise=0.05)
    reuse_starts: bool = by_sight(False, otherwise=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon != 1:
            raise InputError("a teacher labels one tick at a time, so dagger takes no --horizon")
