"""Cloning from demonstrations that wait, pause and disagree."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from skill_nodes import Option, Outcome
from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.blind_waits import BlindWaits
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.encoding import ActionCoding, VectorEncoder
from skill_nodes.learning.cloning.examples import make_examples
from skill_nodes.learning.cloning.nudges import Nudges
from skill_nodes.learning.cloning.waits import find_waits
from skill_nodes.learning.cloning.ways import WayDistance
from skill_nodes.learning.train import train
from skill_nodes.options import ActionSpec, Chunking, SkillSpec
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.runtime.job import Job, JobRunner
from tests.learning.support import served_success, whole

SPEC = SkillSpec("act", "toy", 50, {"x": 2}, ActionSpec(("v",), (-1.0,), (1.0,)))


def driven(*stretches):
    """Observations and actions for stretches of a velocity. The second observation is free."""
    actions = np.concatenate([np.full(steps, float(speed)) for steps, speed in stretches])[:, None]
    places = np.cumsum(actions) / 50 - actions[:, 0] / 50
    return np.column_stack((places, np.zeros_like(places))), actions


def hesitant(observations, actions):
    return np.flatnonzero(find_waits(observations, actions, SPEC).hesitant).tolist()


def examples_of(observations, actions, horizon=8):
    run = SimpleNamespace(
        ticks=np.arange(len(actions) - 1),
        observations=observations[:-1],
        next_observations=observations[1:],
        actions=actions[:-1],
        outcome=Outcome.success(),
    )
    return make_examples(run, SPEC, horizon)


@pytest.mark.parametrize("flaw", ["none", "noise", "slow sensor", "sag", "positions"])
def test_a_wait_at_the_start_and_a_pause_are_left_out_but_not_a_hold_at_the_end(flaw):
    observations, actions = driven((40, 0), (30, 0.5), (30, 0), (30, 0.5), (40, 0))
    noise = np.random.default_rng(0).normal(0, 5e-4, observations.shape)
    observations += {
        "noise": noise,
        "slow sensor": noise.repeat(3, 0)[: len(noise)],
        "sag": np.arange(len(noise))[:, None] * 2e-5,
    }.get(flaw, 0)
    if flaw == "positions":
        actions = 0.3 + observations[:, :1] + actions / 50

    assert hesitant(observations, actions) == [*range(40), *range(70, 100)]


def test_a_wait_is_kept_while_something_changes():
    observations, actions = driven((30, 0.5), (50, 0), (30, 0.5))
    observations[:, 1] = np.interp(np.arange(110), (30, 60), (0, 1))  # A gripper closes.

    assert hesitant(observations, actions) == list(range(60, 80))


def require_no_blind_wait(runs, spec=SPEC):
    blind = BlindWaits(spec)
    for run in runs:
        blind.add(find_waits(*run, spec).skipped)
    blind.require_none()


def test_a_timed_dwell_is_refused_and_many_pauses_of_any_length_are_not():
    rng = np.random.default_rng(0)

    def run(dwells):
        return driven(*(part for steps in dwells for part in ((9, 0.5), (steps, 0))), (9, 0.5))

    require_no_blind_wait(run(rng.integers(5, 20, 12)) for _ in range(20))
    with pytest.raises(InputError, match="waits for about 1 s"):
        require_no_blind_wait(run([rng.integers(5, 99), rng.integers(49, 51)]) for _ in range(20))


def test_a_countdown_before_every_run_is_left_out():
    runs = [driven((50, 0), (30, 0.5))] * 20

    require_no_blind_wait(runs)
    assert hesitant(*runs[0]) == list(range(50))


def test_a_wait_for_a_gripper_is_refused_unless_the_gripper_is_observed():
    spec = SkillSpec("act", "toy", 50, {"x": 2}, ActionSpec(("v", "grip"), (-1.0, 0.0), (1.0, 1.0)))

    def run(wait, observed):
        observations, actions = driven((30, 0.5), (wait, 0), (30, -0.5))
        steps = np.arange(len(actions))
        observations[:, 1] = observed * np.interp(steps, (30, 45), (0, 1))
        return observations, np.column_stack((actions, steps >= 30))

    require_no_blind_wait((run(wait, True) for wait in range(20, 60, 4)), spec)
    with pytest.raises(InputError, match="after it switches 'grip'"):
        require_no_blind_wait((run(wait, False) for wait in range(20, 60, 4)), spec)


def test_a_slower_chunk_goes_the_same_way_but_not_one_that_turns_or_stands():
    chunks = torch.tensor([[0.5, 0.5], [-1, 1], [0, 0]]).reshape(1, 3, 1, 2)

    def distances(velocities):
        ways = WayDistance(torch.zeros(2), torch.tensor([velocities] * 2))
        return ways(chunks, torch.ones(1, 1, 2), torch.ones(1, 1))[0].tolist()

    assert distances(velocities=True) == pytest.approx([0, 1, 1])
    assert distances(velocities=False) == [0, 0, 0]


def test_a_creeping_insertion_is_no_wait():
    assert hesitant(*driven((30, 0.3), (100, 0.002), (30, -0.3))) == []


def test_a_clone_is_taught_to_wait_for_a_lamp_and_never_to_anticipate_it():
    observations, actions = driven((55, 0), (30, 0.5))
    observations[40:, 1] = 1

    examples = examples_of(observations, actions)

    dark = examples.observations[:, 1] == 0
    assert dark.sum() == 40
    assert not examples.actions[dark].any()
    assert examples.actions[~dark].eq(0.5).all()


@pytest.mark.parametrize(("noise", "effect"), [(0, 0), (5e-4, 0.2), (0.3, 0.6)])
def test_an_input_that_only_noise_varied_stays_small_whatever_it_later_is(noise, effect):
    observations, actions = driven((200, 0.5))
    observations[:, 1] = np.random.default_rng(0).normal(3, noise, 200)
    encoder = VectorEncoder(SPEC, examples_of(observations, actions))

    features = encoder(torch.tensor([[0.0, 100.0], [2.2, -100.0]]))

    assert features[:, 1].abs().max() <= effect
    assert features[1, 0] > encoder(torch.tensor([[2.0, 3.0]]))[0, 0], "the other extrapolates"


def test_the_offset_between_two_poses_is_a_feature():
    spec = SkillSpec("act", "toy", 50, {"tool_pose": 7, "grip": 1, "cup_pose": 7}, SPEC.action)
    seen = torch.rand(50, 15, generator=torch.Generator().manual_seed(0))
    encoder = VectorEncoder(spec, SimpleNamespace(observations=seen, changes=seen * 0))

    assert encoder(seen)[:, 15:].sign().equal((seen[:, 8:11] - seen[:, :3]).sign())


def test_between_two_categories_lies_no_third():
    spec = ActionSpec(("turn",), (0.0,), (2.0,), discrete=True)
    actions = torch.tensor([[0.0], [2.0]])
    coding = ActionCoding(spec, actions)

    left, right = coding.encode(actions)

    assert coding.decode(torch.stack((left.lerp(right, 0.4), left.lerp(right, 0.6)))).equal(actions)


def test_a_nudge_is_undone_by_velocities_and_positions_are_not_nudged():
    observations, actions = driven((50, 0.5), (50, -0.2))
    moving, placing = (examples_of(observations, each) for each in (actions, observations[:, :1]))

    nudged, same = (Nudges(SPEC, each)(each, torch.tensor(0.1)) for each in (moving, placing))

    shift = (nudged.observations - moving.observations)[:, 0]
    assert shift.std() > 0.01
    assert (nudged.actions - moving.actions)[:, 0, 0] == pytest.approx(-shift / 0.3, abs=1e-4)
    assert same.observations.equal(placing.observations)
    assert same.actions.equal(placing.actions)


class Fork(gymnasium.Env):
    """Get past a post that stands straight ahead."""

    metadata = {"render_fps": 50}  # noqa: RUF012
    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = np.array([0, -1.0]), 0
        return np.float32(self.place), {}

    def step(self, action):
        self.place, self.steps = self.place + 0.05 * action, self.steps + 1
        past, hit = bool(self.place[1] > 0), bool(np.hypot(*self.place) < 0.3)
        return np.float32(self.place), 0.0, past or hit, self.steps > 80, {"is_success": past}


class Hesitant(Option):
    def start(self, observation, context):
        self.wait, self.side = context.rng.integers(20, 40), context.rng.choice((-1, 1))
        self.rng = context.rng

    def act(self, observation):
        self.wait -= 1
        return np.array([0.5 * self.side, self.rng.uniform(0.7, 0.9)]) * (self.wait < 0)


class Dwelling(Hesitant):
    def start(self, observation, context):
        super().start(observation, context)
        self.wait, self.steps = 0, 0

    def act(self, observation):
        self.steps += 1
        return super().act(observation) * (not 3 < self.steps <= 28)


def test_a_script_that_dwells_is_cloned_only_if_the_dwell_may_go(record, out):
    procedure = whole(Fork, Dwelling())
    bags = [record(procedure, 5)]

    with pytest.raises(InputError, match=r"about 0\.5 s.*skip_blind_waits"):
        train(procedure, "act", out, CloningConfig(updates=0), bags=bags)
    assert not out.exists()
    figures = train(
        procedure, "act", out, CloningConfig(updates=0, skip_blind_waits=True), bags=bags
    )
    assert figures["hesitant_steps_left_out"] == 5 * 25


def test_a_clone_sets_off_at_once_and_takes_either_way_by_its_seed(record, out):
    procedure = whole(Fork, Hesitant())
    config = CloningConfig(updates=300, hidden=(32, 32), batch_size=64, evaluation_episodes=0)
    figures = train(procedure, "act", out, config, bags=[record(procedure, 20)])

    def ends(chunks=None):
        served, steps = procedure.with_models({"act": out}), []
        served.skill("act").chunks = chunks or Chunking()
        served.skill("act").observers.append(steps.append)
        runner = JobRunner(Job("unused"), served)
        for seed in range(12):
            runner.run(seed)
        return [step.next_observation["observation"][0] for step in steps if step.outcome]

    assert figures["hesitant_steps_left_out"] > 20 * 20
    assert served_success(procedure, out, 20) == 1
    assert set(np.sign(ends())) == {-1, 1}
    assert ends() == ends(Chunking(OnnxOption(out).info.replan_after))
    assert ends() != ends(Chunking(replan_after=1000))
