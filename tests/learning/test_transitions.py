"""The `transitions` command, and the procedures that it writes."""

from contextlib import closing

import numpy as np
import pytest
import torch

from skill_nodes import load_procedure
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.layout import with_placeholders
from skill_nodes.learning.transitions.practice import Practice
from skill_nodes.learning.transitions.trainer import TransitionTrainer
from skill_nodes.learning.transitions.trial import Ending, Trial
from tests.learning import latch
from tests.support import cli, cli_json, refusal

SMALL = {
    "hidden": (32, 32),
    "environments": 16,
    "rollout_steps": 256,
    "batch_size": 128,
    "learning_rate": 3e-3,
    "max_steps": 30,
    "evaluate_every": 3000,
    "evaluation_episodes": 30,
    "target_success": 1,
}
SETTINGS = [f"--set={name}={value}" for name, value in SMALL.items()]


def run(procedure, *words, runtime="local", episodes=50):
    return cli_json("run", procedure, "--runtime", runtime, "--episodes", episodes, *words)


def untrained(method, folder):
    config = TransitionConfig(method=method, environments=1)
    procedure = load_procedure(latch.write(folder))
    with closing(TransitionTrainer(procedure, None, ["latch"], config)) as trainer:
        return trainer.methods["latch"]


@pytest.fixture(scope="module")
def bridged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridged")
    out = folder / "out" / "bridged.yaml"
    words = "transitions", latch.write(folder), "--out", out, "--steps", 30_000, *SETTINGS
    return out, cli_json(*words), words


def test_one_command_finds_the_failing_hand_over_and_mends_it(bridged):
    out, figures, _ = bridged
    start, hand_over = figures["hand_overs"]
    assert start["successes"] == start["runs"]
    assert (hand_over["previous"], hand_over["skill"]) == ("arrive", "latch")
    assert hand_over["successes"] < hand_over["runs"] / 2
    assert list(figures["models"]) == ["latch"]
    assert run(out)["success_rate"] >= 0.9
    assert run(out, "--no-transitions")["success_rate"] < 0.5


def test_a_transition_is_a_node_like_any_other(bridged):
    local, ros = (run(bridged[0], runtime=name, episodes=3) for name in ("local", "ros"))
    assert ros["episodes"] == local["episodes"]
    assert [run["name"] for run in ros["episodes"][0]["skills"]] == ["arrive", "to_latch", "latch"]


def test_the_predictor_serves_as_a_start_condition(bridged, tmp_path):
    gate = f"    start_when: {{predicted: {bridged[1]['models']['latch']}}}\nprocedure:"
    path = latch.write(tmp_path)
    plain = [episode["success"] for episode in run(path)["episodes"]]
    path.write_text(path.read_text().replace("procedure:", gate))
    refused = ["start condition" in episode["text"] for episode in run(path)["episodes"]]
    assert sum(map(bool.__ne__, plain, refused)) >= 45


def test_a_run_resumes_only_with_its_own_settings(bridged, no_export):
    out, figures, words = bridged
    edited = out.read_text() + "# Tried on Monday.\n"
    out.write_text(edited)

    assert cli_json(*words[:4], "--resume")["history"] == figures["history"]
    assert edited in [kept.read_text() for kept in out.parent.glob("earlier/*/bridged.yaml")]
    assert "another --alone" in refusal(*words, "--resume", "--alone", f"latch={words[1]}")
    assert "method=gated" in refusal(*words, "--resume", "--method", "task")
    assert "undo the change" in refusal(*words, "--resume", "--skills", "arrive")


def test_a_procedure_that_the_new_one_would_extend_is_not_replaced(bridged):
    out = bridged[0]
    (outer := out.with_name("outer.yaml")).write_text(f"version: 1\nextends: ./{out.name}\n")

    assert "one that it extends" in refusal("transitions", outer, "--out", out)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("proximity", [0.25, 0.25, 0.75]), ("sparse", [0, 0, 0.75]), ("task", [0, 0, 1])],
)
def test_the_papers_rewards_for_two_steps_and_a_stop(method, expected, tmp_path):
    learner = untrained(method, tmp_path)
    learner.predict = lambda states: torch.tensor(states[:, 0])
    states, actions = np.float32([[0.25], [0.5], [0.75]]), np.float32([[0, -1], [0, -1]])
    trial = Trial(list(states), list(actions), ending=Ending.CHOSEN, success=True)
    (paid,) = learner.with_rewards([trial])
    assert paid.rewards.tolist() == expected
    assert paid.actions[:, -1].tolist() == [-1, -1, 1]


@pytest.mark.parametrize(("best_before_breaking", "rises"), [(0.01, True), (0.8, False)])
def test_the_threshold_falls_only_for_failures_that_a_stop_could_have_saved(
    best_before_breaking, rises, tmp_path
):
    learner = untrained("gated", tmp_path)
    learner.predict = lambda states: torch.tensor(states[:, 0]).logit()
    chances = {Ending.CHOSEN: [0.5, 0.9], Ending.BROKEN: [best_before_breaking, 0.001]}
    for ending in (Ending.CHOSEN, *[Ending.BROKEN] * 5):
        states = list(np.float32(chances[ending])[:, None])
        learner.submit(Trial(states, [np.float32([0])], ending=ending))
    before = learner.threshold.item()
    learner.fit()
    assert (learner.threshold.item() > before) == rises


