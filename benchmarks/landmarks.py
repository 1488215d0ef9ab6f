"""The methods of `discover` with right, wrong and no landmarks. Finished runs are not repeated.

docs/research/results.md describes the protocol.
"""

import json
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ruamel.yaml import YAML

from benchmarks.learning import UNSEEN_SEEDS, make_parser
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import DiscoveryLearner
from skill_nodes.learning.diversity.methods import TABULAR_LEARNERS, make_learner
from skill_nodes.learning.diversity.sketch import Sketch
from tests.landmarks.support import EXAMPLES
from tests.landmarks.tabular_grids import practise_until, quick_learner

LANDMARKS = "right", "none", "irrelevant", "swapped", "false"
CHECK_SEEDS = range(2**32, 2**32 + 20)
OURS = "archive", "optimistic"


def within(observation: str, index: int, value: int) -> dict:
    bounds = {"above": value - 0.5, "below": value + 0.5}
    return {"threshold": {"of": observation, "index": index, **bounds}}


def at(row: int, column: int) -> dict:
    return {"all_of": [within("position", 0, row), within("position", 1, column)]}


class Task(NamedTuple):
    """
    Attributes:
        episodes: For the final score. One tells all where nothing is random.
        irrelevant: A test that a plan may pass, but need not.
        false: A test that no plan passes.
    """

    episodes: int
    irrelevant: dict | None = None
    false: dict | None = None


USELESS_KEY_FIRST = {"all_of": [within("held", 0, 11), within("keys_taken", 0, 1)]}
DOWN_THE_LADDER = {"all_of": [at(3, 5), within("keys", 0, 0)]}
TASKS = {
    "mario": Task(1, at(6, 9), DOWN_THE_LADDER),
    "household": Task(1, at(13, 1), USELESS_KEY_FIRST),
    "large_household": Task(100, at(4, 3), USELESS_KEY_FIRST),
    "insert": Task(100),
}


class Run(NamedTuple):
    """`options` are those of the command that are not at their defaults."""

    task: str
    method: str
    landmarks: str
    options: dict
    seed: int


def sketch_for(run: Run) -> Sketch:
    """The task's example, with other landmarks. In a large household the seed is the layout."""
    content = YAML(typ="safe").load(EXAMPLES / f"{run.task}.yaml")
    facts = content["facts"]
    order = content["orders"][0] if "orders" in content else list(facts)
    if run.task == "large_household":
        doors = run.options.get("doors", 4)
        next(iter(content["environment"].values())).update(layout=run.seed, doors=doors)
        order = order[: 2 * doors] + order[-2:]
    *steps, goal = order
    if run.landmarks in ("none", "irrelevant"):
        order = [goal]
        if run.task == "insert":
            facts[goal]["action"] = facts[steps[0]]["action"]  # It must work the fingers too.
    if run.landmarks in ("irrelevant", "false"):
        facts["wrong"] = {"test": getattr(TASKS[run.task], run.landmarks)}
        order = ["wrong", *order]
    if run.landmarks == "swapped":
        for first in range(0, len(steps) - 1, 2):
            order[first : first + 2] = steps[first + 1], steps[first]
    if "max_steps" in run.options:
        facts = {name: {**facts[name], "max_steps": run.options["max_steps"]} for name in order}
    content = {key: value for key, value in content.items() if key not in ("domain", "problem")}
    content |= {"orders": order, "facts": {name: facts[name] for name in order}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sketch.yaml").write_text(json.dumps(content))
        return Sketch(Path(folder, "sketch.yaml"))


def learner_for(run: Run) -> DiscoveryLearner:
    config = DiscoveryConfig(
        method=run.method,
        seed=run.seed,
        meta_state="history" if run.task == "mario" else "state",  # As the authors have it.
        learning_rate=run.options.get("learning_rate", DiscoveryConfig.learning_rate),
    )
    return (make_learner if run.task == "insert" else quick_learner)(sketch_for(run), config)


def measure(run: Run, learner: DiscoveryLearner) -> dict:
    """Ours stop at the first check that they pass. The paper's go on to one of its limits."""
    began, progress, solved_at = time.process_time(), learner.progress, None
    budget = run.options.get("steps", 200_000 if run.task == "insert" else 500_000)
    stops = run.method in OURS or run.task == "insert"
    while not (learner.stops_early or progress.steps >= budget or (stops and solved_at)):
        practise_until(learner, min(budget, max(progress.steps + 500, 1.05 * progress.steps)))
        if progress.successes and not solved_at:
            chain = learner.chain()
            if all(learner.succeeds(chain, seed) for seed in CHECK_SEEDS):
                solved_at = progress.steps
    seconds, chain = time.process_time() - began, learner.chain()
    if getattr(learner.memory, "streak", 0) >= 21:
        limit = "streak"
    elif stops and solved_at:
        limit = "solved"
    else:
        limit = "episodes" if learner.stops_early else "steps"
    seeds = UNSEEN_SEEDS[: TASKS[run.task].episodes]
    return {
        "limit": limit,
        "solved_at": solved_at,
        "score": sum(learner.succeeds(chain, seed) for seed in seeds),
        "steps": progress.steps,
        "episodes": progress.episodes,
        "practice_successes": progress.successes,
        "ends": list(learner.skill_counts().values()),
        "cpu_seconds": round(seconds, 2),
    }


def summary(rows: list[dict]) -> str:
    def spread(name: str) -> str:
        values = [row[name] for row in rows if row[name] is not None]
        return f"{name} {median(values):g} ({min(values)} to {max(values)})" if values else ""

    limits = [row["limit"] for row in rows]
    ended = ", ".join(f"{limit} {limits.count(limit)}" for limit in sorted(set(limits)))
    spreads = filter(None, map(spread, ("solved_at", "score", "steps", "episodes", "cpu_seconds")))
    solved = sum(row["solved_at"] is not None for row in rows)
    return f"{solved} of {len(rows)} passed a check; ended by {ended}; {'; '.join(spreads)}"


def main() -> None:
    parser = make_parser(__doc__, seeds=tuple(range(10)))
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--methods", nargs="+", choices=TABULAR_LEARNERS, default=["archive"])
    parser.add_argument("--landmarks", nargs="+", choices=LANDMARKS, default=["right"])
    parser.add_argument("--steps", type=int, help="default: 500,000, and 200,000 for insert")
    parser.add_argument("--doors", type=int, choices=range(1, 5), help="of a large household")
    parser.add_argument("--learning-rate", type=float)
    parser.add_argument("--max-steps", type=int, help="for a run of each skill")
    request = parser.parse_args()
    names = "steps", "doors", "learning_rate", "max_steps"
    options = {name: value for name in names if (value := getattr(request, name))}
    request.out.mkdir(parents=True, exist_ok=True)
    for condition in product(request.tasks, request.methods, request.landmarks):
        title = "_".join([*condition, *(f"{name}={value}" for name, value in options.items())])
        rows = []
        for seed in request.seeds:
            run, path = Run(*condition, options, seed), request.out / f"{title}_{seed}.json"
            if not path.exists():
                path.write_text(json.dumps(measure(run, learner_for(run))))
            rows.append(json.loads(path.read_text()))
            print(f"  seed {seed}: {rows[-1]}", flush=True)
        print(f"{title}: {summary(rows)}", flush=True)


if __name__ == "__main__":
    main()
