"""`skill-nodes bag export` and `bag import`, each with `--format lerobot`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, command
from skill_nodes.errors import InputError, require_extra

if TYPE_CHECKING:
    from skill_nodes.runtime.job import Job

FORMAT = "lerobot"


def register(actions: arguments.Commands) -> None:
    export = actions.add_parser("export", help="write a skill's runs as a LeRobot data set")
    add_skill(export, "the skill to export; leave both out if the bags hold just one")
    arguments.add_bags(export, required=True)
    export.add_argument(
        "--format", choices=[FORMAT], type=str.lower, default=FORMAT, help="LeRobotDataset v3"
    )
    export.add_argument(
        "--task", metavar="TEXT", help="says in words what the skill does (default: its name)"
    )
    export.add_argument(
        "--lossy", action="store_true", help="write far smaller videos, which lose some detail"
    )
    arguments.add_out(export, "DIR", "the new data set to write")
    arguments.add_json(export)
    export.set_defaults(handler=_export)


def add_skill(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "procedure",
        nargs="?",
        metavar="PROCEDURE",
        help="a built-in name such as pick_place, or a file",
    )
    parser.add_argument("skill", nargs="?", metavar="SKILL", help=meaning)
    arguments.add_robot(parser)


def import_(request: argparse.Namespace) -> Output:
    if request.mapping:
        raise InputError("a LeRobot data set names its own features; leave out --mapping")
    if len(request.bags) != 1:
        raise InputError("import one LeRobot data set at a time; `train --bags` takes several bags")
    require_extra("lerobot")
    from skill_nodes.recording.lerobot.importing import import_dataset

    job = _job(request)
    spec = job.skill_to_learn(request.skill).spec if job else None
    on_arm = job is not None and not job.load().environment
    summary = import_dataset(
        request.bags[0], request.out, spec, skill_has_units=on_arm, images=request.images
    )
    lines = [
        f"{summary.episodes} episodes, {summary.successes} of them successful and "
        f"{summary.unjudged} unjudged, in {summary.runs} runs of skill {summary.skill!r} with "
        f"{summary.steps} steps in all",
        *(f"left out {key}: {reason}" for key, reason in summary.left_out.items()),
        f"saved; see what it holds with: {command('bag', 'info', request.out)}",
    ]
    return Output("\n".join(lines), {"bag": str(request.out), **asdict(summary)})


def _export(request: argparse.Namespace) -> Output:
    require_extra("lerobot")
    from skill_nodes.recording.lerobot.exporting import export_dataset

    job = _job(request)
    skill = job.skill_to_learn(request.skill) if job else None
    summary = export_dataset(request.bags, request.out, skill, request.task, request.lossy)
    failed = f"; {len(summary.failed)} failed ones, which --json lists" if summary.failed else ""
    text = (
        f"{summary.episodes} episodes of skill {summary.skill!r} with {summary.frames} frames "
        f"in all{failed}\nsaved; in LeRobot, give {request.out} as the data set's `root`"
    )
    return Output(text, {"dataset": str(request.out), **asdict(summary)})


def _job(request: argparse.Namespace) -> "Job | None":
    from skill_nodes.api.arguments import job

    if not (request.procedure or request.robot):
        return None
    if not request.skill:
        raise InputError("name both the procedure and its skill, as in `pick_place align`")
    return job(request.procedure, request.robot)
