"""Tunes the blind search of `plug_search` for one arm by an evolution strategy."""

import argparse
from dataclasses import asdict

import numpy as np

from skill_nodes import load_procedure
from skill_nodes.runtime.local import LocalRuntime, Snapshot
from skill_nodes.skills.plug import SeatByTouch
from skill_nodes.skills.plug.tuning import FASTEST, SearchTuning

FIRST_SEED = 1_000_000
LONGEST = 12.0
"""A `seat` that takes longer has failed, in s."""
FAILURE_COST = 20.0
"""In s."""
FREE_FORCE, FORCE_COST = 17.0, 0.5
"""Each N of peak force above the first costs the second, in s."""


class Trials:
    """Runs `seat` and `release`, from starts that all candidates share."""

    def __init__(self, robot: str) -> None:
        procedure = load_procedure("plug_search")
        procedure.skill("seat").option = self._search = SeatByTouch()
        procedure.skill("seat").subtask.max_seconds = LONGEST
        world = procedure.make_world(robot)
        procedure.prepare(world.spec)
        self._runtime, self._rate = LocalRuntime(procedure, world), world.spec.rate

    def start(self, seed: int) -> Snapshot:
        self._runtime.begin(seed)
        self._play(skills=2)
        return self._runtime.save()

    def cost(self, tuning: SearchTuning, start: Snapshot) -> float:
        self._search.tuning = tuning
        self._runtime.restore(start)
        self._play(skills=4)
        result = self._runtime.finish()
        excess = min(max(result.metrics["peak_force"] - FREE_FORCE, 0) * FORCE_COST, FAILURE_COST)
        return result.skills[2].ticks / self._rate + FAILURE_COST * (not result.success) + excess

    def _play(self, skills: int) -> None:
        runtime = self._runtime
        while runtime.outcome is None and len(runtime.episode.runs) < skills:
            runtime.step(runtime.act())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", choices=FASTEST)
    parser.add_argument("--generations", type=int, default=12)
    parser.add_argument("--candidates", type=int, default=24)
    parser.add_argument("--episodes", type=int, default=2, help="per candidate")
    parser.add_argument("--spread", type=float, default=0.25, help="of each setting's logarithm")
    request = parser.parse_args()

    trials, rng = Trials(request.robot), np.random.default_rng(0)
    settings = asdict(FASTEST[request.robot])
    names, mean = list(settings), np.array(list(settings.values()), float)
    # The better half, weighted by rank as in CMA-ES.
    weights = np.log((request.candidates + 1) / 2 / np.arange(1, request.candidates // 2 + 1))
    for generation in range(request.generations):
        first = FIRST_SEED + generation * request.episodes
        starts = [trials.start(first + index) for index in range(request.episodes)]
        steps = rng.normal(0, request.spread, (request.candidates // 2, len(mean)))
        steps = np.vstack([steps, -steps])
        tunings = [SearchTuning(**dict(zip(names, mean * np.exp(s), strict=True))) for s in steps]
        costs = [np.mean([trials.cost(each, start) for start in starts]) for each in tunings]
        mean *= np.exp(np.average(steps[np.argsort(costs)[: len(weights)]], 0, weights))
        found = ", ".join(f"{name}={value:.2g}" for name, value in zip(names, mean, strict=True))
        print(f"{generation}: median cost {np.median(costs):.2f} s; {found}", flush=True)


if __name__ == "__main__":
    main()
