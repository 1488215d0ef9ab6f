"""What changes a skill's fingerprint, what does not, and how a difference is put."""

import pickle
import runpy
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pytest

from skill_nodes import InputError, load_procedure
from skill_nodes import options as o
from skill_nodes.options import syntax
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.loading import portable
from skill_nodes.robots.parts import Link
from skill_nodes.robots.profile import load_profile
from skill_nodes.skills.goals import Goal
from skill_nodes.skills.offset import Offset
from tests.models import steady
from tests.support import cli

ARM = load_procedure("pick_place").make_world().spec
BLOCK = {"of": "block_pose", "frame": "tool_pose"}
ALIGN = o.Slice(o.Cartesian("tool", 0.2), ["tool_vx", "tool_vy", "tool_vz", "tool_wz"])


def spec(*observe, action=None, world=ARM):
    subtask = o.Subtask(observe=[*observe, o.Keep(["x"])], action=action or o.Cartesian())
    return subtask.prepare("align", world)


def pose(name="x", **settings):
    return o.RelativePose(name, **BLOCK | settings)


def refusal(was, now):
    assert was.meaning.fingerprint != now.meaning.fingerprint
    stored = msgspec.json.decode(msgspec.json.encode(was), type=o.SkillSpec)
    was.require_match(stored, "a.onnx")
    with pytest.raises(InputError, match="another meaning") as refused:
        now.require_match(stored, "a.onnx")
    return str(refused.value)


def with_force(**meaning):
    return ARM.with_sensors({"x": o.ObservationSpec((3,), **meaning)})


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        (
            pose(),
            pose(of="tool_pose", frame="block_pose"),
            "`of` was `block_pose`, is now `tool_pose`",
        ),
        (pose(), pose(frame=None), "`frame` was `tool_pose`, is now left out"),
        (pose(), pose(symmetry=2), "`symmetry` was `1`, is now `2`"),
        (pose(), o.Rename({"block_pose": "x"}), "is now `block_pose`"),
        (Offset("x", "block_pose"), Offset("x", "target_pose"), "`to` was `block_pose`"),
        (
            o.Merge("x", ["tool_pose", "block_pose"]),
            o.Merge("x", ["block_pose", "tool_pose"]),
            "part 1 of `merge` was `tool_pose`, is now `block_pose`",
        ),
    ],
)
def test_a_view_of_the_same_size_and_another_meaning_is_refused(was, now, words):
    assert words in refusal(spec(was), spec(now))


def test_a_change_is_found_far_up_the_chain():
    def chain(index):
        steps = Goal("tool_pose", index), o.Stack("achieved_goal", 2)
        return spec(*steps, o.Rename({"achieved_goal": "x"}))

    assert "`index` was `[0, 1]`, is now `[1, 2]`" in refusal(chain([0, 1]), chain([1, 2]))


@pytest.mark.parametrize(("fact", "was", "now"), [("unit", "N", "kN"), ("frame", "tool", "base")])
def test_units_and_frames_count_where_both_are_stated(fact, was, now):
    was_spec, now_spec = (spec(world=with_force(**{fact: each})) for each in (was, now))
    assert f"the {fact} of `x` was `{was}`, is now `{now}`" in refusal(was_spec, now_spec)
    now_spec.require_match(spec(world=with_force()), "a.onnx")


def test_an_action_of_the_same_bounds_and_another_meaning_is_refused():
    slow, fast = (spec(pose(), action=o.Scale(o.Cartesian(linear_speed=v))) for v in (0.1, 0.3))
    assert "`linear_speed` was `0.1`, is now `0.3`" in refusal(slow, fast)
    still, sinking = (spec(pose(), action=o.Fix(o.Cartesian(), {"vz": v})) for v in (0, -0.1))
    assert "`values` was `{vz: 0}`, is now `{vz: -0.1}`" in refusal(still, sinking)


def sawyer(tool, body=0.0):
    """With its tool and the tool's body this far along the last joint's axis, in m."""
    arm = load_profile("sawyer")
    chain = (*arm.chain[:-1], Link(position=(0, 0, body)))
    moved = replace(arm, tool=replace(arm.tool, position=(0, 0, tool)), chain=chain)
    return moved.world_spec(("block",))


def test_a_moved_tool_is_refused_by_what_depends_on_it():
    joints, worlds = o.Rename({"joint_positions": "x"}), (sawyer(0.1), sawyer(0.15))
    words = refusal(*(spec(pose(), world=each) for each in worlds))
    assert "the tool of `tool_pose` has moved by 50 mm and turned by 0 degrees" in words
    assert "the tool of `cartesian`" in refusal(*(spec(joints, world=each) for each in worlds))
    was, now = (spec(joints, action=o.Actuators(["arm"]), world=each) for each in worlds)
    assert was == now


