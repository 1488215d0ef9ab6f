"""The settings of DAgger."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.common.config import derived
from skill_nodes.learning.common.settings import Count, Horizon, Positive, Share, Weight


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
    steps: Count = 40_000
    warmup: Positive = 2000
    updates: Count = 1000
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = 0.2
    horizon: Horizon = 1
    modes: Annotated[int, Meta(ge=1, le=64)] = 1
    evaluate_every: Positive = derived(lambda own, _: (own.steps + own.updates) // 5 + 1)
    validation_share: Share = 0.05

    environments: Annotated[int, Meta(ge=1, le=256)] = 8
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    teacher_share: Share = 0.0
    noise: Weight = 0.05
    reuse_starts: bool = derived(lambda _, task: not task.skill.spec.arrays)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon != 1:
            raise InputError("a teacher labels one tick at a time, so dagger takes no --horizon")
