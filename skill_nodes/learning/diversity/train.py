"""From a sketch to a procedure, with progress, curves and checkpoints."""

import hashlib
import time
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import replacing
from skill_nodes.learning.common.checkpoint import Checkpoint
from skill_nodes.learning.common.progress import run_training
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.methods import make_learner
from skill_nodes.learning.diversity.result import model_files, prepare_folder, write_procedure
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.options import SkillSpec
from skill_nodes.options.context import Context, Episode
from skill_nodes.runtime.job import Job, JobRunner

PROCEDURE_FILE = "procedure.yaml"
_FINAL_SEEDS = 2**33
_STARTS_TO_TRY = 10


def discover(
    sketch_file: Path, out: Path, config: DiscoveryConfig, *, resume: bool = False
) -> dict[str, Any]:
    """Find skills for the sketch, write them into the folder `out`, and return the run's figures.

    `out` gets `procedure.yaml`, its models, `ends.png`, and the checkpoint and the curves in
    `procedure.training`.
    """
    began = time.process_time()
    use_device("cpu")
    sketch = Sketch(sketch_file)
    procedure, picture = out / PROCEDURE_FILE, out / "ends.png"
    with closing(sketch.world):
        learner = make_learner(sketch, config)
        _require_something_to_do(sketch)
        checkpoint = Checkpoint(procedure, next(iter(sketch.landmarks.values())).skill.spec, config)
        if resume:
            learner.restore(_state_for(sketch, checkpoint))
            began -= learner.progress.cpu_seconds
        else:
            checkpoint.require_replaceable()
        prepare_folder(sketch, procedure)
        loop = replace(config, evaluate_every=config.evaluate_every or learner.STEPS // 10)
        with checkpoint.claimed(resume, picture, *model_files(sketch, procedure)):
            run_training(learner, checkpoint, loop, config.method, _identity(sketch))

        progress, chain = learner.progress, learner.chain()
        figures = {
            "steps": progress.steps,
            "episodes": progress.episodes,
            "training_cpu_seconds": progress.cpu_seconds,
        }
        provenance = {"algo": f"discover {config.method}", "config": asdict(config), **figures}
        try:
            with replacing(picture) as draft:
                learner.picture().save(draft)
            write_procedure(sketch, chain, procedure, provenance)
        except InputError as error:
            fix = "mend that, then repeat the command with --resume"
            raise FaultError(f"{error}; {fix}") from error

    with closing(JobRunner(Job(str(procedure)))) as runner:
        seeds = range(_FINAL_SEEDS, _FINAL_SEEDS + config.evaluation_episodes)
        successes = sum(runner.run(seed)[0].success for seed in seeds)
    return {
        "procedure": str(procedure),
        "picture": str(picture),
        "chain": [landmark.skill.name for landmark, _ in chain],
        "skills_found": learner.skill_counts(),
        "successes": successes,
        "success_rate": successes / len(seeds),
        **figures,
        "cpu_seconds": time.process_time() - began,
        "history": progress.history,
    }


def _require_something_to_do(sketch: Sketch) -> None:
    for seed in range(_STARTS_TO_TRY):
        observation, episode = sketch.world.reset(seed), Episode(seed)
        episode.stamps = sketch.world.stamps
        for landmark in sketch.landmarks.values():
            landmark.skill.start(observation, Context(episode))
            if not ((outcome := landmark.skill.advance(observation)) and outcome.succeeded):
                return
    raise InputError(
        f"every test in {sketch.path} passes before the first step; correct the tests. A Discrete "
        "observation is one-hot, so a threshold on it needs the category as its `index`"
    )


def _identity(sketch: Sketch) -> dict[str, Any]:
    """What a checkpoint notes of its sketch."""
    marks = sketch.landmarks.items()
    parts = [(name, mark.entry, mark.skills, mark.ends_by) for name, mark in marks]
    described = msgspec.msgpack.encode([sketch.world_entries, sketch.order.orderings, parts])
    specs = {name: msgspec.json.encode(mark.skill.spec).decode() for name, mark in marks}
    return {"sketch": hashlib.sha256(described).hexdigest(), "specs": specs}


def _state_for(sketch: Sketch, checkpoint: Checkpoint) -> dict[str, Any]:
    state = checkpoint.load()
    if state.get("sketch") != _identity(sketch)["sketch"]:
        raise InputError(
            f"{checkpoint.path} comes from another world, other landmarks or other tests; "
            "undo the change, or discover into another --out"
        )
    for name, text in state.get("specs", {}).items():
        stored = msgspec.json.decode(text, type=SkillSpec)
        sketch.landmarks[name].skill.spec.require_match(stored, str(checkpoint.path))
    return state
