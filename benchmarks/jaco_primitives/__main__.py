"""Clones a scripted teacher into one of the shipped Jaco primitives, and scores the file."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.jaco_primitives.cloning import Cloning
from benchmarks.jaco_primitives.episodes import play
from benchmarks.jaco_primitives.student import joined, seen
from benchmarks.jaco_primitives.teachers import TEACHERS
from skill_nodes import register_environments
from skill_nodes.learning.common.export import export_skill, require_writable
from skill_nodes.options import SkillSpec
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld

UNSEEN_SEEDS = range(1_000_000, 1_000_200)


def train(skill, rounds, seed, out, from_rest=False):
    started = time.process_time()
    cloning = Cloning(TEACHERS[skill], seed, from_rest)
    cloning.run(rounds)
    cost = {"steps": cloning.steps, "cpu_seconds": round(time.process_time() - started)}
    register_environments()
    world = GymnasiumWorld(f"skill_nodes/Jaco{skill.title()}-v0")
    sizes = {name: values.shape[1] for name, values in seen(world.env.unwrapped.task).items()}
    spec = SkillSpec(skill, world.spec.robot, world.spec.rate, sizes, world.spec.group("action"))
    provenance = {"method": "dagger", "teacher": "scripted", "rounds": rounds, "seed": seed}
    provenance |= {"from_rest": from_rest, **cost}
    export_skill(cloning.student, spec, out, cloning.observations[::1000], provenance)
    print(f"{out}: {cost}")


def score(skill, path):
    task = TEACHERS[skill].task_type(len(UNSEEN_SEEDS))
    teacher, model = TEACHERS[skill](task), OnnxOption(path)
    policies = {
        "network": lambda _: model.run(joined(task))[0][:, 0],
        "teacher": lambda _: teacher(),
        "zero torque": lambda _: np.zeros((task.count, task.model.nu)),
    }
    for name, act in policies.items():
        print(f"{name}: {play(task, UNSEEN_SEEDS, act).sum()} of {task.count}")
    if task.random_steps:
        task.random_steps = 0
        print(f"network, from rest: {play(task, UNSEEN_SEEDS, policies['network']).sum()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill", choices=TEACHERS)
    parser.add_argument("model", type=Path, help="the ONNX file")
    parser.add_argument("--rounds", type=int, default=10, help="0 only scores the file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-rest", action="store_true", help="clone from unshaken starts")
    request = parser.parse_args()
    if request.rounds:
        require_writable(request.model)
        train(request.skill, request.rounds, request.seed, request.model, request.from_rest)
    score(request.skill, request.model)


if __name__ == "__main__":
    main()
