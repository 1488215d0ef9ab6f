"""From surveys to the skills that need a transition, and to what is known of each beforehand."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.transitions.survey import Survey, joined
from skill_nodes.options import Observation
from skill_nodes.procedures.procedure import Procedure

_GOOD_ENOUGH = 0.99


class Knowledge(NamedTuple):
    """States as the transition sees them, one per row.

    Attributes:
        initiation: From the opening of the skill's successful runs.
        comparable: The columns that were truly observed in all of `initiation`.
        visited: Any states, which give the inputs their scale.
        taught: States, and the skill's own actions in them in the learners' terms.
    """

    initiation: Floats
    comparable: NDArray[np.bool_]
    visited: Floats
    taught: tuple[Floats, Floats]


def choose_targets(procedure: Procedure, survey: Survey) -> list[str]:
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


def require_hope(skill: str, survey: Survey, alone: Survey | None) -> None:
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
    surveys: Sequence[Survey],
    initiation_share: float,
    rng: np.random.Generator,
) -> Knowledge:
    """`surveys` begin with the procedure's own. `problem` is the transition's."""
    sizes, glimpses = problem.spec.observations, surveys[0].glimpses
    runs = [run for survey in surveys for run in survey.runs.get(skill, ())]

    def rows(views: Sequence[Observation]) -> Floats:
        if not views:
            return np.empty((0, problem.spec.observation_size), np.float32)
        # The skill's own task may lack some observations. Random ones stand in, and teach nothing.
        drawn = rng.integers(len(glimpses), size=len(views))
        return joined([glimpses[i] | view for i, view in zip(drawn, views, strict=True)], [*sizes])

    openings = [view for run in runs if run.success for view in run.opening(initiation_share)]
    observed = [all(name in view for view in openings) for name in sizes]
    visited = [view for run in runs for view in run.views]
    taught = [run for run in runs if run.actions]
    actions = [problem.from_skill(action[None]) for run in taught for action in run.actions]
    return Knowledge(
        rows(openings),
        np.repeat(observed, list(sizes.values())),
        rows(visited + glimpses if _within(sizes, glimpses[0]) else visited),
        (rows([view for run in taught for view in run.views]), np.array(actions)),
    )


def _within(sizes: Mapping[str, int], observation: Observation) -> bool:
    return all(len(observation.get(name, ())) == size for name, size in sizes.items())
