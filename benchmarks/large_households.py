"""`discover` against flat optimistic Q-learning, on generated households with 10% slip.

Each seed has a layout of its own. The flat learner's first arrival at the goal is a lower bound on
the steps that it needs, however a policy might be drawn from its experience.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.landmark_grids import EXAMPLES
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import DiscoveryLearner
from skill_nodes.learning.diversity.sketch import Sketch
from tests.landmarks.tabular_grids import practise_until, quick_learner, reachable

EPISODES = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--flat-steps", type=int, default=750_000)
    parser.add_argument("--flat-rate", type=float, default=0.5, help="its learning rate")
    request = parser.parse_args()
    for seed in request.seeds:
        sketch = household(seed)
        print(f"seed {seed}: {reachable(sketch.world.env.unwrapped)[0]} states")
        flat = DiscoveryConfig(method="optimistic", seed=seed, learning_rate=request.flat_rate)
        measure(quick_learner(sketch, DiscoveryConfig(seed=seed)), request.steps)
        measure(quick_learner(sketch, flat), request.flat_steps)


def household(layout: int) -> Sketch:
    text = (EXAMPLES / "large_household.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sketch.yaml")
        path.write_text(text.replace("layout: 0", f"layout: {layout}"))
        return Sketch(path)


def measure(learner: DiscoveryLearner, budget: int) -> None:
    progress = learner.progress
    while not progress.successes and progress.steps < budget:
        learner.practise()
    first = (
        f"first at the goal after {progress.steps}" if progress.successes else "never at the goal"
    )
    scores = []
    for steps in (budget // 3, budget * 2 // 3, budget):
        practise_until(learner, steps)
        ready = progress.successes and progress.steps < steps + 10_000
        scores.append(f"{success(learner) if ready else 0:.0%} at {steps}")
    print(f"  {learner.config.method}: {first}; {', '.join(scores)}", flush=True)


def success(learner: DiscoveryLearner) -> float:
    """A chain that fails ten times in ten counts as 0, because failing episodes are long."""
    return learner.evaluate(10) and learner.evaluate(EPISODES)


if __name__ == "__main__":
    main()