def test_one_tool_fits_however_it_is_described():
    was = spec(pose(), world=sawyer(0.1))
    assert spec(pose(), world=sawyer(0.07, body=0.03)) == was
    for world in (sawyer(0.102), msgspec.structs.replace(ARM, tool=())):
        spec(pose(), world=world).require_match(was, "a.onnx")


def test_what_leaves_the_view_alone_leaves_the_fingerprint():
    same = [
        spec(pose()),
        spec(pose(rotation="quaternion", symmetry=1), action=o.Cartesian("base", 0.3, 1.5)),
        spec(pose("other", symmetry=4), o.Stack("joint_positions", 3), pose()),
        spec(o.Drop(["target_pose"]), pose("y"), o.Rename({"y": "x"})),
        spec(o.Rename({"block_pose": "b"}), pose(of="b"), o.Stack("x", 1)),
        spec(pose(), world=ARM.with_sensors({"more": o.ObservationSpec((1,))})),
    ]
    assert len({each.meaning.fingerprint for each in same}) == 1


def test_a_file_and_python_agree_and_the_fingerprint_is_that_of_stored_models():
    procedure = load_procedure("pick_place")
    procedure.prepare(ARM)
    observe = [pose("block_in_tool", rotation="axes", symmetry=2), o.Keep(("block_in_tool",))]
    written = o.Subtask(observe=observe, action=ALIGN).prepare("align", ARM)
    assert procedure.skill("align").spec.meaning == written.meaning
    assert written.meaning.fingerprint == "b4e784309ea7b446"


OWN = """
from skill_nodes.options import Preprocessor
GAIN = 2
calls = []

def scaled(values):
    return GAIN * values

def height(observation):
    calls.append(1)
    z = observation["tool_pose"][2:3]
    return scaled(z)

class Height(Preprocessor):
    def __init__(self, above=0.0, table=None):
        self._floor = above + 1

    def prepare(self, sizes):
        return {**sizes, "x": 1}

    def __call__(self, observation):
        return {**observation, "x": scaled(observation["tool_pose"][2:3]) - self._floor}

first, second = lambda o: o["tool_pose"][:1], lambda o: o["tool_pose"][1:2]
"""


@pytest.fixture
def own(tmp_path):
    """Runs the text above, with replacements, as a file of a new name."""
    numbers = count()

    def load(*replacements):
        text, file = OWN, tmp_path / f"parts_{next(numbers)}.py"
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        file.write_text(text)
        return runpy.run_path(str(file))

    return load


def both(parts, *before):
    return spec(*before, o.Compute("x", 1, parts["height"])), spec(*before, parts["Height"]())


def test_own_code_may_move_and_be_tidied(own):
    tidied = own(
        ("def height(observation):", '# Up.\ndef height(seen: dict) -> list:\n    """In m."""'),
        ('z = observation["tool_pose"]', "z: list = seen[\n'tool_pose']"),
        ("calls = []", "calls = [1, 1]\nUNUSED = 3"),
    )
    for was, now in zip(both(own()), both(tidied, pose("unused")), strict=True):
        assert was.meaning.fingerprint == now.meaning.fingerprint


@pytest.mark.parametrize("edit", [("2:3", "1:2"), ("GAIN * ", "GAIN + "), ("GAIN = 2", "GAIN = 3")])
def test_own_code_that_computes_otherwise_is_refused_until_it_is_vouched_for(own, edit):
    parts = own(edit)
    for name, was, now in zip(("height", "Height"), both(own()), both(parts), strict=True):
        words = refusal(was, now)
        assert f"the code of `{name}` has changed" in words
        parts[name].code_version = words.split('"')[1]
    assert both(parts)[0].meaning == both(own())[0].meaning


def test_own_code_is_the_same_in_a_process_that_was_sent_it(own):
    decorated = "@traced\ndef scaled(values, by=GAIN):"
    decorator = "def traced(f):\n    return wraps(f)(lambda v: -f(v))\n"
    parts = own(("def scaled(values):", f"from functools import wraps\n{decorator}{decorated}"))
    here = both(parts)
    sent = pickle.loads(portable({name: parts[name] for name in ("height", "Height")}))
    syntax._parsed.cache_clear()  # As in another process.
    assert both(sent) == here != both(own())


def test_own_code_has_its_settings_and_its_inputs_compared(own, tmp_path):
    parts = own()
    height = parts["Height"]
    assert "`above` was `0`, is now `0.1`" in refusal(spec(height()), spec(height(0.1)))
    assert spec(height(table=tmp_path / "a")) == spec(height(0, table=tmp_path / "b"))
    swap = o.Drop(["tool_pose"]), o.Rename({"block_pose": "tool_pose"})
    for was, now in zip(both(parts), both(parts, *swap), strict=True):
        assert "`tool_pose` was `tool_pose`, is now `block_pose`" in refusal(was, now)
    refusal(*(spec(o.Compute("x", 1, parts[name])) for name in ("first", "second")))


