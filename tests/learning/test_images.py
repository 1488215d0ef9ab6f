"""Policies that see."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from skill_nodes import Option
from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.cloning.fitting import Fitting
from skill_nodes.learning.common.export import export_skill
from skill_nodes.learning.train import train
from skill_nodes.learning.vision.images import cropped, image_shapes
from skill_nodes.options import ActionSpec, Preprocessor, SkillSpec
from skill_nodes.options.observation_spec import ObservationSpec, sizes_of
from skill_nodes.policies.onnx_file import OnnxOption
from tests.learning.support import served_success, whole


class Spot(gymnasium.Env):
    """A bright bar, which only a picture shows, must be brought to the middle."""

    observation_space = spaces.Box(0, 255, (16,))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.choice((-1, 1)) * self.np_random.uniform(2, 6), 0
        return self._seen(), {}

    def step(self, action):
        self.place, self.steps = self.place + action[0], self.steps + 1
        there = bool(abs(self.place) < 1)
        return self._seen(), float(there), there, self.steps >= 8, {"is_success": there}

    def _seen(self):
        return np.float32(20 + 200 * np.exp(-((np.arange(16) - 7.5 - self.place) ** 2)))


class AsPicture(Preprocessor):
    def prepare(self, sizes):
        return {"picture": 16 * 16 * 3}

    def output_types(self, given):
        return {"picture": ObservationSpec((16, 16, 3), "uint8")}

    def __call__(self, observation):
        return {"picture": np.tile(observation["observation"][:, None], (16, 1, 3)).astype("u1")}


class Centring(Option):
    def act(self, observation):
        return [np.sign(7.5 - observation["picture"][0, :, 0].argmax())]


def spot():
    return whole(Spot, Centring(), observe=[AsPicture()])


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


def test_a_clone_steers_by_a_picture_alone(record, out):
    bag = record(spot(), 12)

    train(spot(), "act", out, CloningConfig(updates=100, batch_size=16), bags=[bag])

    assert served_success(spot(), out, episodes=10) == 1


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
