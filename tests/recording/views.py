"""A procedure whose motion does not depend on its view, and random views to give it."""

import numpy as np

from skill_nodes import Option, Outcome, Procedure
from skill_nodes import options as o
from skill_nodes.skills.goals import Goal
from skill_nodes.skills.offset import Offset

SLIDE = o.Slice(o.Cartesian("tool", 0.2), ["tool_vx", "tool_vy", "tool_vz"])


class Sway(Option):
    """Moves at random, and hands on where it says to go next."""

    def __init__(self, steps=12):
        self.steps = steps

    def prepare(self, spec):
        self.size = len(spec.action.names)

    def start(self, observation, context):
        self.context = context

    def termination(self, observation):
        return self.context.elapsed >= self.steps

    def act(self, observation):
        return self.context.rng.uniform(-0.05, 0.05, self.size)

    def outcome(self, observation):
        return Outcome.success(goal=self.context.rng.random(2), hint=[self.context.run])


class Smooth(o.Preprocessor):
    """Has a memory without end, and reads its context."""

    def prepare(self, sizes):
        return {**sizes, "smooth": 1}

    def start(self, context):
        self.context, self.level = context, np.array([float(context.episode.seed)])

    def __call__(self, observation):
        age = self.context.elapsed_seconds + self.context.stamp("clock")
        self.level = 0.5 * self.level + observation["tool_pose"][2] + age
        return {**observation, "smooth": self.level}


def reach(observation):
    return np.linalg.norm(observation["tool_pose"][:3])


def swaying(observe=(), action=SLIDE, reward=(), task="tests.sensing:Watched"):
    subtask = o.Subtask(observe=observe, action=action, reward=reward)
    lead = o.Skill("lead", Sway(3), o.Subtask(action=SLIDE))
    sway = o.Skill("sway", Sway(), subtask, learnable=True)
    return Procedure(o.With({"gain": [2.5]}, o.Sequence([lead, o.Repeat(sway, 2)])), task=task)


def random_parts(seed):
    """A view and a reward."""
    rng = np.random.default_rng(seed)
    makers = [
        (o.RelativePose("moved", "tool_pose", None, "axes", int(rng.integers(1, 4))), ["moved"]),
        (Offset("still", "tool_pose"), ["still"]),
        (Goal("tool_pose", rng.permutation(3)[:2].tolist()), ["achieved_goal", "desired_goal"]),
        (o.Argument("gain", 1), ["gain"]),
        (o.Argument("hint", 1), ["hint"]),
        (o.Compute("reach", 1, reach), ["reach"]),
        (Smooth(), ["smooth"]),
    ]
    chosen = [makers[index] for index in rng.permutation(len(makers))[:4]]
    names = [name for _, made in chosen for name in made] + ["clock", "joint_velocities"]
    names = rng.permutation(names).tolist()
    stacked = rng.permutation([*names, "camera"])[:3].tolist()
    observe = [step for step, _ in chosen]
    observe += [o.Stack(name, int(rng.integers(1, 5))) for name in stacked]
    observe += [o.Merge("all", names[:2]), o.Keep(["all", *names[2:], *["camera"] * (seed % 2)])]
    reward = [
        o.SuccessReward(rng.random()),
        o.DistanceReward("all"),
        o.DistanceReward("joint_positions"),
        o.ConditionReward(o.Steps(int(rng.integers(1, 12)))),
    ]
    return {"observe": observe, "reward": reward}
