"""Success of `pick_place` with a sloppy `align`, and with what is learned from its bags alone."""

import tempfile
from pathlib import Path

from benchmarks.learning import cost, make_parser, score
from skill_nodes.api.episodes import run_episodes
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.reinforcement.config import IqlConfig
from skill_nodes.learning.train import train
from skill_nodes.runtime.job import Job

SLOPPY = Path(__file__).with_name("sloppy_align.py")
RECORDED_SEEDS = range(500)


def main() -> None:
    request = make_parser(__doc__).parse_args()
    print(f"teacher: {score(SLOPPY, {})}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        run_episodes(Job(str(SLOPPY), record=bag), "local", RECORDED_SEEDS)
        for seed in request.seeds:
            model = request.out / f"align_offline_{seed}.onnx"
            for name, only in (("cloning", False), ("cloning the successes", True)):
                chosen = CloningConfig(keep_failures=not only, successes_only=only, seed=seed)
                train("pick_place", "align", model, chosen, bags=[bag])
                print(f"{name}, seed {seed}: {score('pick_place', {'align': model})}", flush=True)
            # With no evaluation, the simulator has no say in which policy is kept.
            config = IqlConfig(horizon=5, evaluation_episodes=0, seed=seed)
            figures = train("pick_place", "align", model, config, bags=[bag])
            served = score("pick_place", {"align": model})
            print(f"iql, seed {seed}: {served} ({cost(figures)})", flush=True)


if __name__ == "__main__":
    main()
