"""`skill-nodes new`: a small project with an arm, a task and a skill of its own."""

import argparse
import json
import os
from pathlib import Path

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, command, table
from skill_nodes.errors import InputError

_TEMPLATE = Path(__file__).with_name("template")
_PURPOSES = {
    "procedure.yaml": "the skills and their order",
    "drawer.py": "the task's start and judge, and one scripted skill",
    "drawer.xml": "the scene",
    "arm.yaml": "the arm's profile",
    "arm.urdf": "a sample arm; `skill-nodes profile` and --robot bring your own",
}


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("new", help="start a project with your own arm and task")
    parser.add_argument("folder", type=arguments.path, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--robot",
        metavar="R",
        help="a profile file, sawyer or jaco (default: a sample arm)",
    )
    parser.set_defaults(handler=_new)


def _new(request: argparse.Namespace) -> Output:
    from skill_nodes.procedures.schema import FILE_NAME, schema_text

    folder: Path = request.folder
    files = {path.name.removesuffix(".in"): path.read_text() for path in _TEMPLATE.iterdir()}
    if request.robot:
        line = f"robot: {_name_in(folder, request.robot)}"
        files["procedure.yaml"] = files["procedure.yaml"].replace("robot: arm.yaml", line)
        del files["arm.yaml"], files["arm.urdf"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty; name a new folder")
        for name, text in {**files, FILE_NAME: schema_text()}.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error

    rows = [(name, purpose) for name, purpose in _PURPOSES.items() if name in files]
    rows.append((FILE_NAME, "lets an editor complete and check the procedure"))
    run = command("run", folder / "procedure.yaml", "--episodes", 10)
    return Output(f"{table((f'in {folder}', 'is'), rows)}\n\nTry it:\n  {run}")


def _name_in(folder: Path, robot: str) -> str:
    """As YAML for a procedure in `folder`. The profile is not copied, so it stays the only one."""
    from skill_nodes.robots.profile import load_profile, locate_robot, robot_names

    located = locate_robot(robot)
    if not load_profile(located).gripper.joints:
        raise InputError(f"{robot} has no gripper to pull a drawer with; give its profile one")
    if located in robot_names():
        return located
    return json.dumps(os.path.relpath(located, folder.resolve()), ensure_ascii=False)
