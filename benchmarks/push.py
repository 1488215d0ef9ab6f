"""`push` from its sparse reward, with hindsight and without, and the shipped model over ROS."""

from dataclasses import replace

from benchmarks.learning import learn, make_parser, score
from skill_nodes.learning.reinforcement.config import DdpgConfig

CONFIG = DdpgConfig(
    hindsight="future",
    relative_goals=True,
    horizon=8,
    steps=40_000,
    hidden=(128, 128, 128),
    warmup=5000,
    discount=0.95,
    evaluate_every=5000,
)


def main() -> None:
    request = make_parser(__doc__).parse_args()
    print(f"shipped, over ROS: {score('push', {}, 'ros')}", flush=True)
    for seed in request.seeds:
        for hindsight in ("future", "none"):
            config = replace(CONFIG, hindsight=hindsight, seed=seed)
            learn("push", "push", request.out / f"push_{hindsight}_{seed}.onnx", config)


if __name__ == "__main__":
    main()
