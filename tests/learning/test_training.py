"""Checkpoints, logs, settings, and what training refuses."""

import shutil
from dataclasses import fields, replace
from functools import partial
from importlib.util import find_spec

import pytest
import torch

from skill_nodes import FaultError, InputError
from skill_nodes.learning.methods import CONFIGS, make_config
from skill_nodes.learning.reinforcement.config import IqlConfig, SacConfig
from skill_nodes.learning.train import train
from skill_nodes.options import Fix, SuccessReward
from skill_nodes.skills.motion import Constant
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld
from tests.learning.support import Parking, Slider, bits, small, whole
from tests.support import REPOSITORY, refusal

pytestmark = pytest.mark.usefixtures("no_export")
brief = partial(small, steps=96, warmup=24, evaluate_every=48, evaluation_episodes=4)
BRIEF = brief()


def checkpoint(model):
    return model.with_suffix(".training") / "checkpoint.pt"


def state(model):
    return torch.load(checkpoint(model), weights_only=True)["state"]


def weights(model):
    return torch.cat(
        [value.flatten() for value in state(model)["learner"].values() if torch.is_tensor(value)]
    )


@pytest.mark.parametrize(
    "config", [BRIEF, brief("td3"), brief("ppo", rollout_steps=48)], ids=lambda config: config.algo
)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(config, out, tmp_path):
    unbroken = tmp_path / "unbroken.onnx"

    train(whole(Slider), "act", unbroken, config)
    train(whole(Slider), "act", out, replace(config, steps=48))
    halfway = weights(out)
    train(whole(Slider), "act", out, config, resume=True)

    assert torch.equal(weights(out), weights(unbroken))
    assert not torch.equal(weights(out), halfway)


def test_the_best_policy_is_kept_and_the_curves_are_written(out):
    good = train(whole(Slider), "act", out, replace(BRIEF, steps=240))
    kept = state(out)["best_policy"]

    ruined = train(
        whole(Slider), "act", out, replace(BRIEF, steps=288, learning_rate=10), resume=True
    )

    assert ruined["history"][-1]["return"] < ruined["best_return"] == good["best_return"]
    assert all(map(torch.equal, kept.values(), state(out)["best_policy"].values()))
    events = min(checkpoint(out).parent.glob("events.out.tfevents.*"))
    assert b"success" in events.read_bytes() and b"loss/critic" in events.read_bytes()


