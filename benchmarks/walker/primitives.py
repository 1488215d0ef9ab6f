"""Trains the shipped Walker2d primitives. Run it again to go on after an interruption."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from benchmarks.walker import drafts, surgery
from skill_nodes import Procedure
from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.train import train
from skill_nodes.options import Keep, ObservedReward, Skill, Subtask
from skill_nodes.sim import walker
from skill_nodes.sim.batched_envs import TaskEnv
from skill_nodes.skills.motion import Constant

PPO = TrainingConfig(
    algo="ppo",
    hidden=(128, 64),
    discount=0.99,
    environments=64,
    threads=1,
    rollout_steps=8192,
    batch_size=512,
    epochs=4,
    entropy_weight=0.002,
    evaluate_every=1_000_000,
    evaluation_episodes=64,
)
_WIDE = {"environments": 128, "rollout_steps": 16_384, "batch_size": 1024}
# A rollout must hold a few hundred jumps, or its noise undoes what has been learned.
_STEADY = {"environments": 192, "rollout_steps": 49_152, "batch_size": 4096, "learning_rate": 2e-4}
_BOLD = {"entropy_weight": 0.003}
_CAREFUL = {"entropy_weight": 0.0, "learning_rate": 3e-4}

# Each stage is a task, the millions of steps at which it ends, and its settings.
STAGES = {
    "forward": [(walker.Forward, 5, _WIDE)],
    "backward": [(walker.Backward, 2, {}), (walker.Backward, 3, _CAREFUL)],
    "balance": [(walker.Balance, 4, {})],
    "jump": [
        (drafts.GhostCurb, 5, _BOLD),
        (drafts.SteepGhostCurb, 9, _BOLD),
        (drafts.RecurringCurb, 13, {"entropy_weight": 0.001, "learning_rate": 6e-4}),
        (drafts.RecurringCurb, 18, {**_BOLD, "learning_rate": 6e-4}),
        (drafts.TimedCurb, 24, {"learning_rate": 6e-4}),
        (drafts.StrictCurb, 32, {"entropy_weight": 0.0, "learning_rate": 2.5e-4}),
        (drafts.TakeOff, 36, {**_BOLD, "learning_rate": 2e-4}),
        (drafts.TakeOff, 49, {**_BOLD, **_STEADY}),
        (drafts.TakeOff, 66, {**_STEADY, "learning_rate": 3e-4}),
    ],
    "bound": [(walker.Forward, 2, {**_BOLD, **_STEADY, "rollout_steps": 24_576})],
    "crawl": [(drafts.GhostCeiling, 2, _BOLD), (drafts.ShapedCeiling, 3, _CAREFUL)],
}


def whole_task(skill: str, environment, names: list[str]) -> Procedure:
    subtask = Subtask(observe=[Keep(names)], reward=[ObservedReward()])
    return Procedure(Skill(skill, Constant(), subtask), environment=environment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill", choices=STAGES)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    request = parser.parse_args()
    skill, model = request.skill, request.out / f"walker_{request.skill}.onnx"
    names = ["positions", "velocities", *["obstacle"] * (skill == "jump")]
    checkpoint = model.with_suffix(".training") / "checkpoint.pt"
    if skill == "bound" and not checkpoint.exists():
        surgery.hide_obstacle(request.out / "walker_jump.training" / "checkpoint.pt", checkpoint)
    done = torch.load(checkpoint)["state"]["progress"]["steps"] if checkpoint.exists() else 0
    for task, millions, settings in STAGES[skill]:
        if task is drafts.TimedCurb:
            names.append("waves")
        if done >= millions * 10**6:
            continue
        if "waves" in names:
            surgery.add_waves(checkpoint)
        procedure = whole_task(skill, partial(TaskEnv, drafts.quick(task)), names)
        config = replace(PPO, steps=millions * 10**6, **settings)
        figures = train(procedure, skill, model, config, resume=checkpoint.exists())
        print(f"{model}: {figures['steps']} steps, {figures['training_cpu_seconds']:.0f} CPU s")


if __name__ == "__main__":
    main()
