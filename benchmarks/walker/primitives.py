"""Trains the shipped Walker2d primitives. Run it again to go on after an interruption."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

from benchmarks.walker import drafts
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
_BOLD = {"entropy_weight": 0.003}
_CAREFUL = {"entropy_weight": 0.0, "learning_rate": 3e-4}

# Each stage is a task, the millions of steps at which it ends, and its settings.
STAGES = {
    "forward": [(walker.Forward, 5, _WIDE)],
    "backward": [(walker.Backward, 2, {}), (walker.Backward, 3, _CAREFUL)],
    "balance": [(walker.Balance, 4, {})],
    "jump": [(drafts.GhostCurb, 5, _BOLD)],
    "crawl": [(drafts.GhostCeiling, 2, _BOLD), (drafts.ShapedCeiling, 3, _CAREFUL)],
}


def whole_task(skill: str, environment, names: list[str]) -> Procedure:
    subtask = Subtask(observe=[Keep(names)], reward=[ObservedReward()])
    return Procedure(Skill(skill, Constant(), subtask), environment=environment)


def add_waves(checkpoint: Path) -> None:
    """Give a checkpoint's networks six more inputs, which they ignore at first."""

    def widen(values, fill=0.0):
        if values.shape == (19,):
            return functional.pad(values, (0, 6), value=fill)
        return functional.pad(values, (0, 0, 0, 6)) if values.shape[1:2] == (19,) else values

    content = torch.load(checkpoint, weights_only=True)
    content["spec"] = content["spec"].replace('"obstacle":2}', '"obstacle":2,"waves":6}')
    learner, best = content["state"]["learner"], content["state"]["best_policy"]
    moments = [part for adam in learner["_extra_state"]["moments"] for part in adam.values()]
    for tensors in (learner, best, *moments):
        for name, values in tensors.items():
            if torch.is_tensor(values):
                tensors[name] = widen(values, 0.4 * name.endswith(("variance", "scale")))
    content["state"]["experience"] = [torch.empty(0, dtype=torch.uint8)] * 3
    torch.save(content, checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill", choices=STAGES)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    request = parser.parse_args()
    skill, model = request.skill, request.out / f"walker_{request.skill}.onnx"
    names = ["positions", "velocities", *["obstacle"] * (skill == "jump")]
    for task, millions, settings in STAGES[skill]:
        procedure = whole_task(skill, partial(TaskEnv, drafts.quick(task)), names)
        config = replace(PPO, steps=millions * 10**6, **settings)
        resume = (model.with_suffix(".training") / "checkpoint.pt").exists()
        figures = train(procedure, skill, model, config, resume=resume)
    print(f"{model}: {figures['steps']} steps, {figures['training_cpu_seconds']:.0f} CPU s")


if __name__ == "__main__":
    main()
