"""What `train` learns from reward alone when it is given no setting: `align`, and the drawer.

Each run is the command itself, so its CPU time includes starting, evaluating and exporting. Its row
is appended to `default_settings.csv` as it ends, and a run that has a row there is not repeated.
"""

import csv
import json
import resource
import subprocess
import sys
from itertools import product
from pathlib import Path

from benchmarks.learning import UNSEEN_SEEDS, make_parser
from skill_nodes.api.episodes import run_episodes
from skill_nodes.runtime.job import Job

COMMAND = Path(sys.executable).with_name("skill-nodes")
TASKS = "align", "drawer"
COLUMNS = "task", "robot", "algo", "seed", "cpu_seconds", "steps", "successes"


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(task: str, robot: str, algo: str, seed: int, folder: Path) -> tuple[int, int, int]:
    """CPU seconds, steps, and successes of the exported model on unseen seeds."""
    if task == "align":
        procedure, skill, arm = "pick_place", "align", robot
    else:
        procedure, skill, arm = folder / "drawer" / "procedure.yaml", "reach", None
        if not procedure.exists():
            subprocess.run([COMMAND, "new", procedure.parent], check=True, capture_output=True)
    model = folder / f"{task}_{robot}_{algo}_{seed}.onnx"
    # An interrupted run begins again, because the time that it had taken is lost.
    (model.with_suffix(".training") / "checkpoint.pt").unlink(missing_ok=True)
    flags = [
        "--algo",
        algo,
        "--seed",
        str(seed),
        "--out",
        model,
        *(["--robot", arm] if arm else []),
    ]
    began = cpu_seconds()
    trained = subprocess.check_output([COMMAND, "train", procedure, skill, *flags, "--json"])
    spent = cpu_seconds() - began
    served = run_episodes(Job(str(procedure), arm, use={skill: model}), "local", UNSEEN_SEEDS)
    return round(spent), json.loads(trained)["steps"], served.successes


def main() -> None:
    parser = make_parser(__doc__, seeds=(0, 1, 2))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--robots", nargs="+", default=("sawyer", "jaco"), help="for align")
    parser.add_argument("--algos", nargs="+", default=("sac", "ddpg", "ppo"))
    request = parser.parse_args()
    table = request.out / "default_settings.csv"
    if not table.exists():
        request.out.mkdir(parents=True, exist_ok=True)
        table.write_text(",".join(COLUMNS) + "\n")
    done = {tuple(row[:4]) for row in csv.reader(table.read_text().splitlines())}
    print(table.read_text(), end="", flush=True)
    for seed, task, algo in product(request.seeds, request.tasks, request.algos):
        for robot in request.robots if task == "align" else ["own"]:
            if (task, robot, algo, str(seed)) in done:
                continue
            row = task, robot, algo, seed, *measure(task, robot, algo, seed, request.out)
            with table.open("a") as file:
                print(*row, sep=",", file=file)
            print(*row, sep=",", flush=True)


if __name__ == "__main__":
    main()
