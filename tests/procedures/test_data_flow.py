"""A procedure that reads what its models cannot give is refused before it runs."""

import pytest

from skill_nodes import options as o
from skill_nodes.errors import InputError
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.data_flow import require_data
from skill_nodes.skills.goals import Goal
from skill_nodes.skills.motion import Constant
from tests.models import steady
from tests.support import cli, cli_json, refusal
from tests.toys import runtime_for, skill

REJECT = o.Flag("reject")
SCRIPT, SILENT = skill("script"), skill("silent", Constant())
BRANCH = o.If(REJECT, SILENT)
SORTING = """version: 1
environment: tests.toys:Sliders
skills:
  gauge: {{{gauge}, action: {{actuators: left}}}}
  scrap: {{option: {{constant: {{steps: 1}}}}}}
procedure: {{sequence: [gauge, {{if: {{condition: {{flag: reject}}, then: scrap}}}}]}}
"""


@pytest.fixture
def model_file(tmp_path):
    spec = runtime_for(skill("gauge")).procedure.root.spec
    return lambda **provenance: steady(tmp_path / "gauge.onnx", spec, 1, -1, **provenance)


@pytest.fixture
def model(model_file):
    return skill("gauge", OnnxOption(model_file()))


@pytest.mark.parametrize(
    "phases",
    [
        lambda model: [SCRIPT, model, BRANCH],
        lambda model: [o.Sequence([SCRIPT, model]), BRANCH],
        lambda model: [model, o.While(REJECT, model)],
        lambda model: [o.While(o.Not(REJECT), model)],
        lambda model: [SILENT, o.Repeat(o.Sequence([model, BRANCH]), 2)],
        lambda model: [model, skill("next", fail_when=REJECT)],
        lambda model: [model, skill("next", observe=[o.Argument("reject", 1)])],
        lambda model: [model, skill("next", observe=[Goal("x", argument="reject")])],
    ],
)
def test_a_name_that_only_a_model_could_give_must_be_an_argument(model, phases):
    root = o.Sequence(phases(model))

    with pytest.raises(InputError, match="'reject' is read after skill 'gauge'"):
        require_data(root, {})
    require_data(root)
    require_data(root, {"reject": False})
    require_data(o.With({"reject": False}, root), {})


def test_what_a_script_or_a_default_may_give_is_not_refused(model):
    for phases in (
        [BRANCH, model],
        [model, SCRIPT, BRANCH],
        [SCRIPT, o.Repeat(o.Sequence([model, BRANCH]), 2)],
        [SCRIPT, o.If(o.Steps(1), model), BRANCH],
        [o.Fallback([o.Sequence([SCRIPT, model]), BRANCH])],
        [model, skill("next", observe=[Goal("x", default="y")])],
    ):
        require_data(o.Sequence(phases), {})


def test_a_clone_tells_that_its_teacher_gave_the_name(model_file):
    clone = skill("gauge", OnnxOption(model_file(result_data=["reject"])))

    with pytest.raises(InputError, match="'reject' is read after skill 'gauge'"):
        require_data(o.Sequence([SCRIPT, o.While(REJECT, clone)]))


def test_a_file_keeps_its_script_and_names_its_model(model_file, tmp_path):
    model_file()
    path = tmp_path / "sort.yaml"
    run = "run", path, "--runtime", "local"

    path.write_text(SORTING.format(gauge="option: {onnx: gauge.onnx}"))
    assert "name the model as its `model`" in refusal(*run)
    unchecked = cli(*run, "--arguments", '{"reject": false}').out
    assert "1/1 unjudged" in unchecked
    assert "nothing checks the work of skill 'gauge'" in unchecked

    script = "tests.toys:Gauge"
    path.write_text(SORTING.format(gauge=f"option: {script}, model: gauge.onnx"))
    gauge, scrap = cli_json(*run)["episodes"][0]["skills"]
    assert (gauge["model_file"], scrap["name"]) == ("gauge.onnx", "scrap")

    path.write_text(SORTING.format(gauge="option: {onnx: gauge.onnx}, model: gauge.onnx"))
    assert "is a model already" in refusal(*run)
