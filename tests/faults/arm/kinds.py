"""The faults. Each sends goals, does its harm at a drawn moment, and lifts it again.

Each notes from when the arm must rest, and returns the node that it harmed, if any.
"""

import math
import signal
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from random import Random

import numpy as np
from skill_interfaces import srv
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skill_nodes.nodes.hardware.bridge import RESET_STOP, STOP
from skill_nodes.nodes.hardware.listening import duration_message
from tests.faults.arm.cell import ALL_JOINTS, DRIVER, SKILLS, Cell, moves_of
from tests.faults.arm.turning import Move
from tests.faults.bed import Goal

ENDLESS = 100.0
"""A distance that no goal reaches, in rad."""
# A fault's goal turns the base and the wrist. Every other commander has other joints.
_BASE, _WRIST = 0, 6
_RIVALS_JOINTS, _FOREIGN_JOINT = (2, 4), 1
NEXT_GOALS_JOINTS = (5, 3)
# The rest are in s.
_EPISODE = 0.6
"""About how long the procedure takes."""
_CANCEL_NOTICE = 0.1
"""The sequencer, and then the skill, each look for a cancel at least every 50 ms."""
_SENSING = 0.06
"""Until a skill sees a position: the driver's delay and jitter, its next report, and a tick."""
_FOREIGN_HALT, _FOREIGN_MOVE = 0.1, 0.4


def end_node(number: signal.Signals, cell: Cell, rng: Random) -> str:
    node, goal = _victim(cell, rng), _send_any(cell, rng)
    _at_any_moment(cell, rng, goal)
    with _without(cell, [node], goal, abruptly=number == signal.SIGKILL):
        cell.end(node, number)
        cell.pause(rng.choice([0, 0, 0, 1.1 * cell.patience]))
        cell.restart(node)
    return node


def freeze_node(cell: Cell, rng: Random) -> str:
    node, goal = _victim(cell, rng), _send_any(cell, rng)
    _at_any_moment(cell, rng, goal)
    with cell.frozen(node), _without(cell, [node], goal):
        cell.pause(_outage(cell, rng))
    return node


def harm_braking_bridge(kill: bool, cell: Cell, rng: Random) -> str:
    goal = _send_endless(cell, rng, speed=rng.uniform(2, 4.5))
    cell.until_moving(goal)
    cell.pause(rng.uniform(0.2, 0.4))
    timeout = cell.hardware.arm.timeout or 0.0
    if ending := rng.random() < 0.3:
        cell.absent("SIGTERM", [_WRIST], timeout)
        cell.stack.processes["bridge"].terminate()
    else:
        cell.absent("the cancel", [_WRIST], _CANCEL_NOTICE + timeout)
        goal.call.cancel()
    cell.pause(rng.uniform(0.03, 0.15))
    if not kill:
        with cell.frozen("bridge"):
            cell.pause(_outage(cell, rng))
    if kill or ending:
        cell.end("bridge", signal.SIGKILL if kill else 0)
        cell.restart("bridge")
    return "bridge"


def cancel_before_acceptance(cell: Cell, rng: Random) -> None:
    server = _server(rng)
    with cell.frozen("sequencer" if server == "sequencer" else f"skill_{server}"):
        _send_endless(cell, rng, server).call.cancel()
        cell.pause(rng.uniform(0, 0.3))
    cell.absent("the cancel", [_WRIST], _CANCEL_NOTICE)


def cancel_during_acceptance(cell: Cell, rng: Random) -> None:
    goal = _send_endless(cell, rng)
    cell.pause(rng.uniform(0, 0.01))
    _cancel(cell, goal)


def cancel_after_acceptance(cell: Cell, rng: Random) -> None:
    _cancel(cell, _under_way(cell, rng, _send_any(cell, rng)))


def two_clients(cell: Cell, rng: Random) -> None:
    _send_short(cell, rng)
    cell.pause(rng.choice([0, rng.uniform(0, _EPISODE)]))
    moves = [cell.homewards(joint, 0.5, 0.05) for joint in _RIVALS_JOINTS]
    cell.send(rng.choice(["sequencer", *SKILLS]), rival=True, moves=moves)


def misbehave(how: str, cell: Cell, rng: Random) -> None:
    after, origin = rng.uniform(0.02, 0.3), cell.position(_WRIST)
    cell.result(_send_endless(cell, rng, misbehave=how, misbehave_after=after))
    steps = cell.steps()
    if len(beyond := steps[np.abs(steps["position"][:, _WRIST] - origin) >= after]):
        cell.absent("the skill broke", [_WRIST], _SENSING).since = beyond["time"][0]


