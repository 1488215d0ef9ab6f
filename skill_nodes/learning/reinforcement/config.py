"""The settings of reinforcement learning: a class per method, and bases for what they share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import LearningTask, TrainingConfig, derived
from skill_nodes.learning.common.settings import Count, Positive, Share, Weight

Strategy = Literal["none", "future", "final", "episode", "random"]
Payer = Literal["skill", "procedure"]


def _stop(_: "ReinforcementConfig", task: LearningTask) -> bool:
    """The model decides when to stop, unless a goal or the environment does."""
    return task.skill.subtask.succeed_when is None and task.procedure.environment is None


def _reward(config: "ReinforcementConfig", _: LearningTask) -> Payer:
    return "procedure" if config.stop else "skill"


def _highlight_share(config: "ReplayConfig", _: LearningTask) -> float:
    return 0.5 if config.hindsight != "none" else 0.25 if config.reward == "procedure" else 0.0


@dataclass(frozen=True, kw_only=True)
class ReinforcementConfig(TrainingConfig):
    """A step is one decision, which lasts `horizon` ticks."""

    stop: bool = derived(_stop)
    reward: Payer = derived(_reward)
    discount: Annotated[float, Meta(ge=0, lt=1)] = 0.98
    relative_goals: bool = False
    one_hot: bool = True

    environments: Annotated[int, Meta(ge=1, le=256)] = 4
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    warmup: Count = 1000
    noise: Weight = 0.2

    target_success: Share | None = None
    bfloat16: bool = False


@dataclass(frozen=True, kw_only=True)
class PracticeConfig(ReinforcementConfig):
    """Of the methods that learn from episodes of their own."""

    steps: Count = 100_000


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(ReinforcementConfig):
    """Of the methods that learn action values from stored steps."""

    target_rate: Annotated[float, Meta(gt=0, le=1)] = 0.02
    replay_size: Annotated[int, Meta(ge=1, le=10**8)] = 1_000_000
    hindsight: Strategy = "none"
    hindsight_share: Share = 0.8
    highlight_share: Annotated[float, Meta(ge=0, le=0.9)] = derived(_highlight_share)


@dataclass(frozen=True, kw_only=True)
class OffPolicyConfig(PracticeConfig, ReplayConfig):
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    random_share: Share = 0.2


@dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(OffPolicyConfig):
    action_cost: Weight = 0.002
    seek: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seek and self.hindsight == "none":
            raise InputError("seek steers the warm-up for hindsight; add --hindsight future")


@dataclass(frozen=True, kw_only=True)
class IqlConfig(ReplayConfig):
    algo: Literal["iql"] = "iql"
    expectile: Annotated[float, Meta(gt=0, lt=1)] = 0.8
    advantage_weight: Weight = 10.0


@dataclass(frozen=True, kw_only=True)
class SacConfig(ActorCriticConfig):
    algo: Literal["sac"] = "sac"


@dataclass(frozen=True, kw_only=True)
class Td3Config(ActorCriticConfig):
    algo: Literal["td3"] = "td3"


@dataclass(frozen=True, kw_only=True)
class DdpgConfig(ActorCriticConfig):
    algo: Literal["ddpg"] = "ddpg"


@dataclass(frozen=True, kw_only=True)
class DqnConfig(OffPolicyConfig):
    algo: Literal["dqn"] = "dqn"


@dataclass(frozen=True, kw_only=True)
class PpoConfig(PracticeConfig):
    algo: Literal["ppo"] = "ppo"
    rollout_steps: Positive = 2048
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 10
    trace_decay: Share = 0.95
    spread: Annotated[float, Meta(gt=0, le=10)] = 0.5
    entropy_weight: Weight = 0.0
