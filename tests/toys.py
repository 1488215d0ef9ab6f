"""A small world and small options, for testing the language apart from any robot."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces

from skill_nodes import Option, Outcome, Procedure
from skill_nodes import options as o
from skill_nodes.runtime.local import LocalRuntime


class Sliders(gymnasium.Env):
    """Two points on a line, each moved by its own actuator. It ends when one passes 50."""

    observation_space = spaces.Dict(x=spaces.Box(-99, 99, (1,)), y=spaces.Box(-99, 99, (1,)))
    action_space = spaces.Dict(left=spaces.Box(-1, 1, (1,)), right=spaces.Box(-1, 1, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.y = 0.0, float(self.np_random.integers(2))
        return self.observe(), {}

    def step(self, action):
        self.x += float(action["left"][0])
        self.y += float(action["right"][0])
        return self.observe(), self.x + self.y, max(self.x, self.y) >= 50, False, {}

    def observe(self):
        return {"x": np.float32([self.x]), "y": np.float32([self.y])}


class Walk(Option):
    """Moves at `speed` for `steps` steps, and notes every call in `log`."""

    def __init__(self, steps: int = 2, succeeds: bool = True, speed: float = 1.0):
        self.steps, self.succeeds, self.speed, self.log = steps, succeeds, speed, []

    def start(self, observation, context):
        self.context = context
        self.log.append("start")

    def termination(self, observation):
        return self.context.elapsed >= self.steps

    def act(self, observation):
        self.log.append("act")
        return self.speed

    def outcome(self, observation):
        report = Outcome.success if self.succeeds else Outcome.failure
        heard = {**self.context.previous.data, **self.context.arguments}
        return report(self.context.skill, **{**heard, self.context.skill: self.context.run})

    def stop(self):
        self.log.append("stop")


class Wander(Option):
    """Random in its actions, its stop and its outcome, and swayed by all that it is told."""

    def start(self, observation, context):
        self.context = context
        self.bias = context.arguments.get("bias", 0) + context.previous.data.get("bias", 0)

    def termination(self, observation):
        return 0.35 if self.context.elapsed or self.context.skill != "left_a" else 0.0

    def act(self, observation):
        return self.context.rng.uniform(-1, 1) + self.bias

    def outcome(self, observation):
        luck = self.context.rng.random()
        report = Outcome.success if luck < 0.85 else Outcome.failure
        return report(heads=luck < 0.4, bias=luck / 5, seen=(observation["x"], observation["y"]))


class Planner(Option):
    """Each chunk counts up from a tenth of the number of chunks before it."""

    horizon = 4

    def __init__(self, steps: int = 99):
        self.steps, self.asked = steps, []

    def start(self, observation, context):
        self.context = context

    def termination(self, observation):
        return self.context.elapsed >= self.steps

    def act(self, observation):
        self.asked.append(self.context.episode.tick)
        return (len(self.asked) - 1) / 10 + np.arange(4)[:, None] / 100


class Gauge(Option):
    """A state machine of bound methods, which knows its result only once it has finished."""

    def start(self, observation, context):
        self.reject, self.stage = False, self._measure

    def _measure(self, observation):
        self.reject = observation["x"][0] > 1.5
        return 1

    def termination(self, observation):
        return observation["x"][0] > 2.5

    def act(self, observation):
        return self.stage(observation)

    def outcome(self, observation):
        return Outcome.success(reject=self.reject)


def skill(name, option=None, group="left", chunks=None, observers=(), **subtask):
    subtask = o.Subtask(**{"action": o.Actuators([group]), **subtask})
    return o.Skill(
        name, option or Walk(), subtask, learnable=True, chunks=chunks, observers=observers
    )


def toy(root, **settings):
    return Procedure(root, environment=Sliders, **settings)


def runtime_for(root, realtime=False, **settings):
    procedure = toy(root, **settings)
    world = procedure.make_world()
    procedure.prepare(world.spec)
    return LocalRuntime(procedure, world, realtime=realtime)


def run(root, seed=0, **settings):
    return runtime_for(root, **settings).run(seed)


def story(result):
    return [(run.name, run.outcome.status.name.lower(), run.ticks) for run in result.skills]


def random_forest(trees, concurrent):
    """One procedure that runs the tree which the argument `tree_N` picks."""
    rng = random.Random(trees)
    picky = o.Threshold("y", below=1.5)
    chosen = o.Choose("x", "axis", {"x": "x", "y": "y"})
    skills = {
        "left": [
            skill("left_a", Wander()),
            skill("left_b", Wander(), max_steps=3, observe=[chosen]),
        ],
        "right": [skill("right_a", Wander(), "right", start_when=picky)],
    }

    def grow(depth, groups):
        def below():
            return grow(depth - 1, groups)

        def leaf():
            return rng.choice(skills[rng.choice(groups)])

        def reading(flow):
            return o.Sequence([leaf(), o.If(o.Flag("seen"), flow(below()))])

        test = rng.choice([o.Flag("heads"), o.Previous("failed"), o.Threshold("x", above=0)])
        kinds = [
            lambda: o.Sequence([below(), below(), below()]),
            lambda: o.Fallback([below(), below()]),
            lambda: o.Repeat(below(), rng.randrange(4)),
            lambda: o.Retry(below(), 3),
            lambda: o.If(test, below(), rng.choice([None, below()])),
            *[lambda: o.Timeout(below(), rng.randrange(1, 7))] * 2,
            lambda: o.With({"bias": rng.random()}, below()),
            lambda: o.ForEach("axis", below(), rng.choices("xy", k=rng.randrange(3))),
            lambda: o.ForEach("axis", below(), items_from="order.axes"),
            lambda: reading(lambda phase: o.ForEach("place", phase, items_from="seen")),
            lambda: reading(lambda phase: o.With({}, phase, {"bias": "seen.-1.0"})),
        ]
        if "left" in groups:  # left_a always takes a step, so this loop cannot get stuck.
            loop = o.Not(o.Steps(6))
            kinds.append(lambda: o.While(loop, o.Sequence([skills["left"][0], below()])))
        if concurrent and len(groups) == 2:
            sides = [grow(depth - 1, ["left"]), grow(depth - 1, ["right"])] if depth else []
            kinds += [lambda: o.Concurrent(sides, rng.choice(["all", "any"]))] * 6
        return rng.choice(kinds)() if depth else leaf()

    branches = [o.If(o.Flag(f"tree_{n}"), grow(3, ["left", "right"])) for n in range(trees)]
    return toy(
        o.With({"axis": "x", "order": {"axes": ["y", "x"]}}, o.Sequence(branches)), max_ticks=25
    )
