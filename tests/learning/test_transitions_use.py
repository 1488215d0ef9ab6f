"""`transitions --use`: training, the written procedure and a resumed run all have the models."""

import pytest
import torch

from skill_nodes.learning.common.export import export_skill
from skill_nodes.runtime.job import Job
from tests.learning import latch
from tests.support import REPOSITORY, cli_json, refusal

TINY = "hidden=8", "environments=4", "survey_episodes=16", "evaluation_episodes=16", "max_steps=5"


class Shove(torch.nn.Module):
    """Moves the point by `distance` on each tick."""

    def __init__(self, distance):
        super().__init__()
        self.distance = distance

    def forward(self, observation):
        nothing = 0 * observation[:, :1]
        return nothing[:, None] + self.distance, nothing


def export_arrive(procedure, path, distance):
    spec = Job(str(procedure)).prepared().skill("arrive").spec
    export_skill(Shove(distance), spec, path, torch.zeros(2, spec.observation_size), {})
    return path


def test_the_models_are_trained_with_written_and_resumed(tmp_path):
    # The scripts hand over without fail. The model leaves the point out of reach half of the time.
    near, out = latch.write(tmp_path, "Near"), tmp_path / "out" / "bridged.yaml"
    script = "{constant: {steps: 1}}"
    near.write_text(near.read_text().replace(script, "constant\n    succeed_when: {steps: 2}"))
    model = export_arrive(near, tmp_path / "arrive.onnx", 0.12)
    words = "transitions", near, "--out", out, "--steps", 300, *(f"--set={each}" for each in TINY)

    figures = cli_json(*words, "--use", f"arrive={model}")

    assert figures["skills"] == ["latch"] and figures["success_before"] < 0.9
    assert "use: {arrive: ../arrive.onnx}" in out.read_text()
    plain = cli_json("run", out, "--runtime", "local", "--no-transitions", "--episodes", 16)
    assert plain["success_rate"] < 0.9

    moved = model.rename(tmp_path / "moved.onnx")
    assert "say with --use where" in refusal(*words, "--resume")
    cli_json(*words, "--resume", "--use", f"arrive={moved}", "--steps", 400)
    cli_json(*words[:4], "--resume")
    assert "use: {arrive: ../moved.onnx}" in out.read_text()

    export_arrive(near, moved, 0.1)
    assert "was not trained with this" in refusal(*words, "--resume")


@pytest.mark.parametrize(
    ("use", "problem"),
    [("arrive=teacher", "never deployed"), ("leave=a.onnx", "unknown skill 'leave'")],
)
def test_what_could_not_be_deployed_is_refused(tmp_path, use, problem):
    words = "transitions", latch.write(tmp_path), "--out", tmp_path / "new.yaml"

    assert problem in refusal(*words, "--use", use)


def test_use_in_a_file_needs_extends_and_a_skill(tmp_path):
    base, more = latch.write(tmp_path), tmp_path / "more.yaml"
    more.write_text(f"version: 1\nextends: {base.name}\nuse: {{leave: a.onnx}}\n")
    assert "line 3: unknown skill 'leave'" in refusal("run", more, "--runtime", "local")

    base.write_text(f"{base.read_text()}use: {{arrive: a.onnx}}\n")
    assert "`use` needs `extends`" in refusal("run", base, "--runtime", "local")


def test_the_regrasp_examples_skills_each_work_and_fail_together():
    run = "run", REPOSITORY / "examples/transitions/regrasp.yaml", "--runtime", "local"
    alone = f"hold={REPOSITORY}/models/insert_hold_single.onnx"

    (together,) = cli_json(*run, "--no-transitions")["episodes"]
    (apart,) = cli_json(*run, "--no-transitions", "--use", alone)["episodes"]

    assert together["success"] and not apart["success"]
    assert [skill["outcome"] for skill in apart["skills"]] == ["succeeded", "failed"]
