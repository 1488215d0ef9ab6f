"""Every setting of reinforcement learning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.common import settings
from skill_nodes.learning.common.settings import (
    BatchSize,
    Count,
    Horizon,
    Positive,
    Rate,
    Share,
    Weight,
    Widths,
)

Strategy = Literal["none", "future", "final", "episode", "random"]


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """A step is one decision, which lasts `horizon` ticks.

    docs/guides/training.md explains each field.
    """

    MAY_CHANGE_ON_RESUME = (
        *("steps", "updates", "learning_rate", "entropy_weight", "batch_size", "rollout_steps"),
        *("environments", "threads", "evaluate_every", "target_success", "wandb", "device"),
    )

    algo: Literal["iql", "sac", "td3", "ddpg", "dqn", "ppo"] = "sac"
    seed: Count = 0
    steps: Count = 100_000
    updates: Count = 5000

    horizon: Horizon = 1
    reward: Literal["auto", "skill", "procedure"] = "auto"
    stop: bool | None = None
    discount: Annotated[float, Meta(ge=0, lt=1)] = 0.98

    hidden: Widths = (128, 128)
    batch_size: BatchSize = 256
    learning_rate: Rate = 1e-3
    target_rate: Annotated[float, Meta(gt=0, le=1)] = 0.02
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    action_cost: Weight = 0.002

    environments: Annotated[int, Meta(ge=1, le=256)] = 4
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    warmup: Count = 1000
    noise: Weight = 0.2
    random_share: Share = 0.2
    replay_size: Annotated[int, Meta(ge=1, le=10**8)] = 1_000_000
    highlight_share: Annotated[float, Meta(ge=0, le=0.9)] | None = None

    hindsight: Strategy = "none"
    hindsight_share: Share = 0.8
    relative_goals: bool = False
    seek: bool = False

    expectile: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    advantage_weight: Weight = 10.0

    rollout_steps: Positive = 2048
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 10
    trace_decay: Share = 0.95
    spread: Annotated[float, Meta(gt=0, le=10)] = 0.5
    entropy_weight: Weight = 0.0

    evaluate_every: Positive = 2500
    evaluation_episodes: Annotated[int, Meta(ge=0, le=100_000)] = 30
    target_success: Share | None = None
    wandb: str = ""
    device: str = "cpu"
    bfloat16: bool = False

    def __post_init__(self) -> None:
        settings.check(self)
        if self.algo == "ppo" and self.hindsight != "none":
            raise InputError("ppo replays nothing, so it has no hindsight; use sac, td3 or dqn")
        if self.seek and (self.hindsight == "none" or self.algo == "dqn"):
            raise InputError(
                "seek steers continuous actions for hindsight; use sac with --hindsight"
            )
