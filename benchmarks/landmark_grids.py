"""Every method of `discover` on Mario and the harder Household.

Solved means that the greedy chain succeeds with learning off. Both games are deterministic, so one
episode tells.
"""

import argparse
import time
from pathlib import Path
from statistics import median

from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.methods import TABULAR_LEARNERS, make_learner
from skill_nodes.learning.diversity.sketch import Sketch
from tests.landmarks.tabular_grids import practise_until, quick_learner

EXAMPLES = Path(__file__).parents[1] / "examples" / "landmarks"
META_STATES = {"mario": "history", "household": "state"}
EARLY, LATE = 50_000, 500_000
CHECKS = (*range(2500, EARLY, 2500), *range(EARLY, LATE + 1, 25_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--methods", nargs="+", choices=TABULAR_LEARNERS, default=TABULAR_LEARNERS)
    parser.add_argument("--games", nargs="+", choices=META_STATES, default=META_STATES)
    request = parser.parse_args()
    for method in request.methods:
        for game in request.games:
            sketch, meta_state = Sketch(EXAMPLES / f"{game}.yaml"), META_STATES[game]
            # Nothing slips here, so the flat learner does best to believe every step.
            settings = {"learning_rate": 1.0} if method == "optimistic" else {}
            configs = [
                DiscoveryConfig(method=method, seed=seed, meta_state=meta_state, **settings)
                for seed in request.seeds
            ]
            report(f"{game}, {method}", [checks(sketch, config) for config in configs])
            if method == "archive":
                seconds = cost(sketch, configs[0])
                print(f"  {EARLY} steps through Gymnasium: {seconds:.1f} CPU s", flush=True)


def checks(sketch: Sketch, config: DiscoveryConfig) -> dict[int, bool]:
    """Whether the game is solved, by steps. A method that stops keeps its last chain."""
    learner, solved = quick_learner(sketch, config), {}
    for steps in CHECKS:
        before = learner.progress.steps
        practise_until(learner, steps)
        if learner.progress.steps > before:
            latest = learner.progress.successes > 0 and learner.evaluate(1) == 1
        solved[steps] = latest
    return solved


def cost(sketch: Sketch, config: DiscoveryConfig) -> float:
    began = time.process_time()
    practise_until(make_learner(sketch, config), EARLY)
    return time.process_time() - began


def report(title: str, runs: list[dict[int, bool]]) -> None:
    firsts = [min(filter(run.get, run)) for run in runs if any(run.values())]
    forgot = sum(list(run.values()) != sorted(run.values()) for run in runs)
    early, late = (sum(run[steps] for run in runs) for steps in (EARLY, LATE))
    line = f"{title}: {early}/{len(runs)} at {EARLY} steps, {late}/{len(runs)} at the end"
    if firsts:
        line += f"; {len(firsts)} ever, after {min(firsts)} to {max(firsts)} steps"
        line += f" (median {median(firsts):.0f}); {forgot} lost it again at some check"
    print(line, flush=True)


if __name__ == "__main__":
    main()
