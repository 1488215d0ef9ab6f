"""`crop` and `resize`."""

import numpy as np
import pytest

from skill_nodes import InputError
from skill_nodes.options import Crop, Keep, ObservationSpec, Resize, Stack, Subtask
from skill_nodes.options.images import resized
from skill_nodes.robots.profile import load_profile

WORLD = (
    load_profile("sawyer")
    .world_spec(())
    .with_sensors({"top_image": ObservationSpec((48, 64, 3), "uint8", rate=10)})
)


def prepared(*steps):
    subtask = Subtask(observe=[Keep(["top_image"]), *steps])
    return subtask, subtask.prepare("look", WORLD)


@pytest.mark.parametrize("seed", range(20))
def test_each_new_pixel_is_the_exact_mean_over_its_area(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 30, 2).tolist()
    height, width = rng.integers(1, (rows + 1, columns + 1)).tolist()
    image = rng.integers(0, 256, (rows, columns, 3)[: 2 + seed % 2], np.uint8)

    fine = image.repeat(height, 0).repeat(width, 1).reshape(height, rows, width, columns, -1)
    expected = np.floor(fine.mean((1, 3)) + 0.5)

    assert np.array_equal(resized(image, height, width).reshape(expected.shape), expected)


@pytest.mark.parametrize("size", [(1, 1), (16, 16), (480, 640)])
def test_white_stays_white(size):
    assert (resized(np.full(size, 255, np.uint8), 1, 1) == 255).all()


def test_depths_are_picked_and_never_mixed():
    depth = np.float32([[0, 0.5, 9, 2, 2, 0]] * 3)

    assert resized(depth, 1, 2).tolist() == [[0.5, 2]]


def test_a_view_is_cropped_and_resized_alone_or_in_a_batch():
    subtask, spec = prepared(Crop("top_image", 32, 16, top=4), Resize("top_image", 8, 4))
    images = np.random.default_rng(0).integers(0, 256, (2, 48, 64, 3), np.uint8)

    seen = [subtask.view({"top_image": image})["top_image"] for image in images]

    assert (str(spec.types["top_image"]), spec.types["top_image"].rate) == ("uint8[4, 8, 3]", 10)
    assert np.array_equal(seen[1], resized(images[1, 4:20, 16:48], 4, 8))
    assert np.array_equal(subtask.view({"top_image": images})["top_image"], seen)


def test_a_model_is_refused_for_another_crop():
    _, trained = prepared(Crop("top_image", 16, 16, left=0))
    _, moved = prepared(Crop("top_image", 16, 16, left=1))

    with pytest.raises(InputError, match="`left` was `0`, is now `1`"):
        moved.require_match(trained, "the model")


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        (lambda: [Crop("top_image", 32, 32, left=40)], "column 72 and row 40, but .* 64 wide"),
        (lambda: [Crop("top_image", 32, 32, top=-1)], "`top` is a whole number"),
        (lambda: [Resize("top_image", 64, 64)], "only shrinks"),
        (lambda: [Resize("top_image", 0, 8)], "`width` is a whole number"),
        (lambda: [Stack("top_image", 2), Resize("top_image", 2, 2)], "before you stack"),
        (lambda: [Resize("side_image", 2, 2)], "unknown observation 'side_image'"),
    ],
)
def test_mistakes_are_named(steps, problem):
    with pytest.raises(InputError, match=problem):
        prepared(*steps())
