import numpy as np
import onnx
import onnx.parser
import pytest

from skill_nodes import make_env
from skill_nodes.options.spec import ActionSpec, SkillSpec
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.policies.wrapping import wrap_policy
from tests.own.support import edit, successes
from tests.support import cli, cli_json, refusal

SPEC = SkillSpec("act", "toy", 50, {"a": 2, "b": 2}, ActionSpec(("x", "y"), (0, -4), (1, 4)))
BATCH = np.array([[0.1, -0.2, 0.3, 0.4], [0.9, 0.6, -0.7, 0.8]], np.float32)
# What the project's scripted `reach` does, as another tool might export it: for a batch of one.
REACH = """(float[1, 9] obs) => (float[1, 3] actions, bool[1, 1] done)
  <int64[3] xyz = {0, 1, 2}, float gain = {4.0}, float near = {0.005}> {
    offset = Gather<axis = 1>(obs, xyz)
    actions = Mul(offset, gain)
    distance = ReduceL2<axes = [1]>(offset)
    done = Less(distance, near)
}"""


def policy(folder, graph, **saving):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> policy {graph}')
    onnx.save(model, folder / "policy.onnx", **saving)
    return folder / "policy.onnx"


def wrapped(folder, graph, spec=SPEC, **settings):
    wrap_policy(policy(folder, graph), spec, folder / "skill.onnx", **settings)
    return OnnxOption(folder / "skill.onnx").run(BATCH)


@pytest.fixture
def reach(project):
    out, source = project / "reach.onnx", policy(project, REACH)
    words = project / "procedure.yaml", "reach", source, "--out", out
    cli_json("wrap", *words, "--termination", "done")
    return out


def test_a_wrapped_policy_does_the_skills_work(project, reach):
    assert successes(project / "procedure.yaml", "--use", f"reach={reach}") == 3
    assert OnnxOption(reach).info.provenance["source"] == "policy.onnx"


def test_named_inputs_in_any_order_and_normalized_actions(tmp_path):
    graph = "(double[N, 2] b, double[N, 2] a) => (double[N, 2] y) { y = Sub(a, b) }"

    actions, termination = wrapped(tmp_path, graph, normalized=True)

    expected = (BATCH[:, :2] - BATCH[:, 2:]) * (0.5, 4) + (0.5, 0)
    np.testing.assert_allclose(actions, expected[:, None], atol=1e-6)
    assert termination.tolist() == [[0], [0]]


def test_a_chunk_gives_the_horizon(tmp_path):
    graph = "(float[N, 2, 2] observation) => (float[N, 2, 2] y) { y = Identity(observation) }"

    actions, termination = wrapped(tmp_path, graph)

    assert (actions.tolist(), termination.shape) == (BATCH.reshape(2, 2, 2).tolist(), (2, 2))


def test_scores_of_discrete_choices_give_the_best(tmp_path):
    spec = SkillSpec("act", "toy", 50, {"a": 4}, ActionSpec(("x",), (1,), (4,), discrete=True))

    actions, _ = wrapped(tmp_path, "(float[N, 4] x) => (float[N, 4] q) { q = Relu(x) }", spec)

    assert actions.tolist() == [[[4]], [[1]]]


def test_a_policy_that_never_stops_is_warned_of(project):
    source = policy(project, REACH)

    finished = cli("wrap", project / "procedure.yaml", "reach", source, "--out", project / "a.onnx")

    assert (finished.status, "never stops" in finished.err) == (0, True)


@pytest.mark.parametrize(
    ("graph", "words", "expected"),
    [
        (REACH.replace("1, 9", "1, 7"), [], "must be a batch of 9 values, not of [7]"),
        (REACH.replace("obs)", "obs, float[1, 4] memory)", 1), [], "choices: knob"),
        (REACH, ["--actions", "done"], "has shape ['batch', 1], but skill 'reach' has 3 actions"),
        (REACH, ["--actions", "act"], "unknown output 'act'"),
        (REACH, ["--termination", "actions"], "no probability of stopping"),
        (REACH.replace("Mul(offset, gain)", "Log(offset)"), [], "not finite"),
    ],
    ids=["size", "input", "actions", "output", "termination", "nan"],
)
def test_a_policy_that_does_not_fit_is_refused(project, graph, words, expected):
    out, source = project / "out.onnx", policy(project, graph)

    message = refusal("wrap", project / "procedure.yaml", "reach", source, "--out", out, *words)

    assert expected in message
    assert not out.exists()


def test_other_files_are_refused(project, reach):
    words = "wrap", project / "procedure.yaml", "reach"
    source, out = project / "policy.onnx", project / "out.onnx"

    assert "is a skill already" in refusal(*words, reach, "--out", out)
    assert "not a whole ONNX model" in refusal(*words, project / "arm.urdf", "--out", out)
    assert "name another file" in refusal(*words, source, "--out", source)
    assert "skill-nodes wrap" in refusal("run", words[1], "--use", f"reach={source}")


@pytest.mark.parametrize("stale", [False, True], ids=["missing", "made for another spec"])
def test_a_skill_whose_own_model_is_unusable_can_be_learned_or_overridden(project, reach, stale):
    procedure = project / "procedure.yaml"
    edit(procedure, "drawer:Reach", "{onnx: skill.onnx}")
    if stale:
        wrapped(project, "(float[N, 2] a) => (float[N, 2] y) { y = Relu(a) }")

    message = refusal("run", procedure, "--runtime", "local")

    assert message.startswith(f"{procedure}, line 7: skill 'reach': ")
    assert ("another spec" if stale else "cannot read the model") in message
    assert successes(procedure, "--use", f"reach={reach}", count=1) == 1
    env = make_env(procedure, "reach")
    first, _ = env.reset(seed=0)
    assert env.step(np.array([0, 0, 0.3]))[0][2] < first[2]