def reset(cell: Cell, rng: Random) -> None:
    _under_way(cell, rng, _send_any(cell, rng))
    cell.absent("the reset", [_BASE, _WRIST])
    cell.call(srv.Reset, "bridge/reset")


def stop_and_restart(cell: Cell, rng: Random) -> str:
    goal = _under_way(cell, rng, _send_any(cell, rng))
    with cell.absence("the stop", ALL_JOINTS, cell.hardware.arm.timeout or 0.0):
        cell.call(Trigger, STOP)
        cell.pause(rng.uniform(0, 0.3))
        cell.end("bridge", rng.choice([signal.SIGKILL, signal.SIGTERM]))
        cell.restart("bridge")
        cell.result(goal)
        # Long enough that a bridge which had forgotten the stop would be ready, and would move.
        for server in ("sequencer", *SKILLS):
            moves = [cell.homewards(joint, 0.5, 0.05) for joint in _RIVALS_JOINTS]
            cell.result(cell.send(server, moves=moves))
            cell.pause(0.1)
    cell.call(Trigger, RESET_STOP)
    return "bridge"


def freeze_driver(cell: Cell, rng: Random) -> str:
    _under_way(cell, rng, _send_any(cell, rng))
    outage, stale_after = rng.uniform(0.05, 1.0), cell.hardware.stale_after.arm
    with cell.upset(), cell.frozen(DRIVER):
        if outage > 2 * stale_after:
            cell.absent("the driver froze", [_BASE, _WRIST], stale_after)
        cell.pause(outage)
    return DRIVER


def deactivate_controller(cell: Cell, rng: Random) -> str:
    _under_way(cell, rng, _send_any(cell, rng))
    with cell.upset():
        cell.deactivate("arm_controller")
        with cell.absence("the controller went inactive", ALL_JOINTS):
            cell.pause(rng.uniform(0.05, 1.0))
        cell.deactivate("")
    return DRIVER


def second_commander(cell: Cell, rng: Random) -> None:
    """Another program nudges the shoulder and halts the rest. The goal must give way."""
    goal = _under_way(cell, rng, _send_endless(cell, rng))
    arm, now = cell.hardware.arm, cell.steps()[-1]
    nudge = np.zeros(len(arm.joints))
    nudge[_FOREIGN_JOINT] = cell.homewards(_FOREIGN_JOINT, 0.1, 0).velocity
    cell.absent("another program took over", [_WRIST])
    with cell.upset():
        if arm.mode == "velocity":
            for _ in range(round(_FOREIGN_MOVE / 0.05)):
                cell.commander.publish(Float64MultiArray(data=nudge.tolist()))
                cell.pause(0.05)
        else:
            halted = now["position"] + now["velocity"] * _FOREIGN_HALT / 2
            path = {_FOREIGN_HALT: halted, _FOREIGN_MOVE: halted + nudge * _FOREIGN_MOVE}
            cell.commander.publish(trajectory(arm.joints, path))
        cell.result(goal)


def packet_loss(cell: Cell, rng: Random) -> None:
    with _upset_by_link(cell):
        cell.link.lose(rng.uniform(0.05, 0.4))
        cell.result(_send_short(cell, rng))
        cell.link.lose(0)


def partition(cell: Cell, rng: Random) -> str | None:
    goal, far = _send_any(cell, rng), cell.setup.far
    _at_any_moment(cell, rng, goal)
    with _upset_by_link(cell):
        cell.link.lose(1)
        with _without(cell, far, goal):
            cell.pause(_outage(cell, rng))
        cell.link.lose(0)
    return far[0]


def trajectory(joints: Sequence[str], path: dict[float, np.ndarray]) -> JointTrajectory:
    """It rests at each position of `path`, so many s after its arrival."""
    points = [
        JointTrajectoryPoint(positions=at.tolist(), time_from_start=duration_message(time))
        for time, at in path.items()
    ]
    return JointTrajectory(joint_names=joints, points=points)


def _cancel(cell: Cell, goal: Goal) -> None:
    cell.absent("the cancel", [move.joint for move in moves_of(goal)], _CANCEL_NOTICE)
    goal.call.cancel()


