"""Lets a person drive a learnable skill, in its own action space, as a run of its own."""

import math
import secrets
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skill_nodes.options.cartesian import Cartesian
from skill_nodes.options.compliant import COMPLIANCE
from skill_nodes.options.context import Context
from skill_nodes.options.interventions import HANDED_BACK, LOST, TAKEN_OVER
from skill_nodes.options.option import Option
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.phase import Phase
from skill_nodes.options.replacement import reports
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Array, Command, Observation, WorldSpec
from skill_nodes.recording.importing.inversion import Inverse
from skill_nodes.runtime.state import SkillStatus
from skill_nodes.skills.motion import twist_towards

STOP_AFTER = 0.25
"""The arm stops once the hand is this old, in s."""
LOST_AFTER = 3.0
"""The take-over ends once the hand is this old, in s."""
_CLOSED_ABOVE = 0.25
"""Fingers that hold something stop short of 1, and must go on squeezing."""


class Hand(NamedTuple):
    """What the person at the page wants.

    Attributes:
        skill: The skill to take over whenever it runs. Empty hands it back.
        take_over: The fields below count only for the take-over with this ID.
        tool_pose: Where the tool should go. Empty stops the arm.
        gripper: From 0 (open) to 1 (closed). None leaves it as it is.
        outcome: Ends the skill so.
        heard: When the page last said so, in monotonic s.
    """

    skill: str = ""
    take_over: int = 0
    tool_pose: tuple[float, ...] = ()
    gripper: float | None = None
    outcome: Outcome | None = None
    heard: float = -math.inf

    @property
    def age(self) -> float:
        return time.monotonic() - self.heard


def can_take_over(skill: Skill, world: WorldSpec) -> bool:
    """Whether a prepared `skill` is recorded, and can move a tool that a person drags."""
    has_tool = {"tool_pose", "tool_jacobian"} <= world.observations.keys()
    drives_arm = {"arm"} <= set(skill.groups) <= {"arm", "gripper", COMPLIANCE}
    return skill.learnable and has_tool and drives_arm and not skill.spec.action.discrete


class _ByHand(Option):
    """Attributes `hand` and `world` are set before each tick: it sees more than its skill does.

    A script that returns data runs beside the person until it finishes, and that data is passed on.
    """

    hand: Hand
    world: Observation

    def __init__(self, skill: Skill, world: WorldSpec) -> None:
        self._inverse = Inverse(skill.subtask.action, skill.spec.action)
        self._script = skill.script if reports(skill.script) else None
        self._cartesian = Cartesian()
        self._fastest = np.array(self._cartesian.prepare(world).high)

    def start(self, observation: Observation, context: Context) -> None:
        self._grip = float(np.any(self.world.get("gripper_position", np.zeros(1)) > _CLOSED_ABOVE))
        self._rng, self._data = context.rng, dict[str, Any]()
        self._beside = (
            self._script if self._script and self._script.can_start(observation) else None
        )
        if self._beside:
            self._beside.start(observation, context)

    def termination(self, observation: Observation) -> float:
        if self._beside and self._rng.random() < self._beside.termination(observation):
            self._data = dict(self._beside.outcome(observation).data)
            self.stop()
        return float(self.hand.outcome is not None)

    def outcome(self, observation: Observation) -> Outcome:
        assert self.hand.outcome is not None
        return replace(self.hand.outcome, data=self._data, cause=Cause.PERSON)

    def stop(self) -> None:
        script, self._beside = self._beside, None
        if script:
            script.stop()

    def act(self, observation: Observation) -> Array:
        if self._beside:
            self._beside.act(observation)
        hand, twist = self.hand, np.zeros(len(self._fastest))
        if hand.tool_pose and hand.age < STOP_AFTER:
            pose = self.world["tool_pose"].tolist()
            twist[:] = twist_towards(pose, hand.tool_pose[:3], hand.tool_pose[3:])
        if hand.gripper is not None:
            self._grip = hand.gripper
        command = self._cartesian.command(twist.clip(-self._fastest, self._fastest), self.world)
        return self._inverse.action({**command, "gripper": np.array([self._grip])}, self.world)


class Takeable(Phase):
    """A prepared `skill` that gives way whenever `hand()` asks for it, if it can be taken over.

    Each change of driver preempts one run and starts another. So in a bag, a demonstration holds
    none of the steps that made the person step in.

    Attributes:
        driver: `skill`, or its twin that follows the hand.
        by_hand: Whether the twin has driven since `start`.
    """

    def __init__(self, skill: Skill, world: WorldSpec, hand: Callable[[], Hand]) -> None:
        self.driver = self._own = skill
        self.children = (skill,)
        self.by_hand = False
        self._hand = hand
        self._twin: Skill | None = None
        self._take_over = self._earlier_steps = 0
        if can_take_over(skill, world):
            self._follower = _ByHand(skill, world)
            self._twin = copy(skill)
            # A person is slower than a policy, and may step in anywhere.
            subtask = self._twin.subtask = copy(skill.subtask)
            subtask.start_when = subtask.max_steps = subtask.max_seconds = None
            self._twin.use(self._follower)
            self._twin.by_hand = True
            self.children = (skill, self._twin)

    @property
    def steps(self) -> int:
        """Since `start`, under all drivers."""
        return self._earlier_steps + self.driver.steps

    def status(self, outcome: Outcome | None = None) -> SkillStatus:
        status = SkillStatus.of(self.driver, self._context.episode, outcome)
        return status._replace(
            steps=self.steps, take_over=self._take_over, model_file=self._own.model.file
        )

    def start(self, observation: Observation, context: Context) -> None:
        self._context, self._earlier_steps, self.by_hand = context, 0, False
        self._start_run(self._wanted(self._hand()), observation)

    def advance(self, observation: Observation) -> Outcome | None:
        if self._twin is None:
            return self._own.advance(observation)
        hand = self._hand()
        if (outcome := self._advance_run(hand, observation)) is not None:
            return outcome
        if self._take_over and (hand.age > LOST_AFTER or self._is_lost(hand)):
            self.preempt(LOST)
            return LOST
        wanted = self._wanted(hand)
        if wanted is self.driver:
            return None
        self.preempt(HANDED_BACK if self._take_over else TAKEN_OVER)
        self._earlier_steps = self.steps
        self._start_run(wanted, observation)
        return self._advance_run(hand, observation)

    def act(self) -> Command:
        return self.driver.act()

    def preempt(self, outcome: Outcome) -> None:
        self.driver.preempt(outcome)

    def _wanted(self, hand: Hand) -> Skill:
        asked = hand.skill == self._own.name and hand.age <= LOST_AFTER
        return self._twin if self._twin and asked else self._own

    def _is_lost(self, hand: Hand) -> bool:
        preempted = hand.outcome is not None and hand.outcome.status is Status.PREEMPTED
        return preempted and hand.take_over == self._take_over

    def _start_run(self, driver: Skill, observation: Observation) -> None:
        self.driver, driver.observers = driver, self._own.observers
        self._take_over = 0 if driver is self._own else secrets.randbits(63) + 1
        self.by_hand |= driver.by_hand
        driver.start(observation, self._context)

    def _advance_run(self, hand: Hand, observation: Observation) -> Outcome | None:
        if self._take_over:
            applies = hand.take_over == self._take_over and not self._is_lost(hand)
            self._follower.hand, self._follower.world = (hand if applies else Hand()), observation
        return self.driver.advance(observation)
