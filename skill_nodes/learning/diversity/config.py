"""Every setting of `discover`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.learning.common import settings
from skill_nodes.learning.common.settings import Count, Positive, Share

Method = Literal["archive", "standard", "curriculum", "single", "shaping", "plain", "optimistic"]


@dataclass(frozen=True, kw_only=True)
class DiscoveryConfig:
    """A step is one tick of the world. docs/guides/landmarks.md explains each field."""

    MAY_CHANGE_ON_RESUME = frozenset({"steps", "evaluate_every", "target_success", "wandb"})

    method: Method = "archive"
    seed: Count = 0
    steps: Count | None = None
    discount: Annotated[float, Meta(gt=0, lt=1)] = 0.99
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.5
    meta_state: Literal["history", "state"] = "history"

    evaluate_every: Positive | None = None
    evaluation_episodes: Annotated[int, Meta(ge=1, le=100_000)] = 20
    target_success: Share | None = None
    wandb: str = ""

    def __post_init__(self) -> None:
        settings.check(self)
