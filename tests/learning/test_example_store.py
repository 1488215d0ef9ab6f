"""Examples that wait on disk."""

import tracemalloc

import numpy as np
import pytest
import torch

from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common import tables


def run(episode, steps, width=1, **images):
    """Each row holds its episode, and its last is a stop."""
    seen, stops = torch.full((steps, width), float(episode)), torch.arange(steps) == steps - 1
    actions, stops = -seen[:, None], stops[:, None]
    return episode, Examples(seen, seen, actions, stops.float(), ~stops, seen[:, :0], images)


def stored(runs, folder, validation_share=0.25):
    store = ExampleStore(folder)
    for each in runs:
        store.add(*each)
    store.hold_out(validation_share, np.random.default_rng(0))
    return store.training, store.validation


@pytest.fixture(params=["held", "read by rows"])
def _either_way(request, monkeypatch):
    if request.param != "held":
        monkeypatch.setattr(tables, "_HELD_BYTES", 0)


@pytest.mark.usefixtures("_either_way")
def test_every_example_is_on_one_side_with_the_rest_of_its_episode(tmp_path):
    runs = [run(episode, steps) for steps in (3, 0, 5) for episode in range(8)]

    sides = stored(runs, tmp_path)

    training, validation = (side.sample(100).observations.flatten().tolist() for side in sides)
    assert [side.episodes for side in sides] == [6, 2]
    assert not set(training) & set(validation)
    assert sorted(training + validation) == sorted([*range(8)] * 8)
    drawn = sides[0].draw(200, np.random.default_rng(0))
    assert set(drawn.observations.flatten().tolist()) == set(training)
    assert torch.equal(drawn.actions[:, 0], -drawn.observations)
    assert not list(tmp_path.iterdir())


def test_a_sample_of_long_runs_shows_a_stop(tmp_path):
    training, validation = stored([run(0, 50_000)], tmp_path)

    assert training.sample(100).stops.sum() == 1
    assert not validation


def test_memory_does_not_grow_with_the_examples(tmp_path):
    tracemalloc.start()
    training, _ = stored((run(episode, 250, 128) for episode in range(100)), tmp_path)
    training.draw(256, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 100 * 250 * 128 * 8 / 10
