"""Steps and CPU time to 90% success on FetchReach, beside Stable-Baselines3.

gymnasium-robotics 1.4.2 needs mujoco 3.11, so run this in an environment that has those two and
this package's extra `train`. Evaluation is not timed, for either side.
"""

from collections.abc import Iterable
from statistics import median

from benchmarks.fetch_baseline import evaluations
from benchmarks.learning import make_parser, write_procedure
from skill_nodes.learning.methods import CONFIGS
from skill_nodes.learning.train import train

TARGET = 0.9
ENVIRONMENT = "gymnasium_robotics:FetchReach-v4"
REACH = {
    "relative_goals": True,
    "hindsight": "future",
    "discount": 0.95,
    "target_rate": 0.05,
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


def cost_of_target(history: Iterable[dict[str, float]]) -> tuple[float, float]:
    good = (row for row in history if row["success"] >= TARGET)
    return next(((row["steps"], row["cpu_seconds"]) for row in good), (float("inf"),) * 2)


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("--algo", choices=("sac", "ddpg"), default="sac")
    request = parser.parse_args()
    procedure = write_procedure(request.out / "FetchReach.yaml", ENVIRONMENT)
    costs: dict[str, list[tuple[float, float]]] = {}

    def note(name: str, history: Iterable[dict[str, float]]) -> None:
        steps, seconds = cost_of_target(history)
        costs.setdefault(name, []).append((steps, seconds))
        print(f"{name}: {steps} steps, {seconds:.2f} CPU s", flush=True)

    for seed in request.seeds:
        model = request.out / f"FetchReach_{seed}.onnx"
        config = CONFIGS[request.algo](**REACH, seed=seed)
        note("skill-nodes", train(procedure, "act", model, config)["history"])
        note("Stable-Baselines3", evaluations(ENVIRONMENT, config))
    for name, runs in costs.items():
        steps, seconds = map(median, zip(*runs, strict=True))
        print(f"{name}: median {steps} steps, {seconds:.2f} CPU s")


if __name__ == "__main__":
    main()
