"""`align` with no demonstrations, paid only when the whole of `pick_place` succeeds."""

from dataclasses import replace

from benchmarks.learning import learn, make_parser
from skill_nodes.learning.reinforcement.config import DdpgConfig

CONFIG = DdpgConfig(
    horizon=20,
    steps=20_000,
    discount=0.9,
    updates_per_step=1,
    evaluate_every=2000,
    evaluation_episodes=50,
    target_success=1.0,
)


def main() -> None:
    request = make_parser(__doc__).parse_args()
    for seed in request.seeds:
        untrained = replace(CONFIG, steps=0, evaluation_episodes=0, seed=seed)
        learn("pick_place", "align", request.out / f"align_{seed}.onnx", replace(CONFIG, seed=seed))
        learn("pick_place", "align", request.out / f"align_untrained_{seed}.onnx", untrained)


if __name__ == "__main__":
    main()
