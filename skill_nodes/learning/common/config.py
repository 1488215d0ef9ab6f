"""The settings that every method of `train` has, and defaults that depend on the skill."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, cast

from msgspec import Meta

from skill_nodes.learning.common import settings
from skill_nodes.learning.common.settings import (
    BatchSize,
    Count,
    Derived,
    Horizon,
    Positive,
    Rate,
    Widths,
)
from skill_nodes.options import Skill
from skill_nodes.procedures.procedure import Procedure

Value = TypeVar("Value")


class LearningTask(NamedTuple):
    """What is to be learned: the prepared `skill`, in the place that it has in `procedure`.

    Attributes:
        demonstrated: There are bags or a model to start from.
    """

    procedure: Procedure
    robot: str | None
    skill: Skill
    demonstrated: bool = False


def derived(rule: Callable[[Any, LearningTask], Value]) -> Value:
    """A field's default, which `rule` gives from the config and the task.

    A rule may read every plain setting, and the derived ones that are declared before its own.
    """
    return cast(Value, Derived(rule))


def by_sight(with_images: Value, otherwise: Value) -> Value:
    """A field's default that depends on whether the skill sees images."""
    return derived(lambda _, task: with_images if task.skill.spec.arrays else otherwise)


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """Each method has a subclass. docs/guides/training.md explains every field."""

    MAY_CHANGE_ON_RESUME: ClassVar = (
        *("steps", "updates", "learning_rate", "entropy_weight", "batch_size", "rollout_steps"),
        *("environments", "threads", "evaluate_every", "wandb", "device"),
        *("target_success", "target_episodes"),
    )

    algo: str
    seed: Count = 0
    updates: Count = 5000
    horizon: Horizon = 1

    hidden: Widths = (128, 128)
    batch_size: BatchSize = 256
    learning_rate: Rate = 1e-3
    encoder: str = ""

    evaluate_every: Positive = 2500
    evaluation_episodes: Annotated[int, Meta(ge=0, le=100_000)] = 30
    wandb: str = ""
    device: str = "cpu"

    def __post_init__(self) -> None:
        settings.check(self)


Config = TypeVar("Config", bound=TrainingConfig)


def resolve(config: Config, task: LearningTask) -> Config:
    """`config` with a value for each setting that was left to its rule."""
    for field in fields(config):
        if isinstance(unset := getattr(config, field.name), Derived):
            config = replace(config, **{field.name: unset.rule(config, task)})
    return config
