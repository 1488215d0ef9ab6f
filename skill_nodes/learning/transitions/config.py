"""Every setting of transition training."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.learning.common import settings
from skill_nodes.learning.common.settings import (
    BatchSize,
    Count,
    Positive,
    Rate,
    Share,
    Weight,
    Widths,
)
from skill_nodes.learning.reinforcement.config import PpoConfig


@dataclass(frozen=True, kw_only=True)
class TransitionConfig:
    """A step is one tick of any skill. docs/guides/transitions.md explains each field."""

    MAY_CHANGE_ON_RESUME = (
        *("steps", "learning_rate", "entropy_weight", "trial_share", "evaluate_every"),
        *("rollout_steps", "batch_size"),
        *("evaluation_episodes", "target_success", "wandb", "threads"),
    )

    method: Literal["gated", "proximity", "sparse", "task"] = "gated"
    seed: Count = 0
    steps: Count = 1_000_000
    max_steps: Annotated[int, Meta(ge=1, le=10_000)] = 100

    survey_episodes: Annotated[int, Meta(ge=1, le=10_000)] = 64
    initiation_share: Annotated[float, Meta(gt=0, le=1)] = 0.3
    trial_share: Annotated[float, Meta(gt=0, le=1)] = 0.25

    hidden: Widths = (128, 64)
    learning_rate: Rate = 1e-3
    rollout_steps: Positive = 2048
    batch_size: BatchSize = 256
    spread: Annotated[float, Meta(gt=0, le=10)] = 0.3
    entropy_weight: Weight = 1e-3

    environments: Annotated[int, Meta(ge=1, le=256)] = 64
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    evaluate_every: Positive = 250_000
    evaluation_episodes: Annotated[int, Meta(ge=1, le=100_000)] = 64
    target_success: Share | None = None
    wandb: str = ""

    def __post_init__(self) -> None:
        settings.check(self)

    def for_ppo(self) -> PpoConfig:
        return PpoConfig(
            one_hot=False,
            reward="procedure",
            stop=self.method != "gated",
            horizon=1,
            shaping=0.0,
            discount=0.99,
            trace_decay=0.95,
            epochs=5,
            hidden=self.hidden,
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            spread=self.spread,
            entropy_weight=self.entropy_weight,
        )
