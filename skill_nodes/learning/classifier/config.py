"""The settings of a success classifier."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import TrainingConfig
from skill_nodes.learning.common.settings import BatchSize, Count, Positive, Rate, Share


@dataclass(frozen=True, kw_only=True)
class ClassifierConfig(TrainingConfig):
    """
    Attributes:
        observes: The world's observations that it sees, with commas between them. By default the
            unprivileged ones that the skill's view is made from.
        early_share: So much of a successful run, from its start, shows no success yet.
        final_seconds: For so long before its end, a successful run shows a success.
        validation_share: Of the successes, and of the failures. Half of those set the threshold,
            and the other half are only tested on.
        image_shift: As in cloning, and so is `image_noise`.
    """

    algo: Literal["classifier"] = "classifier"
    updates: Count = 1500
    batch_size: BatchSize = 64
    learning_rate: Rate = 3e-3
    evaluate_every: Positive = 500
    evaluation_episodes: Count = 0

    observes: str = ""
    early_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    final_seconds: Annotated[float, Meta(ge=0, le=3600)] = 0.0
    validation_share: Annotated[float, Meta(ge=0.1, le=0.8)] = 0.3

    image_shift: Annotated[float, Meta(ge=0, le=0.25)] = 0.0625
    image_noise: Share = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder:
            raise InputError("a classifier trains its own image encoder; leave `encoder` out")
        if self.horizon != 1 or self.evaluation_episodes:
            unused = "evaluation_episodes" if self.evaluation_episodes else "horizon"
            raise InputError(f"a classifier does not act, so it has no {unused}; leave that out")
