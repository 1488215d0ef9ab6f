"""`insert` discovered with several skills per landmark and with one, and the shipped models."""

from benchmarks.landmark_grids import EXAMPLES
from benchmarks.learning import make_parser, score
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.train import discover


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("--methods", nargs="+", default=("archive", "single"))
    parser.add_argument("--no-shipped", dest="shipped", action="store_false")
    request = parser.parse_args()
    if request.shipped:
        print(f"shipped, over ROS: {score('insert', {}, 'ros')}", flush=True)
    for seed in request.seeds:
        for method in request.methods:
            config = DiscoveryConfig(method=method, seed=seed)
            out = request.out / f"insert_{method}_{seed}"
            figures = discover(EXAMPLES / "insert.yaml", out, config)
            cost = f"{figures['steps']} steps, {figures['cpu_seconds']:.0f} CPU s"
            print(f"{out.name}: {score(figures['procedure'], {})} ({cost})", flush=True)


if __name__ == "__main__":
    main()
