"""CPU time per step of a four-phase sequence, beside DeepMind's AgentFlow at its defaults.

Each phase runs 50 steps, keeps 3 of 9 observations and gives a constant action of 8 values. The
world costs nothing. AgentFlow 0.10.0 must be importable; docs/reference/figures.md says how.
"""

import logging
import time
from collections.abc import Callable
from statistics import median

import dm_env
import numpy as np
from dm_env import specs
from dm_robotics import agentflow
from dm_robotics.agentflow.options.basic_options import FixedOp
from dm_robotics.agentflow.preprocessors.observation_transforms import RetainObservations
from dm_robotics.agentflow.preprocessors.timestep_preprocessor import CompositeTimestepPreprocessor
from dm_robotics.agentflow.spec_utils import TimeStepSpec
from dm_robotics.agentflow.subtasks.parameterized_subtask import ParameterizedSubTask
from dm_robotics.agentflow.subtasks.subtask_termination import MaxStepsTermination

from skill_nodes import Procedure
from skill_nodes.options import Keep, Sequence, Skill, Steps, Subtask
from skill_nodes.options.spec import ActionSpec, WorldSpec
from skill_nodes.options.world import World
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import Constant

PHASES, STEPS, ROUNDS = 4, 50, 100
OBSERVATION = {f"sensor_{number}": np.zeros(3) for number in range(9)}
KEPT = list(OBSERVATION)[:3]
ACTION = np.zeros(8)


class StillWorld(World):
    spec = WorldSpec(
        "still",
        50,
        dict.fromkeys(OBSERVATION, 3),
        {"arm": ActionSpec(tuple("abcdefgh"), (-1.0,) * 8, (1.0,) * 8)},
    )

    def reset(self, seed):
        return OBSERVATION

    def step(self, command):
        return OBSERVATION


def ours() -> Callable[[], int]:
    subtask = Subtask(observe=[Keep(KEPT)], succeed_when=Steps(STEPS))
    skills = [Skill(f"phase{number}", Constant(ACTION), subtask) for number in range(PHASES)]
    procedure = Procedure(Sequence(skills))
    procedure.prepare(StillWorld.spec)
    runtime = LocalRuntime(procedure, StillWorld())
    return lambda: runtime.run(seed=0).ticks


def theirs() -> Callable[[], int]:
    scalar = specs.Array((), np.float64)
    seen = TimeStepSpec(
        {name: specs.Array((3,), np.float64) for name in OBSERVATION}, scalar, scalar
    )
    space = agentflow.IdentityActionSpace(specs.BoundedArray((8,), np.float64, -1, 1))

    def phase() -> agentflow.Option:
        steps = CompositeTimestepPreprocessor(RetainObservations(KEPT), MaxStepsTermination(STEPS))
        subtask = ParameterizedSubTask(seen, space, steps)
        return agentflow.SubTaskOption(subtask, FixedOp(ACTION, num_steps=None))

    sequence = agentflow.Sequence([phase() for _ in range(PHASES)])
    first, middle, last = (
        dm_env.TimeStep(kind, np.float64(0), np.float64(1), OBSERVATION) for kind in dm_env.StepType
    )

    def episode() -> int:
        sequence.on_selected(first)
        sequence.step(first)
        steps = 1
        while sequence.pterm(middle) < 1:
            sequence.step(middle)
            steps += 1
        sequence.step(last)
        return steps

    return episode


def microseconds_per_step(episode: Callable[[], int]) -> float:
    began = time.thread_time()
    steps = episode()
    assert steps >= PHASES * STEPS
    return 1e6 * (time.thread_time() - began) / steps


def main() -> None:
    logging.disable(logging.WARNING)  # AgentFlow warns at the end of each phase.
    episodes = ours(), theirs()
    rounds = [list(map(microseconds_per_step, episodes)) for _ in range(ROUNDS)]
    own, peer = map(median, zip(*rounds, strict=True))
    print(f"skill-nodes {own:.1f} µs per step, AgentFlow {peer:.1f}: {own / peer:.1%}")


if __name__ == "__main__":
    main()
