"""Each learner solves a small task, judged by its ONNX file in the ordinary runtime."""

import numpy as np
import pytest

from skill_nodes import Option
from skill_nodes.learning.train import train
from skill_nodes.policies.onnx_file import OnnxOption
from tests.learning.support import Parking, Slider, SloppyParker, bits, served_success, small, whole
from tests.support import without_export


class Flipper(Option):
    def act(self, observation):
        return np.argmax(observation["achieved_goal"] != observation["desired_goal"])


@pytest.mark.parametrize(
    "config",
    [
        small(algo="sac", steps=1200),
        small(algo="td3", steps=1200),
        small(algo="ppo", steps=3000, rollout_steps=300, batch_size=150),
    ],
    ids=lambda config: config.algo,
)
def test_a_dense_reward_is_learned(config, out):
    figures = train(whole(Slider), "act", out, config)

    assert figures["onnx_error"] < 1e-4
    assert served_success(whole(Slider)) == 0
    assert served_success(whole(Slider), out) >= 0.9
    assert OnnxOption(out).info.provenance["algo"] == config.algo


def test_dqn_flips_ten_bits_with_hindsight_and_not_without(out):
    settings = {
        "algo": "dqn",
        "steps": 2000,
        "hidden": (64,),
        "evaluate_every": 1000,
        "relative_goals": True,
    }

    with without_export():
        plain = train(bits(10), "act", out, small(**settings))
    train(bits(10), "act", out, small(**settings, hindsight="future"))

    assert plain["best_success"] <= 0.2
    assert served_success(bits(10), out) >= 0.9


def test_ddpg_flips_bits_by_continuous_actions(out, no_export):
    config = small(algo="ddpg", hindsight="future", steps=4000, target_success=0.9, hidden=(64, 64))

    figures = train(bits(4, continuous=True), "act", out, config)

    assert figures["best_success"] >= 0.9
    assert figures["steps"] < 4000


def test_a_skill_learns_when_to_stop_from_the_procedures_score_alone(out):
    train(whole(Parking), "act", out, small(algo="td3", stop=True, steps=1500))

    assert served_success(whole(Parking), out) >= 0.9


def test_offline_learning_beats_its_teacher_and_practice_starts_from_there(record, out, tmp_path):
    bag = record(whole(Parking, SloppyParker()), 200)

    train(whole(Parking), "act", out, small(algo="iql", stop=True, updates=600), bags=[bag])
    config = small(algo="sac", stop=True, updates=300, steps=0, warmup=300, noise=0.1)
    with without_export():
        taught = train(whole(Parking), "act", tmp_path / "next.onnx", config, start_from=out)

    assert served_success(whole(Parking, SloppyParker())) <= 0.6
    assert served_success(whole(Parking), out) >= 0.9
    assert taught["best_success"] >= 0.8


@pytest.mark.parametrize(
    ("algo", "own"), [("dqn", {"hindsight": "future"}), ("ppo", {"rollout_steps": 100})]
)
def test_online_learners_start_from_bags(algo, own, record, out, no_export):
    teacher = bits(8)
    teacher.skill("act").option = Flipper()
    config = small(algo=algo, updates=300, steps=100, **own)

    figures = train(bits(8), "act", out, config, bags=[record(teacher, 100)])

    first, last = figures["history"][0], figures["history"][-1]
    assert (first["steps"], first["updates"]) == (0, 300)
    assert first["success"] >= 0.8
    assert last["steps"] >= 100
