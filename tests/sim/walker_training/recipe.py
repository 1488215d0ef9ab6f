"""The stages in which each skill is trained."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import onnx
from msgspec import structs

from skill_nodes import Procedure
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.train import train
from skill_nodes.options import Keep, ObservedReward, Skill, Subtask
from skill_nodes.policies.onnx_file import BLANK_CHECKSUM, OnnxOption, serialize
from skill_nodes.runtime.job import Job
from skill_nodes.sim import walker
from skill_nodes.skills.motion import Constant
from tests.sim.walker_training.drafts import (
    HOLD,
    DraftEnv,
    GhostCeiling,
    GhostCurb,
    LowCrawl,
    drafted,
)

ROUGH = PpoConfig(
    environments=128,
    threads=1,
    rollout_steps=8192,
    batch_size=1024,
    epochs=5,
    trace_decay=0.92,
    entropy_weight=0.003,
    evaluate_every=500_000,
    evaluation_episodes=64,
)
FINE = replace(ROUGH, rollout_steps=16_384, batch_size=2048, learning_rate=5e-4)

# Each stage is a task, the millions of draft steps at which it ends, and its settings.
STAGES = {
    "forward": [(drafted(walker.Forward), 1.5, ROUGH), (drafted(walker.Forward), 2.5, FINE)],
    "backward": [(drafted(walker.Backward), 1.5, ROUGH), (drafted(walker.Backward), 2.5, FINE)],
    "balance": [(drafted(walker.Balance), 1, ROUGH), (drafted(walker.Balance), 2, FINE)],
    "crawl": [(drafted(GhostCeiling), 1.5, ROUGH), (drafted(LowCrawl), 2.5, FINE)],
    "jump": [
        # At the full cost a beginner would rather stand and wait before the first curb.
        (drafted(GhostCurb, depth_cost=1.5, fall_cost=30), 1, ROUGH),
        (drafted(GhostCurb, depth_cost=4, fall_cost=90), 2.5, ROUGH),
        (drafted(GhostCurb), 6, FINE),
        (drafted(GhostCurb), 8, replace(FINE, learning_rate=2.5e-4)),
    ],
}


def whole_task(skill: str, environment, names: list[str]) -> Procedure:
    subtask = Subtask(observe=[Keep(names)], reward=[ObservedReward()])
    return Procedure(Skill(skill, Constant(), subtask), environment=environment)


def train_in_stages(skill: str, stages: list, model: Path) -> None:
    names = ["positions", "velocities", *["curb"] * (skill == "jump")]
    checkpoint = model.with_suffix(".training") / "checkpoint.pt"
    for task, millions, settings in stages:
        procedure = whole_task(skill, partial(DraftEnv, task), names)
        config = replace(settings, steps=round(millions * 10**6))
        figures = train(procedure, skill, model, config, resume=checkpoint.exists())
    declare_as_shipped(skill, model)
    print(f"{model}: {HOLD * figures['steps']} steps, {figures['training_cpu_seconds']:.0f} CPU s")


def declare_as_shipped(skill: str, path: Path) -> None:
    """A draft has the skill's view and servos built in, so its own spec does not name them."""
    spec = Job(f"walker_{skill}").prepared().skill(skill).spec
    info = structs.replace(OnnxOption(path).info, spec=spec, checksum=BLANK_CHECKSUM)
    model = onnx.load(path)
    del model.metadata_props[:]
    path.write_bytes(serialize(model, info))
