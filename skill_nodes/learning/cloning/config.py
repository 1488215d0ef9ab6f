"""The settings of behaviour cloning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import TrainingConfig, by_sight
from skill_nodes.learning.common.settings import BatchSize, Count, Horizon, Positive, Rate, Share


@dataclass(frozen=True, kw_only=True)
class CloningConfig(TrainingConfig):
    """
    Attributes:
        updates: Gradient steps. By default more for more data. Zero gives an untrained network.
        horizon: Actions per chunk, all of which are played. By default the data decide.
        modes: How many ways of going on from one state are kept apart.
        image_shift: How far training shifts an image at most, as a share of its side. The model
            does not see a border that wide.
        image_noise: The most that training adds to its pixels, as a share of white.
        validation_share: Of the episodes.
        keep_failures: Learn from failed episodes too.
        successes_only: Learn only from the runs that succeeded in episodes that did.
        skip_blind_waits: Leave out even a wait that nearly every run has, instead of refusing.
    """

    algo: Literal["bc"] = "bc"
    updates: Count | None = None  # type: ignore[assignment]
    horizon: Horizon | None = None  # type: ignore[assignment]
    modes: Annotated[int, Meta(ge=1, le=64)] = 4
    batch_size: BatchSize = by_sight(64, otherwise=128)
    learning_rate: Rate = 3e-3
    evaluate_every: Positive = 1000

    image_shift: Annotated[float, Meta(ge=0, le=0.25)] = 0.0625
    image_noise: Share = 0.02

    validation_share: Share = 0.1
    keep_failures: bool = False
    successes_only: bool = False
    skip_blind_waits: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep_failures and self.successes_only:
            raise InputError("keep_failures and successes_only contradict each other; set only one")
