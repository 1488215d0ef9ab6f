"""Success, time and peak force of each way to seat the plug, on the same unseen seeds."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from skill_nodes import Procedure, RunResult, load_procedure, run
from skill_nodes.options import Chunk, Observation
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.skills.contact import MoveUntilContact

HEADER = (
    "| Arm | `seat` | Seated | Median time | Median peak force | Largest |\n" + "|---" * 6 + "|"
)
RATE = 50
FIRST_UNSEEN_SEED = 2_000_000
"""The scripts were tuned on seeds from 1,000,000 up."""
_MOVED = {"linear": 0.004, "angular": 0.03}
OTHER_LOOKS = {
    "camera_pose": {"left": _MOVED, "right": _MOVED},
    "light": {"brightness": [0.35, 0.55], "direction": 0.9, "tint": 0.2},
    "color.world": 0.3,
    "background": 1,
}
"""Darker than in any episode of `plug`, and with about twice its other ranges."""


class Blanked(OnnxOption):
    """Its images are black."""

    def act(self, observation: Observation) -> Chunk:
        black = {name: np.zeros_like(observation[name]) for name in self.info.spec.arrays}
        return super().act({**observation, **black})


def straight_down() -> Procedure:
    procedure = load_procedure("plug_search")
    procedure.skill("seat").option = MoveUntilContact(speed=0.003, force=8, distance=0.03)
    return procedure


SCRIPTS: dict[str, Callable[[], Procedure]] = {
    "teacher": lambda: load_procedure("plug").with_models({"seat": "teacher"}),
    "straight_down": straight_down,
    "plug_search": partial(load_procedure, "plug_search"),
}


def learned(procedure: str, model: Path, cameras: str) -> Procedure:
    loaded = load_procedure(procedure, override=OTHER_LOOKS if cameras == "other_looks" else {})
    loaded.skill("seat").option = (Blanked if cameras == "blanked" else OnnxOption)(model)
    return loaded


def inference_time(model: Path, calls: int = 500) -> float:
    """The median CPU time of one action, in s."""
    option, rng, times = OnnxOption(model), np.random.default_rng(0), []
    types = option.info.spec.types
    seen = {name: rng.uniform(0, 255, t.shape).astype(t.dtype) for name, t in types.items()}
    for _ in range(calls):
        began = time.process_time()
        option.act(seen)
        times.append(time.process_time() - began)
    return median(times)


def row(robot: str, name: str, result: RunResult) -> str:
    """The time is that of `seat` in the episodes that succeeded."""
    seated = [episode for episode in result.episodes if episode.success]
    times = [sum(run.ticks for run in each.skills if run.name == "seat") / RATE for each in seated]
    taken, force = f"{median(times):.2f} s" if times else "", result.metrics["peak_force"]
    score = f"{len(seated)} of {len(result.episodes)}"
    cells = robot.title(), name, score, taken, f"{force.median:.1f} N", f"{force.max:.1f} N"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="for `seat`, on one arm")
    parser.add_argument("--procedure", default="plug", help="that the models were trained in")
    parser.add_argument("--cameras", choices=("usual", "blanked", "other_looks"), default="usual")
    parser.add_argument("--robots", nargs="+", default=("sawyer", "jaco"))
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=FIRST_UNSEEN_SEED)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scripts", nargs="*", choices=list(SCRIPTS), default=list(SCRIPTS))
    parser.add_argument("--no-scripts", dest="scripts", action="store_const", const=[])
    request = parser.parse_args()
    if request.models and len(request.robots) > 1:
        parser.error("a model is for one arm; name it with --robots")

    rows = [(name, SCRIPTS[name]) for name in request.scripts]
    for model in request.models:
        rows.append((model.name, partial(learned, request.procedure, model, request.cameras)))
    shared = {"episodes": request.episodes, "seed": request.seed, "workers": request.workers}
    print(HEADER)
    for robot in request.robots:
        for name, make in rows:
            result = run(make(), robot=robot, runtime="local", **shared)
            print(row(robot, f"`{name}`", result), flush=True)
    for model in request.models:
        print(f"{model.name} takes {1000 * inference_time(model):.2f} ms for an action")


if __name__ == "__main__":
    main()
