"""The manual's examples of a user's own parts and sensors, run as they are printed."""

import sys

import numpy as np
import pytest

from skill_nodes import load_procedure
from skill_nodes import options as o
from skill_nodes.runtime.local import LocalRuntime
from tests.options.test_batches import require_rows_as_alone, world
from tests.test_manual import blocks
from tests.toys import Walk, run, skill


@pytest.fixture
def play(tmp_path, monkeypatch):
    def play(page, module):
        monkeypatch.setattr(sys, "path", [*sys.path])
        (tmp_path / f"{module}.py").write_text("\n".join(blocks(page, "python")))
        (tmp_path / "procedure.yaml").write_text(blocks(page, "yaml")[0])
        procedure, steps = load_procedure(tmp_path / "procedure.yaml"), []
        procedure.prepare((world := procedure.make_world()).spec)
        procedure.root.observers.append(steps.append)
        return procedure.root.spec, steps, LocalRuntime(procedure, world).run(0)

    return play


def test_the_four_parts_lower_the_tool(play):
    spec, steps, result = play("reference/own_parts.md", "parts")

    assert (result.success, result.outcome.text) == (True, "the tool is below 0.15 m")
    assert (spec.types["height"].unit, spec.action.names) == ("m", ("down",))
    assert steps[-1].next_observation["height"] == pytest.approx(0.149, abs=0.0011)
    assert sum(step.reward for step in steps) == pytest.approx(50 / result.ticks)


def test_the_parts_that_take_batches_do():
    parts = {}
    exec("\n".join(blocks("reference/own_parts.md", "python")), parts)
    subtask = o.Subtask(reward=[parts["Upright"]()], succeed_when=o.Holds(parts["is_lifted"]))

    assert set(require_rows_as_alone(subtask, world(), 8)) == {False, True}


def test_the_lamp_is_seen_when_the_guide_says(play):
    *_, result = play("guides/sensors.md", "lamp")

    assert result.outcome.data == {"seen_at": 0.3}


def test_parts_that_know_only_sizes_and_flat_arrays_still_work():
    told = {}

    class Doubled(o.Preprocessor):
        def prepare(self, sizes):
            told["sizes"] = dict(sizes)
            sizes["both"] = np.int64(sizes.pop("x") + sizes.pop("y"))
            return sizes

        def __call__(self, observation):
            both = np.concatenate([observation["x"], observation["y"]])
            return {"reward": observation["reward"], "both": 2 * both}

    class History(o.Preprocessor):
        """Uses a built-in one by the methods that it has always had."""

        def prepare(self, sizes):
            self.inner = o.Stack("both", 2)
            return self.inner.prepare(sizes)

        def start(self, context):
            self.inner.start(context)

        def __call__(self, observation):
            return self.inner(observation)

    class Counted(o.Keep):
        def prepare(self, sizes):
            return {**super().prepare(sizes), "count": 1}

        def __call__(self, observation):
            return {**super().__call__(observation), "count": np.ones(1)}

    class Reader(Walk):
        def prepare(self, spec):
            told["spec"] = spec.observations, spec.observation_size

        def act(self, observation):
            told["seen"] = observation["both"]
            return 1.0

    observe = [Doubled(), History(), Counted(["both"])]

    assert run(skill("read", Reader(), observe=observe), seed=1).success
    assert told["sizes"] == {"x": 1, "y": 1, "reward": 1}
    assert told["spec"] == ({"both": 4, "count": 1}, 5)
    assert (told["seen"].dtype, told["seen"].tolist()) == (np.float64, [0, 0, 2, 0])
