"""Steps per second of the `align` environment, resets included, beside bare `mj_step`.

The scripted policy's actions are played back, so that episodes have a realistic length and the
policy costs nothing. The baseline steps the physics of the learner's steps and no others.
"""

import time

from benchmarks.baselines import Replay
from skill_nodes import make_env
from skill_nodes.robots.profile import robot_names
from skill_nodes.skills.pick_place import Align

EPISODES = 1000
BANK = 20


def measure(robot: str, bank: int, episodes: int) -> None:
    rehearsal, timed = (make_env("pick_place", "align", robot, bank=bank) for _ in range(2))
    steps = own = bare = 0.0
    for episode in range(episodes):
        seed = None if episode else 0
        (observation, _), actions, ended = rehearsal.reset(seed=seed), [], False
        with Replay(rehearsal.world) as replay:
            while not ended:
                actions.append(Align().act({"block_in_tool": observation}))
                observation, _, *endings, _ = rehearsal.step(actions[-1])
                ended = any(endings)
        bare += replay.bare_seconds()
        began = time.thread_time()
        timed.reset(seed=seed)
        for action in actions:
            timed.step(action)
        own += time.thread_time() - began
        steps += len(actions)
    rates = f"{steps / own:.0f} steps/s, bare mj_step {steps / bare:.0f}"
    print(f"{robot}, bank={bank}: {rates}: {bare / own:.0%}", flush=True)


def main() -> None:
    for robot in robot_names():
        measure(robot, BANK, EPISODES)
        measure(robot, 0, EPISODES // 20)


if __name__ == "__main__":
    main()
