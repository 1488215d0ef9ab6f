"""Rules for the settings that suit one skill and not another.

An arm is controlled at a rate far above that at which it has anything to decide, so its learners
take few, long steps. A Gymnasium environment's author has already chosen its step.
"""

import math
from typing import TYPE_CHECKING, Literal

from skill_nodes.learning.common.config import LearningTask
from skill_nodes.learning.common.settings import Derived
from skill_nodes.learning.reinforcement.shaping import distances_of
from skill_nodes.options import Skill, SuccessReward
from skill_nodes.options.durations import ticks_in

if TYPE_CHECKING:
    from skill_nodes.learning.reinforcement.config import (
        PracticeConfig,
        ReinforcementConfig,
        ReplayConfig,
    )

Payer = Literal["skill", "procedure"]

_STEPS_PER_RUN = 20
_STRIDE = 0.06
"""How far the tool moves in one step at full speed, in m."""
_LONGEST_STEP = 0.3
_CAUTIOUS_STEP = 0.1
"""In s."""
_LINEAR_VELOCITIES = ("vx", "vy", "vz")


def horizon(_: "ReinforcementConfig", task: LearningTask) -> int:
    """Long enough for random actions to get somewhere, and short enough to steer by."""
    if not _explores_an_arm(task):
        return 1
    skill, action = task.skill, task.skill.spec.action
    bounds = zip(action.names, action.high, strict=True)
    speed = max((high for name, high in bounds if name.endswith(_LINEAR_VELOCITIES)), default=0)
    # A skill that cannot choose where to stop has to steer into its goal.
    coarseness = 1.0 if skill.subtask.succeed_when is None else 0.5
    seconds = coarseness * min(_STRIDE / speed, _LONGEST_STEP) if speed > 0 else _CAUTIOUS_STEP
    ticks = min(seconds * skill.spec.rate, coarseness * _longest_run(skill) / _STEPS_PER_RUN)
    return max(round(ticks), 1)


def stop(_: "ReinforcementConfig", task: LearningTask) -> bool:
    """The model decides when to stop, unless a goal or the environment does."""
    return task.skill.subtask.succeed_when is None and task.procedure.environment is None


def stop_chance(skill: Skill, horizon: int) -> float:
    """Of a random step. Most random runs then end by a stop, anywhere within their time."""
    steps = _longest_run(skill) / horizon
    return 3 / (max(steps, _STEPS_PER_RUN) if math.isfinite(steps) else _STEPS_PER_RUN)


def reward(config: "ReinforcementConfig", _: LearningTask) -> Payer:
    return "procedure" if config.stop else "skill"


def shaping(config: "ReinforcementConfig", task: LearningTask) -> float:
    """Where the reward is rare, and neither hindsight nor a teacher leads to it."""
    only_success = all(isinstance(term, SuccessReward) for term in task.skill.subtask.reward)
    rare = config.reward == "procedure" or only_success
    led = task.demonstrated or _relabels(config)
    return float(rare and not led and bool(distances_of(task.skill)))


def discount(config: "ReinforcementConfig", task: LearningTask) -> float:
    """Looks ahead for half of the longest run, and for 10 to 50 steps."""
    return _decay(_steps_to_explore(config, task) / 2, 0.9, 0.98)


def trace_decay(config: "ReinforcementConfig", task: LearningTask) -> float:
    """Trusts the value network after a quarter of the longest run, and after 5 to 20 steps."""
    return _decay(_steps_to_explore(config, task) / 4, 0.8, 0.95)


def warmup(config: "ReinforcementConfig", _: LearningTask) -> int:
    """With shaping, every step has something to teach."""
    return 300 if config.shaping else 1000


def highlight_share(config: "ReplayConfig", _: LearningTask) -> float:
    return 0.5 if _relabels(config) else 0.25 if config.reward == "procedure" else 0.0


def updates_per_step(config: "ReinforcementConfig", task: LearningTask) -> float:
    return 1.0 if _steps_are_dear(config, task) else 0.5


def rollout_steps(config: "ReinforcementConfig", task: LearningTask) -> int:
    return 512 if _steps_are_dear(config, task) else 2048


def evaluate_every(config: "ReinforcementConfig", task: LearningTask) -> int:
    return 1000 if _steps_are_dear(config, task) else 2500


def target_episodes(config: "PracticeConfig", task: LearningTask) -> int:
    """A policy that succeeds 95 times in 100 has a chance of 0.2% to reach 99% of so many."""
    return (
        200 if isinstance(config.target_success, Derived) and _ends_when_solved(config, task) else 0
    )


def target_success(config: "PracticeConfig", task: LearningTask) -> float | None:
    return 0.99 if _ends_when_solved(config, task) else None


def _ends_when_solved(config: "PracticeConfig", task: LearningTask) -> bool:
    """In an environment that has no goal, success may only mean survival, with more to learn."""
    success_is_all = task.procedure.environment is None or _relabels(config)
    return success_is_all and isinstance(config.steps, Derived)


def _relabels(config: "ReinforcementConfig") -> bool:
    return getattr(config, "hindsight", "none") != "none"


def _steps_are_dear(config: "ReinforcementConfig", task: LearningTask) -> bool:
    """Whether simulating a step takes longer than an update."""
    return config.horizon >= 10 and not task.demonstrated


def _steps_to_explore(config: "ReinforcementConfig", task: LearningTask) -> float:
    return _longest_run(task.skill) / config.horizon if _explores_an_arm(task) else math.inf


def _explores_an_arm(task: LearningTask) -> bool:
    """With a teacher it need not, and over long steps would lose the teacher's corrections."""
    return task.procedure.environment is None and not task.demonstrated


def _longest_run(skill: Skill) -> float:
    """In ticks. It is infinite if the skill has no limit of its own."""
    steps, seconds = skill.subtask.step_limit, skill.subtask.time_limit
    return min(steps or math.inf, ticks_in(seconds, skill.spec.rate) if seconds else math.inf)


def _decay(steps: float, least: float, most: float) -> float:
    """The factor per step whose powers add up to `steps`."""
    return round(min(max(1 - 1 / steps, least), most), 3)