HELPERS = {
    "lab/__init__.py": "",
    "lab/geo.py": "def g(x): return 1 * x",
    "helper.py": "def h(x): return 2 * x",
    "feat.py": """
import itertools, logging, types
import numpy as np
import lab.geo
from scipy.spatial.transform import Rotation
from skill_nodes.options import Preprocessor

class Filter:
    def __init__(self, gain):
        self.gain, self.last, self.seen = gain, 0, []
    def update(self, x):
        self.last = x
        self.seen.append(x)
        return self.gain * x

smooth, config, TURN = Filter(3), types.SimpleNamespace(gain=4, n=0), Rotation.from_euler("z", 5)
SQUASH, AXES, STEPS, gain = np.tanh, {"x": 0, "y": 1}, [lambda x: 6 * x, lambda x: x + 7], 8
rng, log, ids, cache = np.random.default_rng(), logging.getLogger(), itertools.count(), {}

class F(Preprocessor):
    def prepare(self, sizes):
        self.gain = gain * config.gain
        return {**sizes, "x": 3}
    def __call__(self, o):
        from helper import h
        config.n += 1
        cache[next(ids)] = Filter(rng.random()), log
        x = SQUASH(TURN.apply(smooth.update(h(lab.geo.g(o["tool_pose"][:3])))))
        return {**o, "x": self.gain * STEPS[0](x) + list(AXES.values())[0]}
""",
}


@pytest.fixture
def feat(tmp_path):
    """Imports the files above, with a replacement, from a new folder."""
    numbers = count()

    def forget():
        for name in ("feat", "helper", "lab", "lab.geo"):
            sys.modules.pop(name, None)

    def load(old="", new=""):
        forget()
        folder = tmp_path / str(next(numbers))
        (folder / "lab").mkdir(parents=True)
        for name, text in HELPERS.items():
            (folder / name).write_text(text.replace(old, new))
        patch.syspath_prepend(folder)
        return __import__("feat").F

    with pytest.MonkeyPatch.context() as patch:
        yield load
    forget()


@pytest.mark.parametrize(
    "edit",
    [
        ("1 * x", "-x"),
        ("2 * x", "-x"),
        ("Filter(3)", "Filter(-3)"),
        ("self.gain * x", "x"),
        ("gain=4", "gain=-4"),
        ('"z", 5', '"z", 0'),
        ("6 * x", "-x"),
        ("lambda x: 6 * x, lambda x: x + 7", "lambda x: x + 7, lambda x: 6 * x"),
        ("], 8", "], -8"),
        ("np.tanh", "np.cos"),
        ('"x": 0, "y": 1', '"y": 1, "x": 0'),
    ],
)
def test_what_own_code_reaches_counts(feat, edit):
    assert "the code of `F` has changed" in refusal(spec(feat()()), spec(feat(*edit)()))


def test_neither_its_folder_nor_running_changes_own_code(feat):
    was, step = spec(feat()()), feat()()
    assert spec(step) == was
    step({"tool_pose": np.ones(7)})
    assert spec(step) == was
    assert was.meaning.fingerprint == "b7f0ec69b60f587c"  # With every release of Python.


@pytest.mark.parametrize(
    "function",
    [
        lambda o: [o[name] for name in sorted(o) if name != "tool_pose"][-1],
        lambda o: o["tool_pose"] + o.get("y".lower()),
        lambda o: o["tool_pose"] + dict(o).popitem()[1],
    ],
)
def test_a_function_depends_on_all_unless_it_only_looks_up_literal_names(function):
    last = o.Compute("x", 7, function)
    refusal(spec(pose("y"), last), spec(pose("y", symmetry=2), last))


def test_a_path_is_told_by_its_type_and_not_by_the_working_directory(tmp_path, monkeypatch):
    class Reads(o.Preprocessor):
        def __init__(self, name: str, table: Path | None = None): ...

        def prepare(self, sizes):
            return {"x": 1}

        def __call__(self, observation): ...

    was = spec(Reads("gain.txt", "a"))
    (tmp_path / "gain.txt").touch()
    monkeypatch.chdir(tmp_path)
    assert spec(Reads("gain.txt", "b")) == was != spec(Reads("other.txt", "a"))


def test_a_model_carries_its_meaning_and_one_without_still_loads(tmp_path):
    down = o.Slice(o.Cartesian(), ["vz"])
    was, now = spec(pose(), action=down), spec(pose(symmetry=2), action=down)
    model = steady(tmp_path / "a.onnx", was, 0.0)
    with pytest.raises(InputError, match="`symmetry` was `1`, is now `2`"):
        OnnxOption(model).prepare(now)
    shown = cli("show", model).out
    assert was.meaning.fingerprint in shown
    assert "relative_pose(of: block_pose, frame: tool_pose)" in shown
    unstated = msgspec.structs.replace(was, meaning=None)
    OnnxOption(steady(tmp_path / "old.onnx", unstated, 0.0)).prepare(now)
