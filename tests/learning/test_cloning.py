import numpy as np
import onnx
import onnxruntime
import pytest

from skill_nodes.learning.cloning.examples import make_examples
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.writer import BagWriter
from tests.support import cli_json, refusal


def success_rate(model):
    words = "run", "pick_place", "--runtime", "local", "--seed", 500, "--episodes", 20
    return cli_json(*words, "--use", f"align={model}")["success_rate"]


def test_the_clone_places_the_block_and_an_untrained_one_does_not(align_bag, align_model, tmp_path):
    untrained = tmp_path / "untrained.onnx"
    words = "train", "pick_place", "align", "--bags", align_bag, "--out", untrained
    figures = cli_json(*words, "--updates", 0, "--set=evaluation_episodes=10")

    assert (figures["training_episodes"], figures["validation_episodes"]) == (54, 6)
    assert figures["onnx_error"] < 1e-5
    assert figures["evaluation"]["episodes"] == 10
    assert figures["evaluation"]["success_rate"] < 0.3
    assert success_rate(align_model) >= 0.9


def test_the_file_alone_maps_raw_observations_to_actions_and_a_stop(align_bag, align_model):
    onnx.checker.check_model(align_model)
    run = next(Bag(align_bag).runs("align"))
    observations = np.concatenate((run.observations, run.next_observations[-1:]), dtype="f")

    session = onnxruntime.InferenceSession(align_model)
    actions, stops = session.run(None, {"observation": observations})

    assert np.abs(actions[:-1, 0] - run.actions).mean() < 0.02
    assert stops[0, 0] < 0.01 < 0.5 < stops[-1, 0]
    assert OnnxOption(align_model).info.provenance["algo"] == "bc"
    assert b"site-packages" not in align_model.read_bytes()


def test_chunk_targets_end_where_the_run_does(align_bag):
    bag = Bag(align_bag)
    run = next(bag.runs("align"))

    examples = make_examples(run, bag.specs["align"], horizon=4)

    assert examples.actions[0].numpy() == pytest.approx(run.actions[:4])
    assert examples.acted[-3].tolist() == [1, 1, 0, 0]
    assert examples.stops[-3].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:30_000] + bytes([content[30_000] ^ 1]) + content[30_001:],
        lambda content: b"",
        lambda content: b"not a model",
    ],
    ids=["truncated", "one bit", "empty", "text"],
)
def test_a_damaged_model_is_refused(align_model, tmp_path, damage):
    path = tmp_path / "damaged.onnx"
    path.write_bytes(damage(align_model.read_bytes()))

    assert "is damaged" in refusal("run", "pick_place", "--use", f"align={path}")


@pytest.mark.parametrize(("skill", "robot"), [("align", "jaco"), ("grasp", "sawyer")])
def test_a_model_for_another_spec_is_refused(align_model, skill, robot):
    message = refusal("run", "pick_place", "--robot", robot, "--use", f"{skill}={align_model}")

    assert "made for another spec" in message


def test_a_model_from_a_later_release_says_so(align_model, tmp_path):
    path = tmp_path / "later.onnx"
    path.write_bytes(align_model.read_bytes().replace(b'"format_version":2', b'"format_version":9'))

    assert "upgrade skill-nodes" in refusal("run", "pick_place", "--use", f"align={path}")


def test_unfit_bags_are_refused_and_no_model_is_written(align_bag, tmp_path):
    BagWriter(tmp_path / "empty").close()
    (tmp_path / "nothing").mkdir()
    words = "train", "pick_place", "align", "--out", tmp_path / "align.onnx", "--bags"

    assert "is empty" in refusal(*words, tmp_path / "empty")
    assert "holds no bag" in refusal(*words, tmp_path / "nothing")
    assert "made for another spec" in refusal(*words, align_bag, "--robot", "jaco")
    assert not (tmp_path / "align.onnx").exists()
