import json

import numpy as np
import pytest

from skill_nodes.evaluation import intervals
from skill_nodes.evaluation.comparison import compare
from skill_nodes.options import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.loading import find_procedure
from tests.support import REPOSITORY, cli, refusal

PUSH = REPOSITORY / "models" / "push.onnx"


def results(scores):
    return [
        EpisodeResult(seed, seed, Outcome.success(), score > 0, score, 1, (), ())
        for seed, score in enumerate(scores)
    ]


def test_a_shares_interval_is_wilsons():
    # As scipy.stats.binomtest(...).proportion_ci(method="wilson") gives them.
    for count, total, *ends in [(0, 10, 0, 0.2775), (81, 263, 0.2553, 0.3662), (30, 30, 0.8865, 1)]:
        assert intervals.of_share(count, total)[1:] == pytest.approx(ends, abs=1e-4)


@pytest.mark.parametrize(("gain", "loss"), [(0.0, 0.05), (0.1, 0.1), (0.3, 0.05)])
def test_the_paired_interval_holds_the_true_change_95_times_in_100(gain, loss):
    draws = np.random.default_rng(0).multinomial(100, [gain, loss, 1 - gain - loss], 1000)
    estimates = [
        intervals.of_paired_shares(gained, lost, 100) for gained, lost, _ in draws.tolist()
    ]

    assert 0.93 < np.mean([low <= gain - loss <= high for _, low, high in estimates]) < 0.98


@pytest.mark.parametrize(
    ("both", "gained", "lost", "verdict"),
    [
        (200, 0, 0, "no worse"),
        (20, 0, 0, "undecided"),
        (196, 2, 2, "no worse"),
        (180, 8, 12, "undecided"),
        (180, 20, 0, "better"),
        (180, 0, 20, "worse"),
        (1990, 0, 10, "worse"),
    ],
)
def test_only_a_model_that_is_shown_to_be_no_worse_is_promoted(both, gained, lost, verdict):
    old, new = [0] * gained + [1] * (lost + both), [1] * gained + [0] * lost + [1] * both
    comparison = compare(results(old), results(new), "success", margin=0.05)

    assert (comparison.verdict, comparison.promote) == (verdict, verdict in ("better", "no worse"))
    assert comparison.gained + comparison.lost == list(range(gained + lost))


def test_scores_are_compared_seed_by_seed():
    old = np.random.default_rng(0).normal(-100, 50, 30)
    comparison = compare(results(old), results(old + np.linspace(0.5, 1.5, 30)), "score", 0.05)

    assert comparison.verdict == "better"  # Though the two means' own intervals overlap.
    assert comparison.candidate.low < comparison.baseline.high
    assert comparison.gained[0] == 29
    assert comparison.tolerated == pytest.approx(-0.05 * old.mean())


def test_equal_scores_on_few_seeds_do_not_rule_out_a_rare_loss():
    verdicts = [compare(*[results([5.0] * n)] * 2, "score", 0.05).verdict for n in (72, 73)]

    assert verdicts == ["undecided", "no worse"]


def test_the_interval_of_a_few_scores_is_as_wide_as_students():
    scores = np.random.default_rng(0).normal(size=10)
    _, low, high = intervals.of_mean(scores)

    assert (high - low) / 2 == pytest.approx(2.262 * scores.std(ddof=1) / 10**0.5, rel=0.04)


def test_the_exit_status_promotes_an_equal_model_and_not_a_worse_one(tmp_path):
    same = cli("compare", "push", "push", PUSH, "--episodes", 10, "--margin", 0.3, "--json")
    data = json.loads(same.out)
    assert (same.status, data["verdict"], data["worse_seeds"]) == (0, "no worse", [])

    # Here a skill must stop within three steps, and only its own option does.
    text = find_procedure("push").read_text().partition("  # The judge")[0]
    text = text.replace("{onnx: push.onnx}", "{constant: {steps: 2}}")
    text = text.replace("    succeed_when:", "    fail_when: {steps: 3}\n    succeed_when:")
    (tmp_path / "idle.yaml").write_text(f"{text}procedure: {{sequence: [close, lower, push]}}")
    worse = cli("compare", tmp_path / "idle.yaml", "push", PUSH, "--episodes", 10, "--seed", 7)
    assert (worse.status, worse.out.splitlines()[-1].split(":")[0]) == (3, "worse"), worse
    assert f"--use push={PUSH} --seed 7 --view" in worse.out


def test_mistakes_are_found_before_any_episode(tmp_path):
    assert "cannot read" in refusal("compare", "push", "push", tmp_path / "none.onnx")
    assert "unknown skill" in refusal("compare", "push", "pull", PUSH)
    assert "--margin" in refusal("compare", "push", "push", PUSH, "--margin", "nan")
    assert "--against" in refusal("compare", "push", "push", PUSH, "--use", f"push={PUSH}")
