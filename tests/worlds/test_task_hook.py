"""What a task notes on every physics step belongs to the world's state."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from skill_nodes import InputError, Task, Verdict
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.profile import load_profile
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.batching import make_worlds
from skill_nodes.worlds.stand_in import Flaws, StandIn
from skill_nodes.worlds.task import add_solid

TURN = {"arm": np.full(7, 0.2)}


class Careless(Task):
    """It keeps its notes in every way that could leak from one episode into another."""

    times = []  # noqa: RUF012

    def __init__(self):
        self.steps = 0

    def reset(self, data, rng):
        self.rng = rng
        self.notes = {"joints": data.qpos, "tool": data.site("tool"), "sum": np.zeros(1)}
        self.source = (line for line in ())

    def after_physics_step(self, data):
        self.steps += 1
        self.times.append(data.time)
        self.notes["sum"] += self.notes["joints"][0] + self.notes["tool"].xpos[0]
        self.notes["sum"] += self.rng.random()
        if self.steps > 10:
            self.late = True

    def metrics(self, data):
        counts = {"steps": self.steps, "times": len(self.times), "late": hasattr(self, "late")}
        return counts | {"sum": self.notes["sum"]}


@dataclass(slots=True)
class Bounce(Task):
    """A ball hits the table and leaves it again between two ticks."""

    bumps: int = 0

    def build(self, scene):
        ball = scene.worldbody.add_body(name="ball", pos=(1, 1, 0.025))
        ball.add_freejoint(name="ball")
        add_solid(ball, name="ball", size=(0.02, 0, 0))

    def reset(self, data, rng):
        data.joint("ball").qvel[2] = -1.2

    def after_physics_step(self, data):
        if data.geom("ball").id in data.contact.geom:
            self.bumps += 1
            data.joint("ball").qpos[2] = 10

    def verdict(self, data):
        return Verdict(not self.bumps)


def world_of(task):
    return ArmWorld(load_profile("sawyer"), task())


def after(world, ticks):
    for _ in range(ticks):
        world.step(TURN)
    return world.verdict().metrics


def test_notes_start_afresh_and_are_saved_and_restored():
    world = world_of(Careless)
    world.reset(1)
    early, state = after(world, 2), world.save()
    late = after(world, 3)

    assert (early["steps"], early["late"], late["times"], late["late"]) == (8, 0, 20, 1)
    for seed in (None, 2, 1):
        if seed:
            world.reset(seed)
            assert after(world, 1)["times"] == 4
        world.restore(state)
        assert [after(world, 0), after(world, 3)] == [early, late]


def test_each_world_of_a_batch_keeps_its_own_notes():
    worlds = make_worlds(partial(world_of, Careless), 6, threads=1)
    for seed, world in enumerate(worlds.members):
        world.reset(seed)
    worlds.step_each(dict.fromkeys(range(6), TURN))
    alone = world_of(Careless)
    alone.reset(4)

    assert worlds.members[4].verdict().metrics == after(alone, 1)
    assert not alone.batchable
    assert world_of(Task).batchable


def test_a_bump_between_two_ticks_fails_the_episode_on_the_stand_in_too():
    world = world_of(Bounce)
    world.reset(0)
    world.step({})
    assert (world.verdict().success, world.data.ncon) == (False, 0)

    stand_in = StandIn(replace(load_hardware("sawyer"), objects={}), world, Flaws())
    assert world.verdict().success
    for step in range(4):
        stand_in.step(step / 200)
    assert not world.verdict().success


@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        (lambda self, data: self.peak, "task Hooked: AttributeError.*test_task_hook.py"),
        (lambda self, data: Verdict(False), "must return nothing"),
    ],
)
def test_a_mistake_in_the_hook_is_named(hook, expected):
    world = world_of(type("Hooked", (Task,), {"after_physics_step": hook}))
    world.reset(0)

    with pytest.raises(InputError, match=expected):
        world.step({})
