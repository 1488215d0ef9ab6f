"""DQN on bit flipping, with hindsight and then for as many steps without."""

from dataclasses import replace

import gymnasium

from benchmarks.learning import learn, make_parser, write_procedure
from skill_nodes.learning.reinforcement.config import DqnConfig
from skill_nodes.sim.bit_flipping import BitFlipping

CONFIG = DqnConfig(
    hindsight="future",
    steps=500_000,
    hidden=(256,),
    batch_size=128,
    relative_goals=True,
    updates_per_step=0.1,
    environments=16,
    replay_size=100_000,
    evaluate_every=10_000,
    evaluation_episodes=100,
    target_success=1.0,
)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--bits", type=int, default=50)
    request = parser.parse_args()
    name = f"BitFlipping{request.bits}"
    gymnasium.register(f"{name}-v1", BitFlipping, kwargs={"bits": request.bits})
    procedure = write_procedure(request.out / f"{name}.yaml", f"{name}-v1")
    for seed in request.seeds:
        config = replace(CONFIG, seed=seed)
        figures = learn(procedure, "act", request.out / f"{name}_hindsight_{seed}.onnx", config)
        plain = replace(config, hindsight="none", steps=figures["steps"])
        learn(procedure, "act", request.out / f"{name}_plain_{seed}.onnx", plain)


if __name__ == "__main__":
    main()
