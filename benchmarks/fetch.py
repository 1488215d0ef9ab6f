"""FetchPush and FetchPickAndPlace by DDPG with hindsight, with and without our additions.

gymnasium-robotics 1.4.2 needs mujoco 3.11, so run this in an environment that has those two and
this package's extra `train`. Trainings resume, and a finished one is not repeated.
"""

from functools import partial
from pathlib import Path

from benchmarks.learning import make_parser, remembered, score, was_begun, write_procedure
from skill_nodes.learning.common.settings import from_text
from skill_nodes.learning.reinforcement.config import DdpgConfig
from skill_nodes.learning.train import train

SHARED = {
    "hindsight": "future",
    "discount": 0.95,
    "target_rate": 0.05,
    "hidden": (64, 64, 64),
    "learning_rate": 2e-3,
    "action_cost": 0.004,
    "updates_per_step": 0.5,
    "threads": 1,
    "evaluate_every": 10_000,
    "evaluation_episodes": 20,
    "target_episodes": 200,
    # The first evaluation to reach a mark is a lucky one, so the mark is above the 90% to be shown.
    "target_success": 0.93,
}
TASKS = {
    "FetchPush": {"steps": 100_000, "warmup": 15_000},
    "FetchPickAndPlace": {"steps": 200_000, "warmup": 20_000},
}
VARIANTS = {
    "both": {"seek": True, "relative_goals": True},
    "seek": {"seek": True},
    "relative_goals": {"relative_goals": True},
    "neither": {},
    "no_hindsight": {"seek": True, "relative_goals": True, "hindsight_share": 0.0},
}


def measure(procedure: Path, model: Path, config: DdpgConfig) -> str:
    figures = train(procedure, "act", model, config, resume=was_begun(model))
    cost = f"{figures['steps']} steps, {figures['episodes']} episodes"
    seconds = figures["training_cpu_seconds"]
    return f"{score(procedure, {'act': model})} after {cost} and {seconds:.0f} CPU s"


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    request = parser.parse_args()
    task, given = request.task, dict(text.split("=") for text in request.set)
    procedure = write_procedure(request.out / f"{task}.yaml", f"gymnasium_robotics:{task}-v4")
    for variant in request.variants:
        chosen = SHARED | TASKS[task] | VARIANTS[variant]
        for seed in request.seeds:
            config = from_text(DdpgConfig, given, chosen | {"seed": seed})
            model = request.out / f"{task}_{variant}_{seed}.onnx"
            run = partial(measure, procedure, model, config)
            line = remembered(model.with_suffix(".json"), chosen | given, run)
            print(f"{variant}, seed {seed}: {line}", flush=True)


if __name__ == "__main__":
    main()
