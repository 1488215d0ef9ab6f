"""Policies that see."""

import json
from itertools import product

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from skill_nodes import Option
from skill_nodes.errors import InputError
from skill_nodes.learning.cloning import trainer as cloning
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.cloning.fitting import Fitting
from skill_nodes.learning.common.export import export_skill
from skill_nodes.learning.common.muon import Muon
from skill_nodes.learning.train import train
from skill_nodes.learning.vision.images import cropped, image_shapes
from skill_nodes.learning.vision.pretrained import Pretrained
from skill_nodes.options import ActionSpec, SkillSpec
from skill_nodes.options.observation_spec import ObservationSpec, sizes_of
from skill_nodes.policies.onnx_file import OnnxOption, open_session
from tests.learning.support import served_success, small, whole


class Spot(gymnasium.Env):
    """A bright bar, which only a picture shows, must be brought to the middle."""

    metadata = {"observation_specs": {"picture": ObservationSpec((16, 16, 3), "uint8")}}  # noqa: RUF012
    observation_space = spaces.Dict({"picture": spaces.Box(0, 255, (16, 16, 3), np.uint8)})
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.choice((-1, 1)) * self.np_random.uniform(3, 6), 0
        return self._seen(), {}

    def step(self, action):
        self.place, self.steps = self.place + action[0], self.steps + 1
        there = bool(abs(self.place) < 2)
        return self._seen(), float(there), there, self.steps >= 8, {"is_success": there}

    def _seen(self):
        row = 20 + 200 * np.exp(-((np.arange(16) - 7.5 - self.place) ** 2))
        return {"picture": np.tile(row[:, None], (16, 1, 3)).astype(np.uint8)}


class Centring(Option):
    def act(self, observation):
        return [np.sign(7.5 - observation["picture"][0, :, 0].argmax())]


def spot():
    return whole(Spot, Centring())


def spec_of(**types):
    return SkillSpec("act", "toy", 50, sizes_of(types), ActionSpec(("v",), (-1.0,), (1.0,)), types)


def examples_of(spec, rows=12, ticks_per_frame=1):
    """Of random images. The action, and what is privileged, number the frames."""
    numbers, rng = torch.arange(rows)[:, None] // ticks_per_frame, np.random.default_rng(0)
    images = {
        name: torch.from_numpy(
            rng.uniform(0, 255, (rows, *kind.shape)).astype(kind.dtype)[numbers[:, 0]]
        )
        for name, kind in spec.arrays.items()
    }
    seen, ones = torch.randn(rows, spec.observation_size), torch.ones(rows, 1)
    return Examples(seen, seen, numbers[:, None] / rows, 0 * ones, ones, numbers / rows, images)


def stored(examples, folder, **settings):
    store = ExampleStore(folder, **settings)
    store.add(0, examples)
    store.hold_out(0, np.random.default_rng(0))
    return store


@pytest.fixture
def resnet(tmp_path):
    """A folder as timm writes it, with the first stage of a very narrow ResNet."""
    safetensors = pytest.importorskip("safetensors.torch")
    torch.manual_seed(0)
    weights = {}
    for prefix, number in [("", 1), *product(("layer1.0.", "layer1.1."), (1, 2))]:
        kernel = torch.randn(4, 4, 3, 3) if prefix else torch.randn(4, 3, 7, 7)
        weights[f"{prefix}conv{number}.weight"] = kernel / 8
        for part in "weight", "bias", "running_mean", "running_var":
            weights[f"{prefix}bn{number}.{part}"] = 0.5 + torch.rand(4)
    (folder := tmp_path / "Narrow").mkdir()
    safetensors.save_file(weights, folder / "model.safetensors")
    config = {"architecture": "resnet18", "pretrained_cfg": {"mean": [0.5] * 3, "std": [0.2] * 3}}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def features_of(model):
    picture = Spot().reset(seed=0)[0]["picture"]
    session = open_session(model.read_bytes())
    return session.run(["features"], {"picture": picture[None]})[0]


def test_a_clone_steers_by_a_picture_alone_and_practice_keeps_its_encoder(record, out, tmp_path):
    bag, practised = record(spot(), 12), tmp_path / "practised.onnx"
    settings = {"warmup": 40, "updates": 60, "evaluation_episodes": 0}

    train(
        spot(),
        "act",
        out,
        CloningConfig(updates=60, batch_size=16, hidden=(16,), modes=1),
        bags=[bag],
    )
    train(spot(), "act", practised, small(steps=50, **settings), start_from=out)
    out.rename(clone := tmp_path / "clone.onnx")
    train(spot(), "act", practised, small(steps=80, **settings), resume=True)

    assert served_success(spot(), clone, episodes=10) == 1
    assert served_success(spot(), practised, episodes=10) == 1
    assert np.array_equal(features_of(practised), features_of(clone))


def test_offline_learning_clones_its_bags_for_an_encoder(record, out, monkeypatch):
    monkeypatch.setattr(cloning, "_FEWEST_UPDATES", 20)
    monkeypatch.setattr(cloning, "_UPDATES_PER_ROOT", 0)
    bags = [record(spot(), 4, name) for name in "ab"]

    train(spot(), "act", out, small("iql", updates=60, evaluation_episodes=0), bags=bags)

    assert served_success(spot(), out, episodes=10) == 1
    assert len(OnnxOption(out).info.provenance["bags"]) == 2


