import numpy as np
import pytest

from skill_nodes.evaluation import tally
from skill_nodes.learning.reinforcement import recorded
from skill_nodes.options import Outcome, interventions
from skill_nodes.recording.episodes import RecordedRun
from tests.viewing.cases import episode, run

SLIPPED = Outcome.failure("it slipped")


def hand_overs(*episodes):
    return [(*key, each.succeeded, each.runs) for key, each in tally.by_hand_over(episodes).items()]


def test_a_hand_over_spans_its_transition_and_the_worst_comes_first():
    assert hand_overs(
        episode(run("align"), run("to_grasp"), run("grasp")),
        episode(run("peek"), run("to_grasp"), run("grasp", SLIPPED)),
        episode(run("peek"), run("to_grasp", SLIPPED)),
    ) == [("peek", "grasp", "to_grasp", 0, 2), ("align", "grasp", "to_grasp", 1, 1)]


def test_a_skill_that_is_named_like_a_transition_is_a_skill():
    rows = hand_overs(episode(run("rest"), run("to_rest"), run("wave")))

    assert [row[:3] for row in rows] == [("rest", "to_rest", ""), ("to_rest", "wave", "")]


def test_a_retry_is_no_hand_over_but_a_repetition_is():
    rows = hand_overs(episode(run("catch", SLIPPED), run("catch"), run("catch")))

    assert rows == [("catch", "catch", "", 1, 1)]


def test_a_failure_that_was_passed_over_is_the_cause_unless_a_retry_mended_it():
    skipped = episode(run("pick", SLIPPED), run("skip"), run("pick"), success=False)
    mended = episode(run("pick", SLIPPED), run("pick"), success=False)

    assert tally.cause_of_failure(skipped).startswith("pick failed: it slipped")
    assert "the task is not achieved" in tally.cause_of_failure(mended)


@pytest.mark.parametrize("ending", ["CANCELED", "HALTED", "RESET", "LOST"])
def test_an_interrupted_episode_is_neither_a_success_nor_a_failure(ending):
    result = episode(run("place", getattr(interventions, ending)), success=True)

    assert (result.interrupted, result.success, result.failed) == (True, False, False)
    assert (tally.by_skill([result]), tally.by_cause([result])) == ({}, {})


@pytest.mark.parametrize(
    "reason", ["the deadline passed", "the reactor is shutting down", "it was canceled"]
)
def test_a_preemption_that_a_skill_may_have_caused_stays_a_failure(reason):
    result = episode(run("place", Outcome.interruption(reason)), success=False)

    assert (result.counts, result.failed) == (True, True)


def test_training_pays_no_score_to_a_run_that_was_interrupted_or_taken_over():
    class Problem:
        pays_procedure, horizon, stops, in_environment = True, 1, False, False
        encoder = None

        def from_skill(self, actions):
            return actions[0]

    def recording(result, number):
        steps, outcome = np.full((2, 1), float(number)), result.skills[number].outcome
        columns = steps, steps, steps, np.zeros(2), steps
        return RecordedRun(0, 0, outcome, True, result, *columns, bag=None)

    halted = episode(run("align"), run("grasp", interventions.HALTED))
    helped = episode(run("align", interventions.TAKEN_OVER), run("align", by_hand=True))
    runs = recording(halted, 0), recording(helped, 0), recording(helped, 1)

    (kept,) = recorded.read_trajectories(runs, Problem())

    assert (kept.actions.tolist(), kept.success) == ([[1], [1]], True)
