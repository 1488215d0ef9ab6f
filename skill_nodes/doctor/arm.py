"""Checks that an arm can do a procedure's task: that it reaches what it must, and can grasp."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from skill_nodes.doctor.findings import Finding, caught, error, ok, warning
from skill_nodes.errors import InputError, SkillNodesError, require_extra
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.task_settings import make_task
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.profile import DEFAULT_ROBOT, Profile, load_profile
from skill_nodes.robots.reach import find_workspace, reaches
from skill_nodes.skills.motion import MoveTo

_EPISODES = 10


def check_arm(
    procedure: Procedure, robot: str | None, hardware: Hardware | None
) -> Iterator[Finding]:
    """For a prepared procedure. None of the user's skills is run: one might command a machine."""
    robot = robot or procedure.robot or DEFAULT_ROBOT
    profile = hardware.profile if hardware else load_profile(robot)
    if hardware or not _can_simulate():
        yield from _check_goals(procedure, profile)
        return
    from skill_nodes.doctor.grasp import check_grasp
    from skill_nodes.worlds.own_arm import repairs_of

    for repair in repairs_of(profile):
        yield ok("repair", repair)
    if missed := list(_check_goals(procedure, profile)):
        yield from missed
        return
    try:
        yield from _check_objects(procedure, robot, profile)
    except SkillNodesError as raised:
        yield caught("reach", raised, "correct the task")
    yield from check_grasp(procedure, robot, profile)


def better_workspace(profile: Profile) -> str:
    """The fix for a workspace that the arm does not cover."""
    found = find_workspace(profile)
    if found is None:
        return "check `tool`, `home` and `range`: from home it can point down over no workspace"
    found = replace(found, grip=profile.workspace.grip)
    if found == profile.workspace:
        return "check `tool`, `home` and `range` in its profile"
    return f"write `workspace: {found}` in its profile"


def in_words(position: Sequence[float]) -> str:
    return f"({', '.join(f'{round(part, 3) + 0.0:g}' for part in position)})"


def _can_simulate() -> bool:
    try:
        require_extra("sim")
    except InputError:
        return False
    return True


def _check_goals(procedure: Procedure, profile: Profile) -> Iterator[Finding]:
    for skill in procedure.skills.values():
        move, subtask = skill.option, skill.subtask
        # With a condition to end it, a move need not arrive.
        if not isinstance(move, MoveTo) or subtask.succeed_when or reaches(profile, move.goal):
            continue
        if subtask.fitted:
            fix = better_workspace(profile)
        elif reaches(profile, profile.workspace.point(move.position)):
            fix = "give the skills `fitted: true`, so that they follow the arm's workspace"
        else:
            fix = "choose a nearer `position`"
        where = f"{in_words(move.goal)}, where the {profile.name} cannot point its tool down"
        yield error("reach", f"skill {skill} moves to {where}", fix)


def _check_objects(procedure: Procedure, robot: str, profile: Profile) -> Iterator[Finding]:
    """An object may be there only to be seen or aimed at, but some object must be in reach."""
    if not (objects := make_task(procedure.task).objects):
        return
    misses, examples, hopeless = Counter[str](), dict[str, str](), False
    with closing(procedure.make_world(robot, perfect=True)) as world:
        for seed in range(_EPISODES):
            seen = world.reset(seed)
            places = {name: seen[f"{name}_pose"][:3].tolist() for name in objects}
            far = [name for name in objects if not reaches(profile, places[name], down=False)]
            misses.update(far)
            examples |= {name: in_words(places[name]) for name in far}
            hopeless |= len(far) == len(objects)
    if not misses:
        text = f"it reaches {', '.join(objects)} in {_EPISODES} of {_EPISODES} episodes"
        yield ok("reach", f"{text}; its workspace is {profile.workspace}")
        return
    ((name, count),) = misses.most_common(1)
    text = f"the {profile.name} cannot reach {name!r} in {count} of {_EPISODES} episodes"
    fix = "have the task's `reset` place it with `self.workspace.point`"
    if not reaches(profile, profile.workspace.point((0.6, 0, 0.02))):
        fix = better_workspace(profile)
    yield (error if hopeless else warning)("reach", f"{text}, as at {examples[name]}", fix)
