"""Chained tasks with each way of handing over, on 100 unseen seeds. Trainings resume."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean, pstdev

from benchmarks import flat
from benchmarks.learning import make_parser
from skill_nodes import Procedure, load_procedure
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.learning.train import train
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.train import train_transitions
from tests.sim.walker_training.recipe import whole_task

UNSEEN_SEEDS = range(1_000_000, 1_000_100)
LEARNED = "gated", "proximity", "sparse", "task"
METHODS = "shipped", "none", "home", *LEARNED, "ppo", "trpo"
_HOME = "skill_nodes.skills.jaco_home:ReturnHome"


def scores(procedure: Procedure) -> list[float]:
    with closing(ProcedureFleet(procedure, None, 50, threads=1)) as fleet:
        return [result.score for result in fleet.play(UNSEEN_SEEDS)]


def going_home(task: str, path: Path) -> Procedure:
    """KeepCatch's next cube hovers for 50 steps, so there the arm waits for it too."""
    home = {"option": {_HOME: {"wait": 50} if task == "jaco_keep_catch" else {}}}
    last = list(load_procedure(task, transitions=False).skills)[-1]
    path.write_text(json.dumps({"version": 1, "extends": task, "transitions": {last: home}}))
    return load_procedure(path)


def measure(task: str, method: str, steps: int, seed: int, folder: Path) -> tuple[list[float], str]:
    """The scores, and what training cost."""
    stem = folder / f"{task}_{method}_{seed}"
    if method in ("shipped", "none"):
        return scores(load_procedure(task, transitions=method == "shipped")), ""
    if method == "home":
        return scores(going_home(task, stem.with_suffix(".yaml"))), ""
    plain = load_procedure(task, transitions=False)
    resume = (stem.with_suffix(".training") / "checkpoint.pt").exists()
    if method in LEARNED:
        out = stem.with_suffix(".yaml")
        alone = {name: f"walker_{name}" for name in plain.skills if task.startswith("walker")}
        config = TransitionConfig(method=method, steps=steps, seed=seed, threads=1)
        figures = train_transitions(task, out, config, alone=alone, resume=resume)
        return scores(load_procedure(out)), _cost(figures["steps"], figures["training_cpu_seconds"])
    with closing(plain.make_world()) as world:
        names = [
            name for name in world.spec.observations if name not in ("accelerations", "reward")
        ]
    if method == "trpo":
        scored, seconds = flat.trpo(plain.environment, names, steps, seed, UNSEEN_SEEDS)
        return scored, _cost(steps, seconds)
    whole, model = whole_task("flat", plain.environment, names), stem.with_suffix(".onnx")
    config = replace(flat.PPO, steps=steps, seed=seed)
    figures = train(whole, "flat", model, config, resume=resume)
    cost = _cost(figures["steps"], figures["training_cpu_seconds"])
    return scores(whole.with_models({"flat": model})), cost


def _cost(steps: int, seconds: float) -> str:
    return f", after {steps} steps and {seconds:.0f} CPU s"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("task", help="a built-in procedure, such as jaco_keep_pick")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["shipped", "none"])
    parser.add_argument("--steps", type=int, default=1_000_000, help="for each training")
    request = parser.parse_args()
    request.out.mkdir(parents=True, exist_ok=True)
    for method in request.methods:
        for seed in request.seeds:
            scored, cost = measure(request.task, method, request.steps, seed, request.out)
            print(f"{method}: {fmean(scored):.2f} ({pstdev(scored):.2f}){cost}", flush=True)


if __name__ == "__main__":
    main()
