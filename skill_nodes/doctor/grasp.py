"""Has a simulated arm pick and place the built-in block, and says why if it cannot."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import mujoco
import numpy as np

from skill_nodes.doctor.arm import better_workspace, in_words
from skill_nodes.doctor.findings import Finding, caught, error, ok, warning
from skill_nodes.errors import DivergenceError, SkillNodesError
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.task_settings import task_class
from skill_nodes.robots.profile import Profile, robot_names
from skill_nodes.robots.reach import solve
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.skills.motion import yaw_of
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.solids import ancestors

_EPISODES, _MOST_FAILURES = 20, 3
"""It stops at the last of these failures, and the arm has then failed."""
_TOP_GRASPS = ("pick_place", "plug")
"""The built-in tasks that an arm cannot do unless it passes. Another may grasp in its own way."""
_TOUCHING = 0.0005
"""In m."""
_AT_LIMIT, _SATURATED = 0.002, 0.98
"""In rad from the end of a joint's range, and as a share of its torque or speed."""
_STRONGER = "check that `torque`, and the model's masses"


class _Reason(NamedTuple):
    """Why an episode failed. Those of one `kind` differ only in their figures.

    Attributes:
        fix: By default another workspace, which takes a search to find.
    """

    kind: str
    text: str
    fix: str | None = None


def check_grasp(procedure: Procedure, robot: str, profile: Profile) -> Iterator[Finding]:
    needed = issubclass(task_class(procedure.task), tuple(map(task_class, _TOP_GRASPS)))
    grips = any("gripper" in skill.groups for skill in procedure.skills.values())
    if not grips or (robot in robot_names() and not needed):
        return
    try:
        with closing(JobRunner(Job("pick_place", robot))) as runner:
            tried, reasons = _try(runner, profile)
    except SkillNodesError as raised:
        yield caught("grasp", raised, "correct the profile", "error" if needed else "warning")
        return
    text = f"it picks and places a block in {tried - len(reasons)} of {tried} episodes"
    if not reasons:
        yield ok("grasp", text)
        return
    ((commonest, _),) = Counter(reason.kind for reason in reasons).most_common(1)
    reason = next(reason for reason in reasons if reason.kind == commonest)
    report = error if needed and len(reasons) == _MOST_FAILURES else warning
    yield report("grasp", f"{text}: {reason.text}", reason.fix or better_workspace(profile))


def _try(runner: JobRunner, profile: Profile) -> tuple[int, list[_Reason]]:
    """How many episodes were run, and why those that failed did."""
    world, reasons = runner.world, list[_Reason]()
    assert isinstance(world, ArmWorld)
    for seed in range(_EPISODES):
        try:
            result, _ = runner.run(seed)
        except DivergenceError as raised:
            fix = "lower `servo_gain` or the gripper's `stiffness`"
            reasons.append(_Reason("diverged", str(raised).partition("; ")[0], fix))
        else:
            if not result.success:
                at_the_end = _how_it_ended(world, profile, result)  # Before the world is reset.
                from_the_start = _too_weak(world, profile) or _too_far(world, profile, seed)
                reasons.append(from_the_start or _too_tight(world) or at_the_end)
        if len(reasons) == _MOST_FAILURES:
            break
    return seed + 1, reasons


def _too_weak(world: ArmWorld, profile: Profile) -> _Reason | None:
    world.reset(0)
    for joint in profile.joints:
        if (load := abs(world.data.joint(joint.name).qfrc_bias[0])) > joint.torque:
            text = f"{joint.name} needs a `torque` of {load:.2g} to hold the arm at home"
            return _Reason("weak", f"{text}, and has {joint.torque:g}", _STRONGER)
    return None