def test_a_pretrained_encoder_sees_each_frame_once_and_goes_into_the_file(resnet, record, out):
    config = CloningConfig(updates=60, batch_size=16, hidden=(16,), modes=1, encoder=str(resnet))
    seen, forward = [], Pretrained.to_store

    def counted(self, name, frames):
        seen.append(len(frames))
        return forward(self, name, frames)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pretrained, "to_store", counted)
        figures = train(spot(), "act", out, config, bags=[record(spot(), 12)])

    assert 0 < sum(seen) <= figures["steps"] + 12
    assert served_success(spot(), out, episodes=10) == 1
    assert OnnxOption(out).info.provenance["config"]["encoder"] == "Narrow"


def test_practice_from_nothing_takes_a_pretrained_encoder(resnet, out):
    config = small("ppo", steps=32, rollout_steps=32, evaluation_episodes=0, encoder=str(resnet))

    train(spot(), "act", out, config)

    assert features_of(out).shape == (1, 2 * 4)


def test_an_unfit_pretrained_encoder_is_refused_and_a_pickle_is_never_read(resnet):
    def refusal(source, dtype="uint8"):
        with pytest.raises(InputError) as caught:
            Pretrained(str(source), spec_of(seen=ObservationSpec((16, 16), dtype)), "bc")
        return str(caught.value)

    assert "takes RGB and grey images" in refusal(resnet, "float32")
    assert "neither a folder nor a name" in refusal(resnet / "missing")
    (resnet / "model.safetensors").write_bytes(b"torn")
    assert "is damaged" in refusal(resnet)
    (resnet / "model.safetensors").rename(resnet / "pytorch_model.bin")
    assert "could run code, and are not read" in refusal(resnet)
    config = resnet / "config.json"
    config.write_text(config.read_text().replace("resnet18", "vit_small"))
    assert "is a vit_small; the encoder must be one of resnet18" in refusal(resnet)


def test_muon_steps_equally_far_in_strong_and_weak_directions():
    weight = torch.zeros(3, 2, 1, 1, requires_grad=True)
    weight.grad = torch.tensor([[10.0, 0], [0, -0.5], [0, 0]]).reshape(weight.shape)

    Muon([weight], lr=0.1).step()

    strong, weak = weight.detach().flatten(1).diagonal().tolist()
    assert -0.16 < strong < -0.08 and 0.08 < weak < 0.16


def test_one_file_takes_raw_images_of_every_kind_beside_the_vectors(tmp_path, out):
    spec = spec_of(
        joints=ObservationSpec((2,)),
        colour=ObservationSpec((16, 24, 3), "uint8"),
        grey=ObservationSpec((17, 16), "uint8"),
        depth=ObservationSpec((16, 16), "float32"),
        millimetres=ObservationSpec((16, 16), "uint16"),
        stacked=ObservationSpec((2, 16, 16, 3), "uint8"),
        stacked_grey=ObservationSpec((3, 16, 16), "uint8"),
    )
    training = stored(examples_of(spec), tmp_path).training
    fitting = Fitting(spec, CloningConfig(batch_size=4), training)
    fitting.update(training, np.random.default_rng(0), 0)
    samples = fitting.export_samples(training)

    assert export_skill(fitting.network, spec, out, samples, {}) < 1e-4

    model, inputs = OnnxOption(out), {name: rows.numpy() for name, rows in samples.items()}
    for name in spec.arrays:
        blanked = inputs | {name: np.zeros_like(inputs[name])}
        assert not np.array_equal(model.run(blanked)[0], model.run(inputs)[0])


def test_a_frame_is_stored_once_and_comes_back_with_each_of_its_ticks(tmp_path):
    examples = examples_of(spec_of(picture=ObservationSpec((32, 32, 3), "uint8")), 20, 5)
    state = (store := stored(examples, tmp_path, kept=True)).state()
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 5 * 32 * 32 * 3
    store.add(1, examples.take(slice(7, None)))

    (resumed := ExampleStore(tmp_path, kept=True)).restore(state)

    again = resumed.training.sample(100)
    assert torch.equal(again.images["picture"], examples.images["picture"])
    assert torch.equal(again.actions, examples.actions)
    (tmp_path / "frames_0.rows").write_bytes(b"")
    with pytest.raises(InputError, match="has lost examples"):
        ExampleStore(tmp_path, kept=True).restore(state)


def test_a_random_crop_shifts_by_whole_pixels_around_the_one_that_a_model_sees():
    images = torch.arange(16 * 16).reshape(1, 1, 16, 16, 1).expand(200, -1, -1, -1, -1)
    torch.manual_seed(0)

    shifts = (cropped(images, (1, 2), True) - cropped(images, (1, 2), False)).flatten(1)

    assert (shifts == shifts[:, :1]).all()
    assert set(shifts[:, 0].tolist()) == {16 * y + x for y in (-1, 0, 1) for x in range(-2, 3)}


@pytest.mark.parametrize(
    ("shape", "fix"),
    [((480, 640, 3), "add `resize: {name: seen"), ((3, 3), "declare it as a vector of float64")],
)
def test_what_no_encoder_suits_is_refused_with_the_fix(shape, fix):
    with pytest.raises(InputError, match=fix):
        image_shapes(spec_of(seen=ObservationSpec(shape, "uint8")), "bc")


def test_a_camera_with_too_few_pixels_is_told_so():
    with pytest.raises(InputError, match="at least 16 pixels a side"):
        image_shapes(spec_of(wrist_image=ObservationSpec((12, 12, 3), "uint8")), "bc")
