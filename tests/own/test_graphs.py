"""What exporters write, and the graphs that cannot be skills."""

import numpy as np
import onnx
import pytest
import torch

from skill_nodes.errors import InputError
from skill_nodes.options.spec import ActionSpec, SkillSpec
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.policies.wrapping import wrap_policy
from tests.models import parsed, write_skill

SPEC = SkillSpec("act", "toy", 50, {"a": 2}, ActionSpec(("x", "y"), (-9, -9), (9, 9)))
BATCH = np.float32([[0.1, -0.2], [0.9, 0.6], [0.3, 0.4]])
CONSTANTS = "<bool yes = {1}, bool no = {0}, float half = {0.5}, int64[3] row = {1, 1, 2}>"
NOISE = """<domain: "local", opset_import: ["": 18]>
    Noise (x) => (y) { y = RandomUniformLike(x) }"""


def model(body, inputs="", outputs="", functions="", **settings):
    head = f"(float[1, 2] observation {inputs}) => (float[1, 2] y {outputs})"
    return parsed(f"{head} {CONSTANTS} {{ {body} }} {functions}", **settings)


def wrapped(folder, policy=None):
    if policy is not None:
        onnx.save(policy, folder / "policy.onnx")
    wrap_policy(folder / "policy.onnx", SPEC, folder / "skill.onnx")
    return OnnxOption(folder / "skill.onnx")


def test_torchs_default_export_acts_as_the_network_does(tmp_path):
    layers = torch.nn.Linear(2, 256), torch.nn.Dropout(), torch.nn.Linear(256, 8)
    network = torch.nn.Sequential(*layers, torch.nn.Unflatten(1, (4, 2))).eval()
    torch.onnx.export(network, (torch.zeros(1, 2),), tmp_path / "policy.onnx", verbose=False)
    skill = wrapped(tmp_path)
    (tmp_path / "policy.onnx.data").unlink()

    expected = network(torch.from_numpy(BATCH)).detach()
    np.testing.assert_allclose(OnnxOption(skill.path).run(BATCH)[0], expected, atol=1e-5)
    with pytest.raises(InputError, match=r"'policy.onnx.data'; copy that file"):
        wrapped(tmp_path)


@pytest.mark.parametrize("size", [1, 4])
def test_a_fixed_batch_takes_any_number_of_observations(tmp_path, size):
    ends = f"(float[{size}, 2] x) => (float[{size}, 2] y)"
    policy = parsed(f"{ends} <int64[2] shape = {{{size}, 2}}> {{ y = Reshape(x, shape) }}")

    actions, termination = wrapped(tmp_path, policy).run(BATCH)

    assert (actions[:, 0].tolist(), termination.shape) == (BATCH.tolist(), (3, 1))


BRANCHES = """y = If(yes) <
    then_branch = a () => (float[1, 2] p) { p = Identity(observation) },
    else_branch = b () => (float[1, 2] q) { q = Bernoulli(observation) }>"""
UNFIT = {
    "noise": (model("y = RandomNormalLike(observation)"), r"random numbers \(RandomNormalLike"),
    "subgraph": (model(BRANCHES), r"random numbers \(Bernoulli"),
    "function": (model("y = local.Noise(observation)", functions=NOISE), "RandomUniformLike"),
    "dropout": (model("y = Dropout(observation, half, yes)"), "Dropout in training mode"),
    "state": (
        model("y = Add(observation, h) g = Tanh(y)", ", float[1, 2] h", ", float[1, 2] g"),
        r"recurrent state \(the input 'h'",
    ),
    "opset": (model("y = Relu(observation)", opset=99), "opset 99, which is too new"),
}


@pytest.mark.parametrize("kind", UNFIT)
def test_an_unfit_graph_is_refused_by_its_cause_whichever_way_it_comes(tmp_path, kind):
    policy, cause = UNFIT[kind]

    with pytest.raises(InputError, match=rf"policy.onnx .*{cause}"):
        wrapped(tmp_path, policy)
    assert not (tmp_path / "skill.onnx").exists()
    with pytest.raises(InputError, match=cause):
        OnnxOption(write_skill(tmp_path / "sealed.onnx", policy, SPEC))


def test_a_recurrent_layer_that_would_forget_each_step_is_refused(tmp_path):
    body = """x = Reshape(observation, row)
        w = Constant <value = float[1, 2, 2] {1, 0, 0, 1}> ()
        all, last = RNN <hidden_size = 2> (x, w, w)
        y = Flatten(last)"""

    with pytest.raises(InputError, match=r"recurrent state \(its RNN"):
        wrapped(tmp_path, model(body))


@pytest.mark.parametrize(
    "policy",
    [
        model("y = Dropout(observation, half, no)"),
        model("y = Identity(observation) z = RandomNormalLike(y)", outputs=", float[1, 2] z"),
    ],
    ids=["dropout that is off", "a sample beside the mean"],
)
def test_randomness_that_never_reaches_the_action_is_harmless(tmp_path, policy):
    assert wrapped(tmp_path, policy).run(BATCH)[0][:, 0].tolist() == BATCH.tolist()
