"""From surveys to the skills that need a transition, and to what is known of each beforehand."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.transitions.survey import HandOverSurvey
from skill_nodes.learning.transitions.trial import Run
from skill_nodes.options import SkillSpec
from skill_nodes.procedures.procedure import Procedure

_GOOD_ENOUGH = 0.99
_LESSON_TAIL = 100


class Knowledge(NamedTuple):
    """States as the transition sees them, one per row.

    Attributes:
        initiation: From the opening of the skill's successful runs.
        comparable: The columns that were truly observed in all of `initiation`.
        visited: Any states, which give the inputs their scale.
        taught: States, and what networks did in them, in the learners' terms.
    """

    initiation: Floats
    comparable: NDArray[np.bool_]
    visited: Floats
    taught: tuple[Floats, Floats]


def choose_targets(procedure: Procedure, survey: HandOverSurvey) -> list[str]:
    """The skills that fail after a hand-over, and those that such failures keep from running."""
    seen = survey.hand_overs()
    failing = {
        row.skill for row in seen if row.previous and row.successes < _GOOD_ENOUGH * row.runs
    }
    handed = {row.skill for row in seen if row.previous}
    untested = {
        name
        for name, skill in procedure.skills.items()
        if name not in handed and (name not in survey.runs or procedure.root.may_repeat(skill))
    }
    return [name for name in procedure.skills if failing and name in failing | untested]


def require_hope(skill: str, survey: HandOverSurvey, alone: HandOverSurvey | None) -> None:
    runs = [*survey.runs.get(skill, ()), *(alone.runs.get(skill, ()) if alone else ())]
    if (runs or alone) and not any(run.success for run in runs):
        fix = "check the skill" if alone else f"name one where it does with --alone {skill}=FILE"
        raise InputError(
            f"skill {skill!r} never succeeded in {len(runs)} runs, so there is no state to lead "
            f"it to; raise survey_episodes if it succeeds rarely in this procedure, or {fix}"
        )


def gather(
    skill: str,
    problem: Problem,
    specs: Mapping[str, SkillSpec],
    surveys: Sequence[HandOverSurvey],
    initiation_share: float,
    rng: np.random.Generator,
) -> Knowledge:
    """`surveys` begin with the procedure's own. `problem` is the transition's."""
    glimpses, transition = surveys[0].glimpses, problem.skill
    runs = [run for survey in surveys for run in survey.runs.get(skill, ())]
    nothing = Run().seen_by(transition)

    def seen(run: Run) -> Floats:
        # The skill's own task may lack some observations. Random ones stand in, and teach nothing.
        drawn = rng.integers(len(glimpses), size=len(run.observations))
        whole = [{**glimpses[i], **own} for i, own in zip(drawn, run.observations, strict=True)]
        return replace(run, observations=list(whole)).seen_by(transition)

    good = [seen(run) for run in runs if run.success]
    openings = [rows[: math.ceil(initiation_share * len(rows))] for rows in good]
    last = runs[-1] if runs else Run()
    anywhere = seen(replace(last, observations=glimpses)) if runs else nothing
    lessons = [
        run
        for name, run in _lessons(skill, runs, surveys[0])
        if run.actions and specs[name].action == transition.spec.action
    ]
    return Knowledge(
        np.concatenate([nothing, *openings]),
        # Only the columns that hold stand-ins differ between two draws.
        np.asarray((seen(last) == seen(last)).all(0)),
        np.concatenate([anywhere, *good]),
        (
            np.concatenate([nothing, *map(seen, lessons)]),
            np.array([problem.from_skill(each[None]) for run in lessons for each in run.actions]),
        ),
    )


def _lessons(skill: str, runs: Sequence[Run], survey: HandOverSurvey) -> Iterator[tuple[str, Run]]:
    """What a transition should do before it has learned better, and whose run that was.

    That is the skill's own behaviour where it works. Where a hand-over mostly fails, it is safer to
    go on as the skill before did: a walker then keeps running and has time to learn to slow down.
    """
    hand_overs = survey.hand_overs()
    bad = {
        row.previous for row in hand_overs if row.skill == skill and row.successes < row.runs / 2
    }
    for run in runs:
        if run.previous and run.previous[0] in bad:
            name, before = run.previous
            tail = slice(-_LESSON_TAIL, None)
            yield name, Run(before.observations[tail], before.actions[tail], run.context)
        elif run.success:
            yield skill, run
