"""`skill-nodes demo`: record a scripted skill, clone it, and serve the clone, all on ROS 2."""

import argparse
import os
import shlex
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from shutil import which

import skill_nodes
from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, share, table
from skill_nodes.errors import require_extra

_PROCEDURE, _SKILL = "pick_place", "align"
_RECORDED_EPISODES = 100
_UNSEEN_SEEDS = range(1000, 1030)
_UNEVALUATED = {"evaluation_episodes": 0}
"""The last part evaluates the models, and does so on ROS 2."""


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("demo", help="record, train and deploy one skill, start to finish")
    arguments.add_robot(parser)
    parser.add_argument(
        "--out",
        type=arguments.path,
        metavar="DIR",
        help="a new folder for the bag and the models (default: runs/demo-N)",
    )
    parser.set_defaults(handler=_demo)


def _demo(request: argparse.Namespace) -> Output:
    for extra in ("sim", "ros", "train"):
        require_extra(extra)
    from skill_nodes.recording.writer import require_unused
    from skill_nodes.runtime.job import Job

    began = time.monotonic()
    numbered = (Path("runs", f"demo-{number}") for number in count(1))
    out = request.out or next(folder for folder in numbered if not folder.exists())
    bag, learned, untrained = out / "bag", out / f"{_SKILL}.onnx", out / "untrained.onnx"
    for product in (bag, learned, untrained):
        require_unused(product)
    robot = request.robot
    spec = Job(_PROCEDURE, robot).prepared().skill(_SKILL).spec

    print(f"[1/3] Running {_PROCEDURE} on ROS 2 with a simulated {spec.robot}, recording {_SKILL}")
    skill_nodes.run(_PROCEDURE, robot=robot, episodes=_RECORDED_EPISODES, record=bag)

    print(f"[2/3] Cloning {_SKILL} from the bag")
    clone = partial(skill_nodes.train, _PROCEDURE, _SKILL, robot=robot, bags=bag, set=_UNEVALUATED)
    clone(out=learned)
    clone(out=untrained, updates=0)

    print(f"[3/3] Serving each {_SKILL} behind the same action, on seeds it has not seen")
    versions = {"scripted": {}, "untrained": {_SKILL: untrained}, "learned": {_SKILL: learned}}
    episodes, seed, rows = len(_UNSEEN_SEEDS), _UNSEEN_SEEDS.start, []
    for name, use in versions.items():
        print(f"The {name} one:")
        run = skill_nodes.run(_PROCEDURE, robot=robot, use=use, episodes=episodes, seed=seed)
        rows.append((name, share(run.successes, episodes)))

    target = [_PROCEDURE, "--robot", robot or spec.robot, "--use", f"{_SKILL}={learned}"]
    suggestions = {
        "look into the bag": ["bag", "info", str(bag)],
        "judge the model on more seeds": ["run", *target, "--episodes", "200", "--seed", "2000"],
        "serve it for your own goals": ["serve", *target],
    }
    lines = ["", table((_SKILL, "block placed"), rows), ""]
    lines.append(f"Done in {time.monotonic() - began:.0f} s. The model is {learned}. Try next:")
    for purpose, words in suggestions.items():
        lines += [f"  # {purpose}", f"  {shlex.join([_own_command(), *words])}"]
    return Output("\n".join(lines))


def _own_command() -> str:
    """How to call this program from the user's shell, where its environment may not be active."""
    script = Path(sys.executable).with_name("skill-nodes")
    return os.path.relpath(script) if script.exists() and not which(script.name) else script.name
