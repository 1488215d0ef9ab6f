"""DAgger and privileged critics, on a student that sees less than its teacher."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import skill_nodes
from skill_nodes import InputError, Option, Procedure, Task, sensor
from skill_nodes import options as o
from skill_nodes.learning.dagger.config import DaggerConfig
from skill_nodes.learning.dagger.lesson import Lesson
from skill_nodes.learning.dagger.trainer import DaggerTrainer
from skill_nodes.learning.reinforcement.learners import LEARNERS
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.replay_buffer import as_rows
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.learning.train import train
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.skills.motion import Constant
from tests.learning.support import served_success, small, whole


class Dock(gymnasium.Env):
    """Stop near zero. `gauge` is the place with its sign turned, and `lamp` shows it as a bar."""

    observation_space = spaces.Dict(
        place=spaces.Box(-9, 9, (1,)),
        gauge=spaces.Box(-99, 99, (1,)),
        lamp=spaces.Box(0, 255, (16, 16, 1), np.uint8),
    )
    action_space = spaces.Box(-0.2, 0.2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.choice([-1, 1]) * self.np_random.uniform(0.5, 1)
        return self.observe(), {"is_success": False}

    def step(self, action):
        self.place += action.item()
        return self.observe(), 0.0, False, False, {"is_success": abs(self.place) < 0.15}

    def observe(self):
        lamp = np.zeros((16, 16, 1), np.uint8)
        lamp[:, : int(np.clip(8 + 7 * self.place, 0, 16))] = 255
        place = np.float32([self.place])
        return {"place": place, "gauge": -10 * place, "lamp": lamp}


class Pilot(Option):
    def termination(self, observation):
        return abs(observation["place"][0]) < 0.08

    def act(self, observation):
        return -observation["place"] / 2


class Remembers(Pilot):
    """Its memory is of what it saw, and its noise is drawn on every tick."""

    def start(self, observation, context):
        self.side, self.rng = np.sign(observation["place"]), context.rng

    def act(self, observation):
        return -self.side * self.rng.uniform(0.05, 0.15)


class Reckons(Option):
    """Takes its own actions for done."""

    def start(self, observation, context):
        self.place = observation["place"]

    def termination(self, observation):
        return abs(self.place[0]) < 0.08

    def act(self, observation):
        action = np.clip(-self.place, -0.1, 0.1)
        self.place = self.place + action
        return action


def docking(teacher=Pilot, sees="gauge"):
    procedure = whole(Dock, observe=[o.Keep([sees])], reward=[o.SuccessReward()], max_steps=20)
    procedure.skill("act").teacher = o.Teacher(teacher and teacher(), [o.Keep(["place"])])
    return procedure


QUICK = {"hidden": (32, 32), "learning_rate": 0.01, "environments": 2, "evaluation_episodes": 8}
QUICK |= {"steps": 300, "warmup": 100, "updates": 100, "updates_per_step": 0.5}


def quick(**settings):
    return DaggerConfig(**QUICK | settings)


def test_a_student_learns_to_act_and_to_stop_and_can_then_teach_another(out, tmp_path):
    figures = train(docking(), "act", out, quick())

    assert figures["best_success"] == 1
    assert served_success(docking(), out, 20) >= 0.8
    assert OnnxOption(out).info.spec.observations == {"gauge": 1}

    second, procedure = tmp_path / "second.onnx", docking(sees="place")
    procedure.skill("act").teacher = o.Teacher(observe=[o.Keep(["gauge"])])
    settings = QUICK | {"evaluation_episodes": "auto"}
    skill_nodes.train(
        procedure,
        "act",
        algo="dagger",
        teacher=out,
        out=second,
        set=settings,
    )
    assert served_success(docking(sees="place"), second, 20) >= 0.8
    assert OnnxOption(second).info.provenance["teacher"]["name"] == out.name


def test_the_labels_are_the_teachers_for_states_that_only_the_student_reaches():
    lesson = Lesson(docking(), "act", None, None)

    def flee(rows):
        return np.tile(np.float32([0.2, 0]), (len(rows), 1))

    (run,) = Rollouts(lesson, 1).run(flee, [3])

    examples = lesson.examples(run.observations[:-1])
    places = -examples.observations / 10
    assert places.max() > 2
    torch.testing.assert_close(examples.actions[:, 0], (-places / 2).clamp(-0.2, 0.2))


def test_an_interrupted_run_with_bags_and_images_ends_as_an_unbroken_one(
    out, tmp_path, monkeypatch
):
    procedure, bag = docking(sees="lamp"), tmp_path / "bag"
    skill_nodes.run(procedure, episodes=3, runtime="local", use={"act": "teacher"}, record=bag)
    config = quick(steps=100, warmup=30, updates=4, updates_per_step=0.05, evaluate_every=50)
    unbroken = train(procedure, "act", tmp_path / "unbroken.onnx", config, bags=[bag])

    def interrupted(trainer, evaluate=DaggerTrainer.evaluate):
        if trainer.progress.history:  # With examples on disk that the checkpoint does not know.
            raise KeyboardInterrupt
        return evaluate(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DaggerTrainer, "evaluate", interrupted)
        train(procedure, "act", out, config, bags=[bag])
    resumed = train(procedure, "act", out, config, resume=True)

    assert resumed["recorded_steps"] == unbroken["recorded_steps"] > 0
    for ours, theirs in zip(resumed["history"], unbroken["history"], strict=True):
        assert ours | {"cpu_seconds": 0} == theirs | {"cpu_seconds": 0}


def test_a_teacher_may_remember_what_it_saw_but_not_what_it_did():
    assert Lesson(docking(Remembers), "act", None, None).teacher_spec.observations == {"place": 1}
    with pytest.raises(InputError, match=r"Reckons cannot teach.*own earlier actions"):
        Lesson(docking(Reckons), "act", None, None)


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"algo": "bc", "teacher": "a.onnx"}, "--teacher does not apply to bc, only to dagger"),
        ({"algo": "dagger", "start_from": "a.onnx"}, "--start-from does not apply to dagger"),
        ({"algo": "dagger", "horizon": 4}, "one tick at a time"),
        ({"algo": "sac", "set": {"critic_observes": "plaice"}}, "unknown observation 'plaice'"),
        ({"algo": "dqn", "set": {"critic_observes": "place"}}, "only to sac, td3, ddpg, ppo"),
    ],
)
def test_what_cannot_work_is_refused(out, request_, problem):
    with pytest.raises(InputError, match=problem):
        skill_nodes.train(docking(), "act", out=out, **request_)


@pytest.mark.parametrize(
    ("algo", "observes"), [("sac", "teacher"), ("td3", "place"), ("ppo", "place")]
)
def test_a_critic_reads_what_the_policy_never_does(algo, observes):
    problem = Problem(docking(), "act", None, small(algo, critic_observes=observes))
    learner = LEARNERS[algo](problem, problem.config)
    (run,) = Rollouts(problem, 1).run(lambda rows: np.float32([[1]]), [0])
    np.testing.assert_allclose(run.observations[:, 0], -10 * run.observations[:, 1], rtol=1e-5)
    rows, misled = as_rows(run), as_rows(run)
    misled["observation"][:, 1] *= -1

    true, false = (learner.minibatch(each).features for each in (rows, misled))

    assert torch.equal(learner.policy.greedy(true), learner.policy.greedy(false))
    actions = torch.zeros(len(rows), 1)
    value = learner.value if algo == "ppo" else lambda seen: learner.critic(seen, actions)
    assert not torch.equal(value(true), value(false))


@pytest.mark.parametrize("algo", ["ddpg", "ppo"])
def test_the_file_of_such_a_policy_takes_the_skills_view_alone(algo, out):
    config = small(algo, critic_observes="teacher", steps=60, evaluation_episodes=1, warmup=20)

    train(docking(), "act", out, replace(config, rollout_steps=64) if algo == "ppo" else config)

    assert OnnxOption(out).run(np.zeros((2, 1)))[0].shape == (2, 1, 1)


class Secretive(Task):
    @sensor(1, privileged=True)
    def secret(self, data):
        return [7.0]


def secretive(*seen):
    subtask = o.Subtask(
        observe=[o.Keep(seen)], reward=[o.DistanceReward("secret")], succeed_when=o.Steps(2)
    )
    teacher = o.Teacher(Constant(), [o.Keep(["gripper_position", "secret"])])
    return Procedure(o.Skill("act", Constant(), subtask, teacher=teacher), Secretive)


def test_each_labelled_step_keeps_what_only_the_teacher_knew():
    lesson = Lesson(secretive("tool_pose"), "act", None, None)

    (run,) = Rollouts(lesson, 1).run(lambda rows: np.zeros((1, lesson.action_size)), [0])

    assert lesson.examples(run.observations[:-1]).privileged.tolist() == [[7], [7]]


def test_hardware_takes_a_policy_whose_critic_and_reward_were_privileged_but_no_other(out):
    world = load_hardware("sawyer").world_spec()
    config = small(critic_observes="secret", steps=1, environments=1, evaluation_episodes=0)

    train(secretive("tool_pose"), "act", out, config)
    secretive("tool_pose").with_models({"act": out}).prepare(world, real=True)

    train(secretive("tool_pose", "secret"), "act", out, config)
    for seen in (["tool_pose"], ["tool_pose", "secret"]):
        with pytest.raises(InputError, match="only a simulation knows"):
            secretive(*seen).with_models({"act": out}).prepare(world, real=True)


def test_a_teacher_that_lacks_a_view_of_its_own_is_told_where_to_get_one():
    procedure = docking()
    procedure.skill("act").teacher = o.Teacher(Pilot())

    with pytest.raises(InputError, match=r"until `teacher` has an `observe`: KeyError: 'place'"):
        Lesson(procedure, "act", None, None)