@pytest.mark.skipif(not find_spec("wandb"), reason="needs the extra wandb")
def test_weights_and_biases_gets_the_curves(out, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")

    train(whole(Slider), "act", out, replace(BRIEF, wandb="tests"))

    import wandb

    wandb.teardown()
    (log,) = checkpoint(out).parent.glob("wandb/offline-run-*/*.wandb")
    assert b"loss/critic" in log.read_bytes()


def test_bfloat16_trains_and_keeps_float32_weights(out):
    figures = train(whole(Slider), "act", out, replace(BRIEF, bfloat16=True, hidden=(8,)))

    assert figures["updates"] > 0
    assert state(out)["best_policy"]["network.weight0"].dtype == torch.float32


def test_a_diverging_loss_leaves_the_last_good_checkpoint(out):
    train(whole(Slider), "act", out, BRIEF)
    good = checkpoint(out).read_bytes()

    with pytest.raises(FaultError, match=r"diverged.*learning_rate.*checkpoint\.pt"):
        train(whole(Slider), "act", out, replace(BRIEF, steps=500, learning_rate=1e30), resume=True)

    assert checkpoint(out).read_bytes() == good


def test_an_interrupted_run_is_not_overwritten_and_goes_on(out):
    class Interrupted(Slider):
        resets = 0

        def reset(self, **settings):
            Interrupted.resets += 1
            if Interrupted.resets == 15:
                raise KeyboardInterrupt
            return super().reset(**settings)

    with pytest.raises(KeyboardInterrupt):
        train(whole(Interrupted), "act", out, BRIEF)
    with pytest.raises(InputError, match="unfinished run; add --resume"):
        train(whole(Interrupted), "act", out, BRIEF)

    figures = train(whole(Interrupted), "act", out, BRIEF, resume=True)
    assert [row["steps"] for row in figures["history"]] == [48, 96]


def test_a_checkpoint_that_does_not_fit_is_refused_and_left_alone(out):
    def resume(procedure, config, complaint):
        before = checkpoint(out).read_bytes()
        with pytest.raises(InputError, match=complaint):
            train(procedure, "act", out, config, resume=True)
        assert checkpoint(out).read_bytes() == before

    train(whole(Slider), "act", out, BRIEF)
    resume(whole(Slider), replace(BRIEF, discount=0.5), "another config: it has discount=0.9")
    resume(whole(Parking), BRIEF, "another spec")
    changed = whole(Slider)
    changed.root.subtask.action = Fix(changed.root.subtask.action, {})
    resume(changed, BRIEF, "another meaning.*was `actuators")
    torch.save({"format_version": 99}, checkpoint(out))
    resume(whole(Slider), BRIEF, "upgrade skill-nodes")
    torch.save({"format_version": 1, "state": shutil.copy}, checkpoint(out))
    resume(whole(Slider), BRIEF, "damaged or not a checkpoint")


class Broken(Slider):
    def step(self, action):
        observation, *rest = super().step(action)
        return observation * float("nan"), *rest


def test_nan_from_the_environment_names_the_episode(out):
    with pytest.raises(FaultError, match=r"seed \d+: .* gave NaN"):
        train(whole(Broken), "act", out, BRIEF)


@pytest.mark.parametrize(
    ("recorded", "trained", "complaint"),
    [
        (Parking, Parking, "never succeeded"),
        (Slider, Parking, "another spec"),
        (Broken, Broken, "NaN"),
    ],
)
def test_unfit_bags_are_refused(recorded, trained, complaint, record, out, monkeypatch):
    # As 0.1.0 recorded, which let NaN through.
    monkeypatch.setattr(GymnasiumWorld, "_require_sound", lambda *_: None)
    bag = record(whole(recorded, Constant([0], steps=2)), 3)

    with pytest.raises(InputError, match=complaint):
        train(whole(trained), "act", out, small(algo="iql", stop=True), bags=[bag])

    assert not checkpoint(out).parent.exists()


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [({"observe": []}, "gives the real goal away"), ({"reward": [SuccessReward()]}, "recompute")],
)
def test_hindsight_refuses_what_it_could_not_relabel(parts, complaint, out):
    with pytest.raises(InputError, match=complaint):
        train(whole(bits(4).environment, **parts), "act", out, small(algo="dqn", hindsight="final"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--algo sac --hindsight future", "has no goal"),
        ("--algo ppo --hindsight future", "--hindsight does not apply to ppo, only to iql, sac"),
        ("--algo sac --set Epochs=2", "setting epochs does not apply to sac, only to ppo;"),
        ("--algo dqn --set seek=true", "The settings of dqn are seed, updates, horizon"),
        ("--algo iql --steps 10", "--steps does not apply to iql"),
        ("--start-from nothing.onnx", "--start-from does not apply to bc"),
        ("--workers 2", "--workers does not apply to bc"),
        ("--set discount=0.9", "discount does not apply to bc"),
        ("--algo dqn", "needs one discrete action"),
        ("--algo iql", "needs --bags"),
        ("--algo sac --set reward=skill", "paid for claiming success"),
        ("--algo sac --resume", "there is no checkpoint"),
        ("--algo sac --device abacus", "cannot use the device"),
        ("--algo sac --set discont=0.9", "did you mean 'discount'"),
        ("--algo sac --set discount=1", "discount cannot be"),
        ("--algo sac --set noise=inf", "finite"),
        ("--algo sac --set hidden=64,0", "hidden cannot be"),
        ("--algo sac --set noise", "NAME=VALUE"),
        ("--steps 10", "--steps does not apply to bc"),
        ("--algo ppo --set Algo=sac", "--algo is ppo, but --set makes it sac"),
        ("--algo sac --updates 500", "sac uses updates only with --bags or --start-from"),
        ("--algo sac --set noise=0.5", "sac uses noise only with --start-from"),
        ("--algo ppo --set warmup=5", "ppo uses warmup only with --start-from"),
        ("--algo td3 --set hindsight_share=0.5", "only with --hindsight"),
        ("--algo ppo --set target_success=0.9 --set evaluation_episodes=0", "above 0"),
    ],
)
def test_the_command_says_what_is_wrong(words, complaint, out):
    assert complaint in refusal("train", "pick_place", "align", "--out", out, *words.split())
    assert not list(out.parent.iterdir())


def test_settings_are_read_as_people_type_them():
    typed = {"Learning-Rate": "3E-4", "steps": "1e5", "hidden": "[64, 64]", "stop": "False"}

    assert make_config({**typed, "hindsight": " Future", "algo": "SAC"}, {}) == SacConfig(
        learning_rate=3e-4, steps=100_000, hidden=(64, 64), stop=False, hindsight="future"
    )


def test_a_method_that_never_practises_grants_no_steps_and_auto_is_the_default():
    assert make_config({"algo": "iql", "steps": "0", "reward": "auto"}, {}) == IqlConfig()


def test_null_is_no_target_and_auto_leaves_a_clones_horizon_to_its_data():
    assert make_config({"algo": "sac", "target_success": "null"}, {}).target_success is None
    assert make_config({"algo": "sac", "stop": "null"}, {}) == SacConfig()
    assert make_config({"horizon": "auto"}, {}).horizon is None


def test_resuming_a_run_that_has_reached_its_target_says_how_to_go_on(out, caplog):
    config = brief(steps=10_000, evaluate_every=8, target_success=0.0)
    first = train(whole(Parking), "act", out, config)

    assert train(whole(Parking), "act", out, config, resume=True)["steps"] == first["steps"]
    assert "target_success=null" in caplog.text


def test_a_derived_setting_is_stored_and_reported_as_its_value(out):
    config = train(whole(Parking), "act", out, brief(stop=True, steps=0))["config"]

    assert (config["reward"], config["highlight_share"]) == ("procedure", 0.25)
    assert torch.load(checkpoint(out), weights_only=True)["config"] == config


def test_the_manual_explains_every_setting():
    manual = (REPOSITORY / "docs/guides/training.md").read_text()

    names = {field.name for kind in CONFIGS.values() for field in fields(kind)}
    assert [name for name in names if f"`{name}`" not in manual] == []
