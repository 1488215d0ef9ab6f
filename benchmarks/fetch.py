"""Steps and CPU time to 90% success on the Fetch tasks; on FetchReach, beside Stable-Baselines3.

gymnasium-robotics 1.4.2 needs mujoco 3.11, so run this in an environment that has those two and
this package's extra `train`. Evaluation is not timed, for either side.
"""

from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from benchmarks.fetch_baseline import evaluations
from benchmarks.learning import learn, make_parser, write_procedure
from skill_nodes.learning.methods import CONFIGS
from skill_nodes.learning.reinforcement.config import DdpgConfig
from skill_nodes.learning.train import train

TARGET = 0.9
_SHARED = {"relative_goals": True, "hindsight": "future", "discount": 0.95, "target_rate": 0.05}
REACH = {
    **_SHARED,
    "steps": 5000,
    "hidden": (64, 64),
    "batch_size": 128,
    "learning_rate": 3e-3,
    "updates_per_step": 2,
    "environments": 1,
    "warmup": 100,
    "evaluate_every": 100,
    "evaluation_episodes": 1,
    "target_episodes": 200,
    "target_success": TARGET,
    # Stable-Baselines3 has none of these three.
    "random_share": 0,
    "action_cost": 0,
    "highlight_share": 0,
}
_OBJECTS = DdpgConfig(
    **_SHARED,
    seek=True,
    hidden=(128, 128, 128),
    action_cost=0.004,
    updates_per_step=1,
    evaluation_episodes=30,
    # One evaluation of many reaches 90% by luck, so go on past it for the model that is scored.
    target_success=1.0,
)
OBJECT_TASKS = {
    "FetchPush": replace(_OBJECTS, steps=70_000, warmup=15_000, evaluate_every=5000),
    "FetchPickAndPlace": replace(_OBJECTS, steps=350_000, warmup=20_000, evaluate_every=10_000),
}


def cost_of_target(history: Iterable[dict[str, float]]) -> tuple[float, float]:
    good = (row for row in history if row["success"] >= TARGET)
    return next(((row["steps"], row["cpu_seconds"]) for row in good), (float("inf"),) * 2)


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("task", choices=("FetchReach", *OBJECT_TASKS))
    parser.add_argument("--algo", choices=("sac", "ddpg"), default="sac", help="for FetchReach")
    request = parser.parse_args()
    environment = f"gymnasium_robotics:{request.task}-v4"
    procedure = write_procedure(request.out / f"{request.task}.yaml", environment)
    costs: dict[str, list[tuple[float, float]]] = {}

    def note(name: str, history: Iterable[dict[str, float]]) -> None:
        steps, seconds = cost_of_target(history)
        costs.setdefault(name, []).append((steps, seconds))
        print(f"{name}: {steps} steps, {seconds:.2f} CPU s", flush=True)

    for seed in request.seeds:
        model = request.out / f"{request.task}_{seed}.onnx"
        if request.task in OBJECT_TASKS:
            config = replace(OBJECT_TASKS[request.task], seed=seed)
            note("skill-nodes", learn(procedure, "act", model, config)["history"])
        else:
            config = CONFIGS[request.algo](**REACH, seed=seed)
            note("skill-nodes", train(procedure, "act", model, config)["history"])
            note("Stable-Baselines3", evaluations(environment, config))
    for name, runs in costs.items():
        steps, seconds = map(median, zip(*runs, strict=True))
        print(f"{name}: median {steps} steps, {seconds:.2f} CPU s")


if __name__ == "__main__":
    main()