def _too_far(world: ArmWorld, profile: Profile, seed: int) -> _Reason | None:
    seen, workspace = world.reset(seed), profile.workspace
    block, target = seen["block_pose"].tolist(), seen["target_pose"].tolist()
    turn = math.remainder(yaw_of(block) - workspace.yaw, math.pi)
    above = workspace.point((0.5, 0, 0.16))
    for position, yaw in (
        (above, workspace.yaw),
        (block[:3], workspace.yaw + turn),
        ((*target[:2], block[2]), workspace.yaw + turn),
    ):
        if solve(profile, position) is None:
            text = f"from home, the tool cannot get to {in_words(position)} pointing down"
            return _Reason("reach", text)
        if solve(profile, position, yaw, solve(profile, above, workspace.yaw)) is None:
            text = f"the tool cannot turn to a yaw of {yaw:.2f} rad at {in_words(position)}"
            lacking = "the block lies at any yaw, so the arm needs a joint that turns its gripper"
            return _Reason("turn", text, lacking if len(profile.joints) < 5 else None)
    return None


def _too_tight(world: ArmWorld) -> _Reason | None:
    """Puts the block where the open gripper would have it."""
    tool, data = world.reset(0)["tool_pose"], world.data
    data.joint("block").qpos = tool
    mujoco.mj_fwdPosition(world.model, data)
    for bodies, depth in _contacts(world):
        if "block" in bodies and depth > _TOUCHING and (others := bodies - {"block", "world"}):
            width = 2000 * world.model.geom("block").size[1]
            return _Reason(
                "tight",
                f"the open gripper has no room for a block {width:.0f} mm wide: around the tool, "
                f"that would be {1000 * depth:.0f} mm deep in {min(others)!r}",
                "put `tool` midway between the fingers, with its y across them, and state their "
                "gap as `workspace: {grip: M}`",
            )
    return None


def _how_it_ended(world: ArmWorld, profile: Profile, result: EpisodeResult) -> _Reason:
    last, data = result.skills[-1], world.data
    during = f"in {last.name!r}"
    for bodies, _ in _contacts(world):
        if "block" not in bodies:
            first, second = sorted(bodies, key=lambda name: (name == "world", name))
            if second == "world":
                fix = "move `tool` nearer to the fingertips, or the `workspace` elsewhere"
                return _Reason("table", f"{during}, {first!r} hits the table", fix)
            if not _are_in_hand(world, first, second):  # Such as fingers closed on nothing.
                fix = "move the `workspace` away from the base, or choose another `home`"
                return _Reason("itself", f"{during}, {first!r} hits {second!r}", fix)
    for joint, effort in zip(profile.joints, world.efforts(), strict=True):
        state = data.joint(joint.name)
        position, (low, high) = state.qpos[0], joint.range
        if not low + _AT_LIMIT < position < high - _AT_LIMIT:
            text = f"{during}, {joint.name} stops at the end of its range"
            return _Reason("range", text)
        if last.outcome.truncated and abs(effort) > _SATURATED * joint.torque:
            text = f"{during}, {joint.name} stalls at its `torque` of {joint.torque:g}"
            return _Reason("weak", text, _STRONGER)
    if last.outcome.succeeded:
        text = "the block does not come to rest on the target"
        return _Reason("missed", text, "check that the gripper's `open` lets go of it")
    watch = "watch it with `skill-nodes run pick_place --view` and this --robot"
    if last.name in ("grasp", "place"):
        watch = f"check the gripper's `open`, `closed` and `effort`, and the `tool`, or {watch}"
    return _Reason(last.name, f"{last.name!r} fails, as {last.outcome.text}", watch)


def _contacts(world: ArmWorld) -> list[tuple[set[str], float]]:
    """The names of the bodies that touch, and how deeply in m, the deepest first."""
    model, contacts = world.model, world.data.contact
    return [
        ({model.body(body).name for body in model.geom_bodyid[contacts.geom[n]]}, -contacts.dist[n])
        for n in np.argsort(contacts.dist)
        if contacts.dist[n] <= 0
    ]


def _are_in_hand(world: ArmWorld, *bodies: str) -> bool:
    model = world.model
    hand = model.dof_bodyid[world.arm_dofs].max()
    ids = (model.body(name).id for name in bodies)
    return all(hand in (body, *ancestors(model, body)) for body in ids)
