"""The settings of behaviour cloning."""

from dataclasses import dataclass
from typing import Literal

from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import TrainingConfig
from skill_nodes.learning.common.settings import Count, Positive, Rate, Share


@dataclass(frozen=True, kw_only=True)
class CloningConfig(TrainingConfig):
    """
    Attributes:
        updates: Gradient steps. Zero gives an untrained network, the baseline.
        horizon: Actions per chunk.
        validation_share: Of the episodes.
        keep_failures: Learn from failed episodes too.
        successes_only: Learn only from the runs that succeeded in episodes that did.
    """

    algo: Literal["bc"] = "bc"
    updates: Count = 6000
    learning_rate: Rate = 3e-3
    evaluate_every: Positive = 1000

    validation_share: Share = 0.1
    keep_failures: bool = False
    successes_only: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep_failures and self.successes_only:
            raise InputError("keep_failures and successes_only contradict each other; set only one")
