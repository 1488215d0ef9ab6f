"""Seeking: from the few random walks that touch an object to walks that nearly all do."""

import numpy as np

from skill_nodes.learning.reinforcement.hindsight import GoalJudge, GoalSlots, Hindsight
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory, as_rows
from skill_nodes.learning.reinforcement.seeker import Seeker

SLOTS = GoalSlots(achieved=slice(2, 3), desired=slice(3, 4))
JUDGE = GoalJudge(lambda a, b: (a == b)[:, 0], lambda a, _: np.zeros(len(a), bool))
HINDSIGHT = Hindsight(SLOTS, JUDGE, "future", 0.8)


def approaches(steer, rng, count=100):
    """A hand walks in a plane, and the achieved goal turns to 1 once it has touched the object."""
    angles = rng.uniform(0, 2 * np.pi, count)
    seen = [np.column_stack((np.cos(angles), np.sin(angles), np.zeros((count, 2))))]
    actions = []
    for _ in range(30):
        actions.append(steer(seen[-1], rng.uniform(-1, 1, (count, 2))))
        offsets = seen[-1][:, :2] - 0.2 * actions[-1]
        touched = np.maximum(seen[-1][:, 2], np.hypot(*offsets.T) < 0.3)
        seen.append(np.column_stack((offsets, touched, np.zeros(count))))
    episodes = zip(np.stack(seen, 1), np.stack(actions, 1), strict=True)
    rows = (as_rows(Trajectory(*each, np.zeros(30), False, False)) for each in episodes)
    return [found for found in map(HINDSIGHT.approach, rows) if len(found)]


def test_following_the_drift_of_lucky_walks_touches_the_object():
    rng = np.random.default_rng(0)
    found = approaches(lambda _, random_actions: random_actions, rng)
    assert len(found) < 30
    assert not np.concatenate(found)["next_observation"][:, 2].any()
    for _ in range(3):
        found = approaches(Seeker(SLOTS, np.concatenate(found)).steer, rng)
    assert len(found) > 90
