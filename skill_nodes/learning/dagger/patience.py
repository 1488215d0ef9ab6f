"""Refuses a teacher that goes by its own plan or clock, and not by what it sees.

Beside a student a teacher's actions are dropped. One that takes them for done, because it counts
steps, follows a timed path or integrates, labels states that the student has not reached.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skill_nodes.environments.skill_env import SkillEnv
from skill_nodes.environments.teacher_feed import ACTION, ACTS
from skill_nodes.errors import InputError
from skill_nodes.learning.reinforcement.rollouts import EVALUATION_SEEDS
from skill_nodes.options import Observation, Skill
from skill_nodes.options.context import Episode
from skill_nodes.options.learned import Learned
from skill_nodes.options.spec import Array
from skill_nodes.options.teacher import Teaching

_MOST_TICKS = 2000
_SAME = 0.1
"""Answers that differ by less than this share of the run's largest are the same."""
_MOST_CHANGED = 0.1
"""The share of its answers that may change, as they do during a short pause to settle."""


def require_patience(env: SkillEnv) -> None:
    """The teacher must say the same along its own path if a student takes it at half the speed."""
    assert env.feed
    teaching = env.feed.teaching
    if isinstance(teaching.option, Learned):  # A model has no memory.
        return
    fed, _ = env.reset(seed=EVALUATION_SEEDS)
    views, over = [teaching.view], False
    while fed[ACTS].item() and not over and len(views) < _MOST_TICKS:
        fed, _, terminated, truncated, _ = env.step([*fed[ACTION], 0])
        views.append(teaching.view)
        over = terminated or truncated
    env.feed.close()
    with env.skill.blamed():
        brisk, slow = (_answers(teaching, env.skill, views, looks) for looks in (1, 2))
    changed = (np.abs(slow - brisk) > _SAME * np.abs(brisk).max(0)).any(1).mean()
    if changed > _MOST_CHANGED:
        raise InputError(
            f"{type(teaching.option).__name__} cannot teach skill {env.skill}: it goes by time or "
            f"by its own earlier actions, so beside a student at half its speed {changed:.0%} of "
            "its labels change; give the skill a `teacher` that goes by what it observes, or "
            "record it and clone that with --algo bc"
        )


def _answers(teaching: Teaching, skill: Skill, views: Sequence[Observation], looks: int) -> Array:
    """For each view its first action and termination, if that view lasts for `looks` ticks."""
    episode = Episode(skill.context.episode.seed, tick=skill.context.started)
    teaching.start_view(replace(skill.context.private_copy(), episode=episode))
    answers = np.zeros((len(views), len(skill.spec.action.names) + 1))
    answers[:, -1], teaching.view = 1, views[0]
    if not teaching.can_start(views[0]):
        return answers
    teaching.start(views[0], teaching.context)
    for tick in range(looks * len(views)):
        index, look = divmod(tick, looks)
        view = teaching.view = views[index]
        # A teacher that acts at random must draw the same for each view.
        teaching.context.rng.bit_generator.state = np.random.PCG64(index).state
        if (stops := teaching.termination(view)) == 1:
            break
        action = skill.bounded(teaching.act(view))
        if not look:
            answers[index] = *action, stops
        episode.tick += 1
    teaching.stop()
    return answers
