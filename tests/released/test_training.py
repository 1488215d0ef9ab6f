"""The first release's checkpoints resume, and its curves are read."""

import json
from pathlib import Path

import numpy as np
import pytest

from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.viewing.curves import read_charts
from tests.released.conftest import FILES
from tests.support import cli, cli_json, without_export

TRAININGS = json.loads((FILES / "trainings.json").read_text())
pytestmark = pytest.mark.usefixtures("copied")


def resumed(command, *more):
    """The steps and the success of each evaluation. `discover` exits with 1 until it succeeds."""
    finished = cli(*command.split(), *more, "--resume", "--json")
    assert finished.out, finished.err
    return [[row["steps"], row["success"]] for row in json.loads(finished.out)["history"]]


@pytest.mark.parametrize("learner", TRAININGS)
def test_a_checkpoint_gives_its_policy_back_and_goes_on(learner):
    stored = TRAININGS[learner]
    command, history = stored["command"], stored["history"]

    assert resumed(command) == history
    model = OnnxOption(Path(stored["model"]))
    actions, _ = model.run(np.linspace(0, 0.1, model.info.spec.observation_size, dtype="f")[None])
    assert actions[0, 0] == pytest.approx(stored["action"], abs=1e-4)

    further = ("--updates", 40) if learner == "iql" else ("--steps", int(1.5 * history[-1][0]))
    with without_export():
        longer = resumed(command, *further)
    assert longer[: len(history)] == history
    assert len(longer) > len(history)


def test_curves_reach_a_report():
    charts = {chart.name: chart for chart in read_charts(Path("training/sac.training"))}

    cli_json("report", "training/sac.training")

    critic = charts["loss/critic"]
    assert (len(charts), critic.last_step) == (9, 40)
    assert (critic.high, critic.last) == pytest.approx((0.3976893, 0.3748289))
    assert "loss/critic" in Path("report.html").read_text()
