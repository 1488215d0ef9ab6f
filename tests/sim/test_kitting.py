import pytest

import skill_nodes
from skill_nodes.evaluation.tally import is_setback
from skill_nodes.options import ForEach
from skill_nodes.procedures.loading import load_procedure
from tests.support import REPOSITORY

KITTING = REPOSITORY / "examples/kitting/procedure.yaml"
MODEL = REPOSITORY / "models/kitting_align.onnx"


def kit(procedure, parts, seed=0, **settings):
    order = {"parts": parts}
    run = skill_nodes.run(procedure, runtime="local", seed=seed, arguments=order, **settings)
    return run.episodes[0]


def test_one_model_kits_three_parts_and_a_grasp_that_slips_is_tried_again():
    episode = kit(KITTING, ["blue", "red", "green"], seed=75, use={"align": MODEL})

    assert episode.success
    assert episode.metrics == {"blue_slot": 1, "red_slot": 2, "green_slot": 3}
    assert {run.outcome.text for run in episode.skills if is_setback(run)} == {
        "the block did not come up"
    }


def test_a_good_kit_that_was_not_ordered_is_a_failure():
    procedure = load_procedure(KITTING)
    procedure.root = ForEach("part", procedure.root.children[0], ["red"])

    right, wrong = (kit(procedure, parts) for parts in (["red"], ["green"]))

    assert (right.success, wrong.success, wrong.outcome.succeeded) == (True, False, True)


def test_an_order_that_does_not_fit_the_tray_is_refused():
    with pytest.raises(skill_nodes.InputError, match="'place': unknown part_index 3"):
        kit(KITTING, ["red", "green", "blue", "red"])
