"""Chained tasks with each way of handing over, on 100 unseen seeds.

Trainings resume, and a finished one is not repeated, so seeds may be run apart and then together.
After a change to the code or to a primitive, give another --out.
"""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import flat
from benchmarks.learning import make_parser, remembered, was_begun
from skill_nodes import Procedure, load_procedure
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.evaluation.intervals import of_mean
from skill_nodes.learning.common.settings import from_text
from skill_nodes.learning.train import train
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.train import train_transitions
from tests.sim.walker_training.recipe import whole_task

UNSEEN_SEEDS = range(1_000_000, 1_000_100)
UNTRAINED = "shipped", "none", "home"
LEARNED = "gated", "proximity", "sparse", "task"
FLAT = "ppo", "trpo"
_HOME = "skill_nodes.skills.jaco_home:ReturnHome"
_WALKER = {
    "max_steps": 150,
    "survey_episodes": 32,
    "spread": 0.2,
    "trial_share": 0.4,
    "evaluate_every": 500_000,
}


class Trained(NamedTuple):
    """The CPU time leaves out the evaluations."""

    scores: list[float]
    steps: int
    cpu_seconds: float


def scores(procedure: Procedure) -> list[float]:
    with closing(ProcedureFleet(procedure, None, 50, threads=1)) as fleet:
        return [result.score for result in fleet.play(UNSEEN_SEEDS)]


def untrained(task: str, method: str, folder: Path) -> Procedure:
    if method != "home":
        return load_procedure(task, transitions=method == "shipped")
    # KeepCatch's next cube hovers for 50 steps, so there the arm waits for it too.
    home = {"option": {_HOME: {"wait": 50} if task == "jaco_keep_catch" else {}}}
    last, path = list(load_procedure(task, transitions=False).skills)[-1], folder / "home.yaml"
    path.write_text(json.dumps({"version": 1, "extends": task, "transitions": {last: home}}))
    return load_procedure(path)


def with_transitions(task: str, config: TransitionConfig, stem: Path) -> Trained:
    """A walker's skills all get one, and are surveyed in their own tasks too."""
    out, skills = stem.with_suffix(".yaml"), load_procedure(task, transitions=False).skills
    alone = {name: f"walker_{name}" for name in skills if task.startswith("walker")}
    figures = train_transitions(
        task, out, config, skills=list(alone), alone=alone, resume=was_begun(stem)
    )
    return Trained(scores(load_procedure(out)), figures["steps"], figures["training_cpu_seconds"])


def with_one_network(task: str, method: str, steps: int, seed: int, stem: Path) -> Trained:
    plain = load_procedure(task, transitions=False)
    with closing(plain.make_world()) as world:
        names = [
            name for name in world.spec.observations if name not in ("accelerations", "reward")
        ]
    if method == "trpo":
        scored, seconds = flat.trpo(plain.environment, names, steps, seed, UNSEEN_SEEDS)
        return Trained(scored, steps, seconds)
    whole, model = whole_task("flat", plain.environment, names), stem.with_suffix(".onnx")
    config = replace(flat.PPO, steps=steps, seed=seed)
    figures = train(whole, "flat", model, config, resume=was_begun(stem))
    scored = scores(whole.with_models({"flat": model}))
    return Trained(scored, figures["steps"], figures["training_cpu_seconds"])


def measure(task: str, method: str, config: TransitionConfig, folder: Path) -> Trained:
    stem = folder / f"{task}_{method}_{config.seed}"

    def run() -> Trained:
        if method in FLAT:
            return with_one_network(task, method, config.steps, config.seed, stem)
        return with_transitions(task, replace(config, method=method), stem)

    return Trained(*remembered(stem.with_suffix(".json"), config, run))


def summary(runs: Sequence[Trained]) -> str:
    """The interval is over the training seeds or, if there is only one, over its episodes."""
    means = [fmean(run.scores) for run in runs]
    each = ", ".join(f"{mean:.2f}" for mean in means)
    steps, seconds = max(run.steps for run in runs), fmean(run.cpu_seconds for run in runs)
    estimate = _interval(means if len(runs) > 1 else runs[0].scores)
    return f"{estimate}; by seed {each}; {steps} steps and {seconds:.0f} CPU s each"


def _interval(values: Sequence[float]) -> str:
    mean, low, high = of_mean(values)
    return f"{mean:.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("task", help="a built-in procedure, such as jaco_keep_pick")
    parser.add_argument(
        "--methods", nargs="+", choices=(*UNTRAINED, *LEARNED, *FLAT), default=["shipped", "none"]
    )
    parser.add_argument("--steps", type=int, default=1_000_000, help="for each training")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    request = parser.parse_args()
    task, folder = request.task, request.out
    folder.mkdir(parents=True, exist_ok=True)
    defaults = {"steps": request.steps, "threads": 1, **(_WALKER if "walker" in task else {})}
    config = from_text(TransitionConfig, dict(text.split("=") for text in request.set), defaults)
    for method in request.methods:
        if method in UNTRAINED:
            line = _interval(scores(untrained(task, method, folder)))
        else:
            configs = [replace(config, seed=seed) for seed in request.seeds]
            line = summary([measure(task, method, each, folder) for each in configs])
        print(f"{method}: {line}", flush=True)


if __name__ == "__main__":
    main()