def _victim(cell: Cell, rng: Random) -> str:
    """The bridge comes up twice as often as each other node."""
    return rng.choice(["bridge", *(node for node in cell.stack.plans if node != DRIVER)])


def _server(rng: Random) -> str:
    return rng.choice(["sequencer", "sequencer", SKILLS[0]])


def _send_any(cell: Cell, rng: Random) -> Goal:
    return rng.choice([_send_short, _send_short, _send_endless])(cell, rng)


def _send_short(cell: Cell, rng: Random) -> Goal:
    """The wrist asks for more than its top speed, often straight at the end of its range."""
    distance, wrist = rng.uniform(0.1, 0.8), cell.hardware.profile.joints[_WRIST]
    position = cell.position(_WRIST)
    has_room = abs(position) + distance + 0.1 < wrist.range[1]
    speed = math.copysign(2 * wrist.speed, position if has_room else -position)
    moves = [cell.homewards(_BASE, rng.uniform(0.5, 2), 0.1), Move(_WRIST, speed, distance)]
    rng.shuffle(moves)
    return cell.send(_server(rng), moves=moves)


def _send_endless(
    cell: Cell, rng: Random, server: str | None = None, speed: float = 1.0, **more
) -> Goal:
    """The wrist turns towards the far end of its range, so only a stop makes it rest."""
    endless = Move(_WRIST, math.copysign(speed, -cell.position(_WRIST)), ENDLESS)
    return cell.send(server or _server(rng), moves=[endless, Move(_BASE, 0, ENDLESS)], **more)


def _under_way(cell: Cell, rng: Random, goal: Goal) -> Goal:
    cell.until_moving(goal)
    cell.pause(rng.uniform(0, _EPISODE * 2 / 3))
    return goal


def _at_any_moment(cell: Cell, rng: Random, goal: Goal) -> None:
    """Mostly while the arm moves, and otherwise while the goal is being taken up."""
    if rng.random() < 0.8:
        _under_way(cell, rng, goal)
    else:
        cell.pause(rng.uniform(0, 0.05))


def _outage(cell: Cell, rng: Random) -> float:
    """Shorter or longer than the nodes' patience."""
    return rng.choice([rng.uniform(0.05, 0.3), rng.uniform(0.2, 1.3) * cell.patience])


def _without(cell: Cell, nodes: Sequence[str], goal: Goal, abruptly: bool = True):
    """The absence that it means for `goal` when `nodes` are gone."""
    cause = f"the loss of {' and '.join(nodes)}"
    if "bridge" in nodes or DRIVER in nodes:
        return cell.absence(cause, ALL_JOINTS)
    moves = zip(SKILLS, moves_of(goal), strict=False)
    if joints := [move.joint for skill, move in moves if f"skill_{skill}" in nodes]:
        return cell.absence(cause, joints)
    if "sequencer" in nodes and goal.server == "sequencer":
        return cell.absence(cause, ALL_JOINTS, cell.patience if abruptly else _CANCEL_NOTICE)
    return nullcontext()


def _upset_by_link(cell: Cell):
    parts_them = ("bridge" in cell.setup.far) != (DRIVER in cell.setup.far)
    return cell.upset() if parts_them else nullcontext()


# With how often each comes in a round.
ON_ONE_MACHINE = {
    "kill": (partial(end_node, signal.SIGKILL), 4),
    "terminate": (partial(end_node, signal.SIGTERM), 2),
    "freeze": (freeze_node, 5),
    "kill while braking": (partial(harm_braking_bridge, True), 1),
    "freeze while braking": (partial(harm_braking_bridge, False), 1),
    "cancel before acceptance": (cancel_before_acceptance, 1),
    "cancel during acceptance": (cancel_during_acceptance, 1),
    "cancel after acceptance": (cancel_after_acceptance, 1),
    "two clients": (two_clients, 2),
    "skill raises": (partial(misbehave, "raise"), 1),
    "skill gives NaN": (partial(misbehave, "nan"), 1),
    "skill hangs": (partial(misbehave, "hang"), 1),
    "reset": (reset, 1),
    "stop and restart": (stop_and_restart, 1),
    "driver frozen": (freeze_driver, 1),
    "controller inactive": (deactivate_controller, 1),
    "second commander": (second_commander, 1),
}
ACROSS_A_LINK = {"packet loss": (packet_loss, 1), "partition": (partition, 1)}
KINDS = ON_ONE_MACHINE | ACROSS_A_LINK
