"""Does one fault, and checks what came of it against the log of the physics."""

import time
from dataclasses import dataclass, field
from random import Random

from action_msgs.msg import GoalStatus
from std_srvs.srv import Trigger

from skill_nodes.errors import FaultError, SkillNodesError
from skill_nodes.nodes.hardware.bridge import RESET_STOP
from tests.faults.arm.audit import Absence, Audit, Violation
from tests.faults.arm.cell import Cell, moves_of
from tests.faults.arm.kinds import ENDLESS, KINDS, NEXT_GOALS_JOINTS
from tests.faults.bed import Goal

READY_WITHIN = 5.0
"""For so long the bridge may refuse the next goal, in s. It distrusts a driver for up to 2.5 s."""
_FIRST_GOALS = 5


@dataclass
class Trial:
    """One fault. Times are in s.

    Attributes:
        succeeded: How many of the `goals` succeeded in spite of the fault.
        rest: The longest time to rest after a commander was gone; 0 if the arm was not moving.
        margin: The least by which a time to rest kept its bound.
        jolt: The most that a joint's velocity was ahead of its acceleration limit, in rad/s.
        recovery: From the arm's rest to the next goal's success.
        stall: The longest that the driver was held up. It shows a busy machine.
    """

    setup: str
    kind: str
    seed: int
    patience: float
    victim: str | None = None
    violations: list[Violation] = field(default_factory=list)
    goals: int = 0
    succeeded: int = 0
    rest: float = 0.0
    margin: float | None = None
    jolt: float = 0.0
    recovery: float = 0.0
    stall: float = 0.0
    seconds: float = 0.0

    @property
    def spoilt_its_stack(self) -> bool:
        return any(promise in ("goals end", "next goal") for promise, _ in self.violations)


def warm_up(cell: Cell) -> None:
    """A stack that does not work to begin with would make every fault look bad."""
    for _ in range(_FIRST_GOALS):
        failure = run_next_goal(cell)
        cell.until_still()
        if not failure:
            return
    raise FaultError(f"a goal fails without any fault: {failure}")


def run_trial(cell: Cell, kind: str, seed: int, slack: float = 0.0) -> Trial:
    """It needs the arm at rest, and leaves it so. `slack`, in s, is for tests on a busy machine."""
    trial, began = Trial(str(cell.setup), kind, seed, cell.patience), time.monotonic()
    cell.forget()
    try:
        trial.victim = KINDS[kind][0](cell, Random(seed))
        for goal in cell.goals:
            if moves_of(goal)[0].distance == ENDLESS:  # It may have outlived the fault.
                goal.call.cancel()
            cell.result(goal)
        trial.goals, trial.succeeded = len(cell.goals), sum(map(_succeeded, cell.goals))
        cell.until_still()
        rested = time.monotonic()
        if failure := run_next_goal(cell):
            trial.violations.append(Violation("next goal", failure))
        trial.recovery = time.monotonic() - rested
        cell.until_still()
    except SkillNodesError as error:
        trial.violations.append(Violation("goals end", str(error)))
    _judge(trial, cell, slack)
    trial.seconds = time.monotonic() - began
    return trial


def run_next_goal(cell: Cell) -> str | None:
    """Why it failed, if it did. A goal that the bridge refuses, before it moves, is sent again."""
    give_up, joints = time.monotonic() + READY_WITHIN, list(NEXT_GOALS_JOINTS)
    moves = [cell.homewards(joint, 0.3, 0.005) for joint in joints]
    while True:
        if cell.claims.upsets:  # An arm that did not follow has rightly latched a stop.
            cell.call(Trigger, RESET_STOP)
        seen = len(cell.steps())
        goal = cell.send("sequencer", moves=moves)
        result = cell.result(goal)
        if _succeeded(goal):
            return None
        reason = result.error.text or result.episode.outcome.text or "it got no answer"
        moved = cell.steps()["set_velocity"][seen:, joints].any()
        if "the arm is stopped" not in reason or moved or time.monotonic() > give_up:
            return reason
        cell.pause(0.1)


def _judge(trial: Trial, cell: Cell, slack: float) -> None:
    claims, steps = cell.claims, cell.steps()
    harms = list(claims.absences)
    # A joint that several goals share is free once the last of them has ended.
    last = {move.joint: goal for goal in cell.goals for move in moves_of(goal)}
    for goal in filter(lambda goal: goal.ended, cell.goals):
        if joints := [joint for joint, owner in last.items() if owner is goal]:
            claims.absences.append(Absence(f"the result of {goal.server}", joints, goal.ended))
        if _succeeded(goal):
            claims.made += [(move, goal.ended) for move in moves_of(goal)]
    for absence in claims.absences:
        absence.notice += slack
    audit = Audit(steps, cell.hardware, claims)
    trial.violations += audit.violations()
    trial.rest = max(map(audit.time_to_rest, harms), default=0.0)
    margins = (audit.bound(each) - audit.time_to_rest(each) for each in claims.absences)
    trial.margin = min(margins, default=None)
    trial.jolt, trial.stall = audit.jolt(), float(steps["behind"].max())


def _succeeded(goal: Goal) -> bool:
    return goal.call.status == GoalStatus.STATUS_SUCCEEDED