def test_practice_goes_to_the_few_hand_overs_that_need_a_transition(tmp_path):
    config = TransitionConfig(environments=1)
    learner, trials = untrained("gated", tmp_path), []
    # It passes nine hand-overs in ten at once, and gets nowhere with the rest.
    learner.explore = lambda seen, _: (np.full_like(seen, -1 / 3), seen[:, 0] < 0.8)
    learner.judged = trials.append
    bridged = with_placeholders(load_procedure(latch.write(tmp_path)), ["latch"], 2)
    practice = Practice(bridged, None, {"latch": learner}, config, np.random.default_rng(0))
    with closing(practice.fleet):
        for _ in range(5000):
            practice.tick()
    assert np.mean([bool(trial.actions) for trial in trials]) > 0.25


def test_the_papers_method_learns(tmp_path):
    config = TransitionConfig(method="proximity", steps=20_000, **SMALL)
    procedure = load_procedure(latch.write(tmp_path))
    with closing(TransitionTrainer(procedure, None, ["latch"], config)) as trainer:
        trainer.methods["latch"].ppo.policy.observe(torch.linspace(-1, 1, 100)[:, None])
        before = trainer.evaluate()["success"]
        while not trainer.finished:
            trainer.advance()
        assert before < 0.5 < 0.7 < trainer.evaluate()["success"]


def test_a_retry_does_not_redeem_the_trial_before_it(tmp_path):
    path = latch.write(tmp_path, "Near")
    flow = "{sequence: [arrive, {retry: {attempts: 3, do: {sequence: [latch, drop]}}}]}"
    drop = "  drop: {option: constant, max_steps: 1}\n"
    path.write_text(path.read_text().partition("procedure:")[0] + f"{drop}procedure: {flow}\n")
    config = TransitionConfig(steps=3000, trial_share=1, **SMALL)
    with closing(TransitionTrainer(load_procedure(path), None, ["latch"], config)) as trainer:
        while not trainer.finished:
            trainer.advance()
        assert trainer.recent and not any(trainer.recent)


def test_extends_keeps_the_other_transitions_and_the_guard_of_a_replaced_one(tmp_path):
    base, more = latch.write(tmp_path), tmp_path / "more.yaml"
    declared = "{arrive: {option: constant}, latch: {option: constant, fail_when: {steps: 3}}}"
    base.write_text(f"{base.read_text()}transitions: {declared}\n")
    more.write_text(
        f"version: 1\nextends: {base.name}\ntransitions: {{latch: {{option: constant}}}}"
    )
    transitions = load_procedure(more).transitions
    assert list(transitions) == ["arrive", "latch"]
    assert transitions["latch"].subtask.fail_when.count == 3


def test_nothing_is_written_where_no_hand_over_fails(tmp_path):
    finished = cli("transitions", latch.write(tmp_path, "Near"), "--out", tmp_path / "new.yaml")
    assert "no hand-over fails" in finished.out
    assert not list(tmp_path.glob("new*"))


def test_a_first_skill_that_fails_is_named(tmp_path):
    path = latch.write(tmp_path, "Far")
    path.write_text(path.read_text().replace("[arrive, latch]", "[latch, arrive]"))

    finished = cli("transitions", path, "--out", tmp_path / "new.yaml")

    assert "no episode reached a hand-over, so nothing was written; mend latch" in finished.out


def test_hopeless_requests_are_refused_before_training(tmp_path):
    far, foreign = latch.write(tmp_path, "Far"), latch.write(tmp_path, "Foreign")
    words = "transitions", far, "--out", tmp_path / "new.yaml", *SETTINGS
    assert "never succeeded in 64 runs" in refusal(*words)
    assert "check the skill" in refusal(*words, "--alone", f"latch={far}")
    assert "another spec" in refusal(*words, "--alone", f"latch={foreign}")
    assert "unknown skill 'lunch'" in refusal(*words, "--skills", "lunch")
    assert "the procedure itself" in refusal("transitions", far, "--out", far)
    foreign.with_suffix(".training").mkdir()
    assert "no earlier training" in refusal("transitions", far, "--out", foreign)
    assert not list(tmp_path.glob("new*"))


def test_extends_adds_only_transitions_and_cannot_loop(tmp_path):
    path = tmp_path / "more.yaml"
    for text, problem in [
        ("extends: more.yaml", "circle"),
        ("extends: pick_place\ntask: push", "line 3: `extends` only adds"),
        ("extends: pick_place\ntransitions: {grip: {option: constant}}", "line 3: unknown skill"),
    ]:
        path.write_text(f"version: 1\n{text}\n")
        assert problem in refusal("run", path, "--runtime", "local")
