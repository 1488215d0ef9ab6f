"""The settings of reinforcement learning: a class per method, and bases for what they share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.learning.common.config import TrainingConfig, derived
from skill_nodes.learning.common.settings import Count, Horizon, Positive, Share, Weight
from skill_nodes.learning.reinforcement import defaults

Strategy = Literal["none", "future", "final", "episode", "random"]


@dataclass(frozen=True, kw_only=True)
class ReinforcementConfig(TrainingConfig):
    """A step is one decision, which lasts `horizon` ticks."""

    horizon: Horizon = derived(defaults.horizon)
    stop: bool = derived(defaults.stop)
    reward: defaults.Payer = derived(defaults.reward)
    shaping: Weight = derived(defaults.shaping)
    discount: Annotated[float, Meta(ge=0, lt=1)] = derived(defaults.discount)
    relative_goals: bool = False
    one_hot: bool = True

    environments: Annotated[int, Meta(ge=1, le=256)] = 4
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    warmup: Count = derived(defaults.warmup)
    noise: Weight = 0.2

    evaluate_every: Positive = derived(defaults.evaluate_every)
    target_episodes: Annotated[int, Meta(ge=0, le=100_000)] = 0
    target_success: Share | None = None
    bfloat16: bool = False


@dataclass(frozen=True, kw_only=True)
class PracticeConfig(ReinforcementConfig):
    """Of the methods that learn from episodes of their own."""

    target_episodes: Annotated[int, Meta(ge=0, le=100_000)] = derived(defaults.target_episodes)
    target_success: Share | None = derived(defaults.target_success)
    # Derived, so that the two rules above can tell whether it was given.
    steps: Count = derived(lambda *_: 100_000)


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(ReinforcementConfig):
    """Of the methods that learn action values from stored steps."""

    target_rate: Annotated[float, Meta(gt=0, le=1)] = 0.02
    replay_size: Annotated[int, Meta(ge=1, le=10**8)] = 1_000_000
    hindsight: Strategy = "none"
    hindsight_share: Share = 0.8
    highlight_share: Annotated[float, Meta(ge=0, le=0.9)] = derived(defaults.highlight_share)


@dataclass(frozen=True, kw_only=True)
class OffPolicyConfig(PracticeConfig, ReplayConfig):
    updates_per_step: Annotated[float, Meta(gt=0, le=1000)] = derived(defaults.updates_per_step)
    random_share: Share = 0.2


@dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(OffPolicyConfig):
    critic_observes: str = ""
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
    critic_observes: str = ""
    rollout_steps: Positive = derived(defaults.rollout_steps)
    epochs: Annotated[int, Meta(ge=1, le=1000)] = 10
    trace_decay: Share = derived(defaults.trace_decay)
    spread: Annotated[float, Meta(gt=0, le=10)] = 0.5
    entropy_weight: Weight = 0.0
