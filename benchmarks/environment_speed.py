"""Steps per CPU second of the `align` environments, resets included, beside bare `mj_step`.

The scripted policy acts, so that episodes have a realistic length, and its time is not counted.
The baseline steps the physics of the learner's steps and no others. It takes them from single
environments that go through the same episodes as the first few of the vector.
"""

import argparse
import time

import numpy as np

from benchmarks.baselines import Replay
from skill_nodes import make_env, make_vector_env
from skill_nodes.robots.profile import robot_names
from skill_nodes.skills.pick_place import Align

ENVIRONMENTS, BANK, TWINS = 64, 20, 8
BLOCK = 50
"""The contenders take turns after this many steps, so that they meet the same load."""


def scripted(observations: np.ndarray) -> np.ndarray:
    return np.array([Align().act({"block_in_tool": row}) for row in observations])


def fill_banks(envs) -> np.ndarray:
    """Environment i is reset `BANK + i % BANK` times, so that the refreshes come in turn."""
    for resets in range(2 * BANK - 1):
        due = resets < BANK + np.arange(ENVIRONMENTS) % BANK
        observations, _ = envs.reset(options={"reset_mask": due})
    return observations


class Race:
    def __init__(self, robot: str) -> None:
        self.envs = make_vector_env("pick_place", "align", robot, num_envs=ENVIRONMENTS, bank=BANK)
        self.observations, _ = self.envs.reset(seed=0)
        self.episodes = 0
        self.singles, self.twins = (
            [make_env("pick_place", "align", robot, bank=BANK) for _ in range(TWINS)] for _ in "ab"
        )
        for envs in (self.singles, self.twins):
            for seed, env in enumerate(envs):
                env.reset(seed=seed)

    def lap(self) -> np.ndarray:
        """The CPU seconds per step of the vector, of a single environment and of `mj_step`."""
        taken, vector, single, bare = [], 0.0, 0.0, 0.0
        for _ in range(BLOCK):
            taken.append(scripted(self.observations))
            began = time.process_time()
            self.observations, _, terminated, truncated, _ = self.envs.step(taken[-1])
            vector += time.process_time() - began
            self.episodes += np.count_nonzero(terminated | truncated)
        for env, twin, actions in zip(
            self.singles, self.twins, np.swapaxes(taken, 0, 1), strict=False
        ):
            began = time.process_time()
            play(env, actions)
            single += time.process_time() - began
            with Replay(twin.world) as replay:
                play(twin, actions)
            state = twin.world.save()
            bare += replay.bare_seconds()
            twin.world.restore(state)
        return np.array([vector / ENVIRONMENTS, single / TWINS, bare / TWINS]) / BLOCK

    def fill_banks(self) -> None:
        self.observations = fill_banks(self.envs)
        for index, env in (*enumerate(self.singles), *enumerate(self.twins)):
            for _ in range(BANK + index):
                env.reset()

    def run(self, episodes_each: int) -> str:
        laps, self.episodes = [], 0
        while self.episodes < episodes_each * ENVIRONMENTS:
            laps.append(self.lap())
        vector, single, bare = 1 / np.mean(laps, axis=0)
        return (
            f"{ENVIRONMENTS} at once {vector:.0f} steps/s ({vector / bare:.0%}), "
            f"one alone {single:.0f} ({single / bare:.0%}), bare mj_step {bare:.0f}"
        )


def play(env, actions: np.ndarray) -> None:
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", choices=robot_names(), default="sawyer")
    race = Race(parser.parse_args().robot)
    print(f"while the banks fill, as with none: {race.run(2)}", flush=True)
    race.fill_banks()
    print(f"with full banks: {race.run(BANK)}")


if __name__ == "__main__":
    main()
