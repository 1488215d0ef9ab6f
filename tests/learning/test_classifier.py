"""A learned judge: what it is trained on, and where it is used."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import skill_nodes
from skill_nodes import Classifier, Context, InputError, Option, Procedure, Task, Verdict, sensor
from skill_nodes.cli.main import main
from skill_nodes.doctor.skills import check_skills
from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.classifier.marks import MarkedEpisodes
from skill_nodes.learning.classifier.threshold import RatedEpisode, choose_threshold, count_errors
from skill_nodes.learning.classifier.view import image_steps
from skill_nodes.learning.common.export import export_classifier
from skill_nodes.learning.common.logs import Curves
from skill_nodes.options import (
    Actuators,
    ConditionReward,
    Keep,
    Not,
    Outcome,
    Rename,
    Resize,
    Skill,
    Stack,
    Subtask,
    WorldSpec,
)
from skill_nodes.options.context import Episode, SkillRun
from skill_nodes.options.interventions import HALTED
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.policies.classifier import ClassifierFile, prepare_view
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.runtime.job import Job
from tests.hardware.bench import Bench

FLOOR = 24
SEEN = ["picture", "clock", "true_reach"]
SEEDS = {"episodes": 10, "seed": 5000, "runtime": "local", "workers": 1}


class Peg(Task):
    """A peg sinks to the floor in four ticks, or sticks a little short. A picture shows which."""

    def reset(self, data, rng):
        self.reach = FLOOR - 4 * int(rng.integers(2))
        self.background = rng.integers(20, 60, (32, 32, 3), np.uint8)

    @sensor(1)
    def clock(self, data):
        return [round(50 * data.time)]

    @sensor((32, 32, 3), "uint8")
    def picture(self, data):
        picture = self.background.copy()
        picture[: min(6 * round(50 * data.time), self.reach), 12:20] = 220
        return picture

    @sensor(1, privileged=True)
    def true_reach(self, data):
        return [self.reach]

    def verdict(self, data):
        return Verdict(self.reach == FLOOR)


class UnjudgedPeg(Peg):
    def verdict(self, data):
        return Verdict()


class Sink(Option):
    def termination(self, observation):
        return float(observation["clock"][0] >= 4)

    def act(self, observation):
        return [0.0]


def peg(task=Peg, judge=None, **subtask):
    # The skill's own picture is of no use to a classifier, which must read the world's.
    observe = [Resize("picture", 16, 16), Stack("picture", 2), Keep(SEEN)]
    subtask = Subtask(observe=observe, action=Actuators(["gripper"]), **subtask)
    return Procedure(Skill("sink", Sink(), subtask, learnable=True), task, judge=judge)


def trained(bag, out, procedure=None, updates=60, **settings):
    settings = {"batch_size": 16, "image_shift": 0, "hidden": 16, **settings}
    named = {"bags": bag, "out": out, "updates": updates, "set": settings}
    return skill_nodes.train(procedure or peg(), "sink", algo="classifier", **named)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peg") / "bag"
    skill_nodes.run(peg(), episodes=56, runtime="local", workers=1, record=folder)
    return folder


@pytest.fixture(scope="module")
def training(bag):
    out = bag.with_name("seated.onnx")
    return trained(bag, out, peg(succeed_when=Classifier(out)))


@pytest.fixture
def judge(training):
    return Classifier(training.model)


def successes(procedure):
    return [each.success for each in skill_nodes.run(procedure, **SEEDS).episodes]


@pytest.fixture(scope="module")
def truth():
    return successes(peg())


def test_training_counts_its_errors_on_episodes_that_set_nothing(training):
    expected = {
        "observes": ["clock", "picture"],
        "training_episodes": 40,
        "validation_episodes": 8,
        "tested_failures": 5,
        "false_successes": 0,
        "tested_successes": 3,
        "missed_successes": 0,
    }
    assert {name: training.figures[name] for name in expected} == expected
    assert str(ClassifierFile(training.model).info.spec.types["picture"]) == "uint8[16, 16, 3]"


def test_it_gives_the_verdict_only_where_the_world_gives_none(judge, truth):
    assert successes(peg(UnjudgedPeg)) == [True] * len(truth) != truth
    assert successes(peg(UnjudgedPeg, judge)) == truth
    assert successes(peg(judge=Not(judge))) == truth


def test_it_ends_a_skill_and_pays_it(judge, truth):
    sent, steps = pickle.loads(pickle.dumps(judge)), []
    procedure = peg(succeed_when=sent, reward=[ConditionReward(judge, 2)])
    procedure.skill("sink").observers.append(steps.append)

    episodes = skill_nodes.run(procedure, **SEEDS).episodes

    assert [each.outcome.text == "seated.onnx sees a success" for each in episodes] == truth
    assert [step.reward for step in steps] == [r for won in truth for r in (0, 0, 0, 2 * won)]


def test_a_resumed_run_ends_as_an_unbroken_one(bag, training, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Curves, "add", interrupt)
        trained(bag, tmp_path / "again.onnx", evaluate_every=30)

    resumed = skill_nodes.train(peg(), "sink", out=tmp_path / "again.onnx", resume=True)

    assert resumed.figures["threshold"] == training.figures["threshold"]


def test_too_few_of_either_verdict_are_refused(bag, tmp_path):
    curated = str(tmp_path / "fewer.yaml")
    assert main(["bag", "judge", str(bag), "0-49", "--as", "success", "--out", curated]) == 0

    with pytest.raises(InputError, match=r"20 failed episodes, but these bags have 5\d and \d;"):
        trained(curated, tmp_path / "few.onnx")


def test_a_classifier_that_cannot_tell_is_not_saved(bag, tmp_path):
    with pytest.raises(InputError, match="cannot tell any held-out success from the failed"):
        trained(bag, tmp_path / "blind.onnx", observes="clock", updates=30)
    assert not (tmp_path / "blind.onnx").exists()


def test_only_the_end_of_a_success_is_a_positive_and_only_last_runs_count(bag, tmp_path):
    skill = Job(peg()).skill_to_learn("sink")
    runs = skill_nodes.load_runs(peg(), "sink", bags=bag)
    won = next(run for run in runs if run.result.success)
    own, other = won.result.skills[0], SkillRun("rescue", Outcome.success(), 1)
    failed = Outcome.failure()
    silent = [
        replace(won, result=None),
        replace(won, result=replace(won.result, judged=False, success=False)),
        replace(won, result=replace(won.result, outcome=HALTED)),
        replace(won, result=replace(won.result, skills=(own, own))),
        replace(won, outcome=failed, result=replace(won.result, skills=(own, other))),
    ]
    runs += [replace(run, episode=number) for number, run in enumerate(silent)]

    marked = MarkedEpisodes(runs, skill.spec, ClassifierConfig(), tmp_path)

    def clocks(rows):
        return marked.examples.take(rows).observations[:, 0].tolist()

    assert marked.left_out == len(silent)
    parts = marked.training, marked.calibration, marked.test
    assert sorted(each.seed for part in parts for each in part) == list(range(56))
    for each in marked.test:
        assert clocks(each.ends) == [4]
        assert clocks(each.negatives) == ([0, 1] if each.success else [0, 1, 2, 3, 4])


def test_the_threshold_is_above_every_held_out_negative_even_if_successes_are_missed():
    won, lost = SimpleNamespace(success=True), SimpleNamespace(success=False)
    rated = [(won, -9, 2), (won, 1, 7), (won, -9, 9), (lost, 3, -5), (lost, -2, -2)]
    rated = [RatedEpisode(*each) for each in rated]

    assert choose_threshold(rated) == 5
    assert list(count_errors(rated, 5).values()) == [2, 0, 3, 1, 0]
    assert list(count_errors(rated, 0).values()) == [2, 1, 3, 0, 1]


def test_it_is_never_taken_for_a_skill_nor_a_skill_for_it(training, capsys):
    with pytest.raises(InputError, match="is a classifier, not a skill; name it in the condition"):
        skill_nodes.run(peg(), use={"sink": training.model}, **SEEDS)
    *_, finding = check_skills(peg(), None, None, {"sink": training.model})
    assert finding.status == "error" and "is a classifier" in finding.text

    assert main(["show", str(training.model)]) == 0
    shown = capsys.readouterr().out
    assert "of success after sink" in shown and "resize(" in shown and "actions" not in shown

    skill = Classifier(next(SHIPPED.parents[2].glob("models/*.onnx")))
    with pytest.raises(InputError, match="is a skill, not a classifier; give it to --use"):
        skill_nodes.run(peg(judge=skill), **SEEDS)


def test_it_is_refused_where_its_inputs_are_missing_changed_or_privileged(judge):
    world = peg().make_world().spec
    picture = world.types["picture"]

    def prepare(**types):
        sizes = {name: kind.size for name, kind in types.items()}
        judge.prepare(sizes, WorldSpec(world.robot, world.rate, sizes, {}, types=types))

    clock = world.types["clock"]
    prepare(picture=picture, clock=clock)
    with pytest.raises(InputError, match="unknown observation 'picture'"):
        prepare(clock=clock)
    with pytest.raises(InputError, match=r"another meaning.*uint8\[48, 48, 3"):
        prepare(picture=ObservationSpec((48, 48, 3), "uint8"), clock=clock)
    with pytest.raises(InputError, match="cannot see 'clock', which is privileged"):
        prepare(picture=picture, clock=ObservationSpec((1,), privileged=True))


class Credulous(torch.nn.Module):
    """Sees a success in anything, even in NaN."""

    def forward(self, observation, **images):
        rows = sum(each.flatten(1).float().sum(1) for each in (observation, *images.values()))
        return torch.where(rows < -1e9, -1.0, 1.0)


def credulous(path, world, *names):
    spec = prepare_view("any", [Keep(names)], world)
    images = {name: torch.ones(2, *kind.shape).byte() for name, kind in spec.arrays.items()}
    samples = {"observation": torch.ones(2, spec.observation_size), **images}
    export_classifier(Credulous(), spec, path, samples, {}, (), 0.0)
    return path


def test_a_stale_blank_or_broken_input_is_never_a_success(tmp_path):
    world = peg().make_world()
    judge = Classifier(credulous(tmp_path / "yes.onnx", world.spec, "picture", "clock"))
    judge.prepare(world.spec.observations, world.spec)
    seen = world.reset(0)

    def holds(age=0.0, **changed):
        return judge({**seen, **changed}, Context(Episode(0, stamps={"picture": -age})))

    assert holds() and holds(age=0.2)
    assert not holds(age=0.3)
    assert not holds(picture=0 * seen["picture"])
    assert not holds(clock=np.array([np.nan]))


def test_it_judges_a_real_arm_unless_the_readings_are_stale(tmp_path):
    plain = load_hardware("sawyer")
    model = credulous(tmp_path / "yes.onnx", plain.world_spec(), "block_pose")
    profile = (SHIPPED / "sawyer.yaml").read_text() + "judge: {condition: {classifier: yes.onnx}}"
    (tmp_path / "cell.yaml").write_text(profile)
    own = load_hardware(path=tmp_path / "cell.yaml")
    assert own.judged_by(Classifier(tmp_path / "other.onnx")) is own

    for hardware in own, plain.judged_by(Classifier(model)):
        bench = Bench(hardware)
        bench.reset(0)
        assert bench.arm.verdict().success is True
        bench.mute = True
        bench.run({}, ticks=20)
        with pytest.raises(skill_nodes.FaultError):
            bench.arm.verdict()


def test_it_takes_the_crops_and_resizes_of_an_image_that_the_skill_has_renamed():
    swap = Rename({"left": "right", "right": "left"})
    observe = [Resize("left", 32, 32), swap, Resize("left", 24, 24), Resize("right", 16, 16)]

    steps = [step.settings for step in image_steps(observe, ["left"])]

    assert [(each["name"], each["width"]) for each in steps] == [("left", 32), ("left", 16)]
