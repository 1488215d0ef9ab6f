"""Success, time and peak force of each way to seat the plug, on the same unseen seeds."""

import argparse
from pathlib import Path
from statistics import median

from skill_nodes import Procedure, RunResult, load_procedure, run
from skill_nodes.skills.contact import MoveUntilContact
from skill_nodes.skills.plug import SeatByTruePoses

HEADER = (
    "| Arm | `seat` | Seated | Median time | Median peak force | Largest |\n" + "|---" * 6 + "|"
)
RATE = 50


def true_poses() -> Procedure:
    procedure = load_procedure("plug")
    seat = procedure.skill("seat")
    seat.option, seat.subtask.observe = SeatByTruePoses(), ()
    seat.subtask.sensors = ("tool_wrench",)
    return procedure


def straight_down() -> Procedure:
    procedure = load_procedure("plug_search")
    procedure.skill("seat").option = MoveUntilContact(speed=0.003, force=8, distance=0.03)
    return procedure


def row(robot: str, name: str, result: RunResult) -> str:
    """The time is that of `seat` in the episodes that succeeded."""
    seated = [episode for episode in result.episodes if episode.success]
    times = [sum(run.ticks for run in each.skills if run.name == "seat") / RATE for each in seated]
    time, force = f"{median(times):.2f} s" if times else "", result.metrics["peak_force"]
    score = f"{len(seated)} of {len(result.episodes)}"
    cells = robot.title(), name, score, time, f"{force.median:.1f} N", f"{force.max:.1f} N"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="for `seat`, on one arm")
    parser.add_argument("--procedure", default="plug", help="that the models were trained in")
    parser.add_argument("--robots", nargs="+", default=("sawyer", "jaco"))
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--no-scripts", dest="scripts", action="store_false")
    request = parser.parse_args()
    if request.models and len(request.robots) > 1:
        parser.error("a model is for one arm; name it with --robots")

    scripts = {
        "True poses": true_poses(),
        "Straight down": straight_down(),
        "`plug_search`": load_procedure("plug_search"),
    }
    rows = [(name, procedure, {}) for name, procedure in scripts.items() if request.scripts]
    rows += [(f"`{model.name}`", request.procedure, {"seat": model}) for model in request.models]
    shared = {"episodes": request.episodes, "seed": request.seed, "workers": request.workers}
    print(HEADER)
    for robot in request.robots:
        for name, procedure, use in rows:
            result = run(procedure, robot=robot, use=use, runtime="local", **shared)
            print(row(robot, name, result), flush=True)


if __name__ == "__main__":
    main()
