"""A skill's own small problem, cut out of the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from skill_nodes.errors import InputError
from skill_nodes.options.action_spaces import ActionSpace, Actuators
from skill_nodes.options.conditions import Condition
from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.preprocessors import Preprocessor
from skill_nodes.options.rewards import Reward, SuccessReward
from skill_nodes.options.spec import Observation, SkillSpec, WorldSpec


@dataclass(kw_only=True)
class Subtask:
    """What a skill sees, does and is paid for, and when it must stop.

    It stays the same when a learned option replaces a scripted one. Conditions and rewards read
    the world's observations as well as the skill's; where a name is in both, the skill's wins.

    Attributes:
        observe: Applied in order to the world's observations.
        reward: Terms that are added up.
        fail_when: Checked before `succeed_when`, and both before the option's own termination.
        succeed_when: A learned option that stops while this is false has failed.
        max_steps: After this many steps the skill fails as truncated.
    """

    observe: Sequence[Preprocessor] = ()
    action: ActionSpace = field(default_factory=Actuators)
    reward: Sequence[Reward] = field(default_factory=lambda: [SuccessReward()])
    start_when: Condition | None = None
    succeed_when: Condition | None = None
    fail_when: Condition | None = None
    max_steps: int | None = None

    def prepare(self, skill: str, world: WorldSpec) -> SkillSpec:
        if self.max_steps is not None and self.max_steps < 1:
            raise InputError(f"max_steps must be at least 1, not {self.max_steps}")
        sizes = dict(world.observations)
        for preprocessor in self.observe:
            sizes = preprocessor.prepare(sizes)
        for rule in (self.start_when, self.succeed_when, self.fail_when, *self.reward):
            if rule is not None:
                rule.prepare({**world.observations, **sizes}, world)
        return SkillSpec(skill, world.robot, world.rate, sizes, self.action.prepare(world))

    def start(self, context: Context) -> None:
        for preprocessor in self.observe:
            preprocessor.start(context)

    def view(self, observation: Observation) -> Observation:
        """The skill's view of the world's `observation`. Call it once per tick."""
        for preprocessor in self.observe:
            observation = preprocessor(observation)
        return observation

    def allows_start(self, parent: Observation, view: Observation, context: Context) -> bool:
        return self.start_when is None or self.start_when({**parent, **view}, context)

    def ending(self, parent: Observation, view: Observation, context: Context) -> Outcome | None:
        if self.fail_when and self.fail_when({**parent, **view}, context):
            ending = context.episode.ending  # A world that ends with it may know more of why.
            return Outcome.failure(str(self.fail_when) + (f", and {ending.text}" if ending else ""))
        if self.succeed_when and self.succeed_when({**parent, **view}, context):
            return Outcome.success(str(self.succeed_when))
        return None

    def pay(
        self, parent: Observation, view: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        known, total = {**parent, **view}, 0.0
        for term in self.reward:
            total += term(known, context, outcome)
        if not math.isfinite(total):
            raise InputError(f"its reward is {total}, not a finite number")
        return total
