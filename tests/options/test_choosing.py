"""`choose`, wherever a view is used: live, in bags, in environments, in models and on hardware."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import skill_nodes
from skill_nodes import InputError, Procedure
from skill_nodes import options as o
from skill_nodes.errors import FaultError
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import Constant
from skill_nodes.worlds.imperfections import Imperfections
from tests.hardware.bench import Bench
from tests.options.test_batches import world
from tests.recording.views import SLIDE, Sway
from tests.toys import story

PARTS = ["target", "block", "target"]
KEEP = o.Keep(["part_pose"])


def choice(among=("block", "target"), by="part"):
    return o.Choose("part_pose", by, among)


def visiting(*observe, option=None, **settings):
    subtask = o.Subtask(observe=observe, action=SLIDE, max_steps=20)
    visit = o.Skill("visit", option or Sway(6), subtask, learnable=True)
    loop = o.ForEach("part", visit, items_from="parts")
    return Procedure(loop, task="pick_place", arguments={"parts": PARTS}, **settings)


def spec_of(*observe, types=None):
    spec = world()
    spec = msgspec.structs.replace(spec, types=spec.types | (types or {}))
    return o.Subtask(observe=[*observe, KEEP]).prepare("visit", spec)


def test_a_bag_holds_the_chosen_values_with_their_stamps_and_serves_a_later_choice(tmp_path):
    late = Imperfections(delay={"block_pose": 0.06}, noise={"block_pose": 0.001})
    view = choice(), o.Stack("part_pose", 2), KEEP
    for name, observe in (("chosen", view), ("plain", [o.Keep(["tool_pose"])])):
        procedure = visiting(*observe, imperfections=late)
        skill_nodes.run(procedure, runtime="local", record=tmp_path / name)

    recorded = skill_nodes.load_runs(bags=tmp_path / "chosen")
    derived = skill_nodes.load_runs(visiting(*view), "visit", bags=tmp_path / "plain")

    for part, live, again in zip(PARTS, recorded, derived, strict=True):
        seen = again.world.observations[f"{part}_pose"]
        assert np.array_equal(live.observations[:, 7:], seen[:-1])
        assert np.array_equal(live.observations, again.observations)
        assert np.array_equal(live.stamps["part_pose"], again.stamps["part_pose"])
        ages = live.ticks / 50 - live.stamps["part_pose"]
        assert ages == pytest.approx(0.06 if part == "block" else 0)


def test_a_script_is_told_when_its_own_part_was_measured():
    class Timing(Constant):
        def outcome(self, observation):
            now = self._context.episode.tick / 50
            return skill_nodes.Outcome.success(age=round(now - self._context.stamp("part_pose"), 6))

    late = Imperfections(delay={"block_pose": 0.06})
    procedure = visiting(choice(), option=Timing(steps=4), imperfections=late)

    (episode,) = skill_nodes.run(procedure, runtime="local").episodes

    assert [run.outcome.data["age"] for run in episode.skills] == [0, 0.06, 0]


def test_an_environment_takes_the_parts_in_turn_alone_and_in_a_batch():
    procedure = visiting(choice(), KEEP, option=Constant())
    procedure.skill("visit").subtask.succeed_when = o.Steps(20)
    alone = skill_nodes.make_env(procedure, "visit", bank=1)
    batch = skill_nodes.make_vector_env(procedure, "visit", num_envs=8, bank=1)
    assert alone.takes_batches
    seen, rows = alone.reset(seed=0)[0], batch.reset(seed=0)[0]

    for step in range(100):
        part = PARTS[step // 20 % 3]
        assert np.array_equal(seen, np.float32(alone.runtime.observation[f"{part}_pose"]))
        assert np.array_equal(seen, rows[0])
        seen, _, over, _, _ = alone.step(np.zeros(3))
        seen, rows = alone.reset()[0] if over else seen, batch.step(np.zeros((8, 3)))[0]


def test_a_model_serves_a_part_that_is_added_but_not_another_meaning():
    trained = spec_of(choice(["block"]))
    in_mm = {"block_pose": o.ObservationSpec((7,), unit="mm")}
    in_m = {"block_pose": o.ObservationSpec((7,), unit="m")}

    spec_of(choice(["target", "block"])).require_match(trained, "it")
    for now, was, expected in [
        (spec_of(choice(["block"], by="slot")), trained, "`by` was `part`, is now `slot`"),
        (spec_of(choice({"block": "target_pose"})), trained, "was `block_pose`, is now `target_"),
        (*(spec_of(choice(["block"]), types=each) for each in (in_mm, in_m)), "was `m`, is now"),
    ]:
        with pytest.raises(InputError, match=expected):
            now.require_match(was, "it")


def test_the_choices_must_be_alike_and_one_privileged_one_makes_it_privileged():
    secret = {"target_pose": o.ObservationSpec((7,), privileged=True)}
    assert spec_of(choice(), types=secret).types["part_pose"].privileged

    with pytest.raises(InputError, match="the frame of 'block_pose' is '' and that of"):
        spec_of(choice(), types={"target_pose": o.ObservationSpec((7,), frame="camera")})
    with pytest.raises(InputError, match="unknown observation 'nut_pose'"):
        spec_of(choice(["block", "nut"]))
    with pytest.raises(InputError, match="1 to 100 choices, not 0"):
        choice([])


@pytest.fixture(scope="module")
def cell():
    return replace(load_hardware(), intermittent=("block",))


def test_on_hardware_only_the_chosen_part_must_be_in_sight(cell):
    bench, procedure = Bench(cell, hidden=["block"]), visiting(choice(), KEEP)
    procedure.prepare(bench.spec, real=True)

    result = LocalRuntime(procedure, bench).run(0)

    assert story(result) == [("visit", "succeeded", 6), ("visit", "failed", 0)]
    assert result.outcome.text == "block_pose is stale: not seen for over 0.25 s"
    assert bench.arm.hindrance is None
    bench.hidden = ["target"]
    bench.run({}, ticks=20)
    assert "target pose" in bench.arm.hindrance


def test_a_part_that_vanishes_ends_its_skill_in_time_and_no_judge_goes_by_it(cell):
    bench = Bench(cell.judged_by(o.Threshold("block_pose", above=0)))
    procedure = visiting(choice(), KEEP, option=Constant())
    procedure.prepare(bench.spec, real=True)
    runtime = LocalRuntime(procedure, bench, {"parts": ["block"]})
    runtime.begin(0)
    bench.hidden = ["block"]

    result = runtime.finish()

    assert "stale" in result.outcome.text
    assert 8 <= result.ticks <= 14
    with pytest.raises(FaultError, match="block pose"):
        bench.arm.verdict()


def low(observation):
    return observation["block_pose"][2] < 0.1


@pytest.mark.parametrize(
    "make",
    [
        lambda visit: visit(observe=[choice()]),
        lambda visit: visit(observe=[o.RelativePose("part_pose", "block_pose"), KEEP]),
        lambda visit: visit(observe=[choice(), KEEP], fail_when=o.Not(o.Holds(low))),
        lambda visit: o.If(o.Threshold("block_pose", above=0), visit(observe=[choice(), KEEP])),
    ],
)
def test_nothing_else_may_read_a_part_that_can_be_out_of_sight(cell, make):
    root = make(lambda **parts: o.Skill("visit", Constant(), o.Subtask(**parts)))

    with pytest.raises(InputError, match="'block_pose', which is known to be fresh only"):
        Procedure(root).prepare(cell.world_spec(), real=True)
