"""`skill-nodes profile`: an arm's profile, written from its model."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, command
from skill_nodes.errors import InputError, require_extra

if TYPE_CHECKING:
    from skill_nodes.robots.parts import Assembly


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("profile", help="write an arm's profile from its model")
    parser.add_argument("model", metavar="MODEL", help="a URDF, xacro or MJCF file")
    parser.add_argument("values", nargs="*", metavar="NAME:=VALUE", help="its xacro arguments")
    parser.add_argument(
        "--gripper",
        nargs="+",
        metavar=("MODEL", "NAME:=VALUE"),
        help="a gripper to attach to the arm, and its own xacro arguments",
    )
    parser.add_argument(
        "--flange",
        metavar="LINK",
        help="the link or site where a bare arm ends, with z pointing out (default: found)",
    )
    arguments.add_out(parser, "FILE", "the profile to write; it must not exist")
    arguments.add_json(parser)
    parser.set_defaults(handler=_profile)


def _profile(request: argparse.Namespace) -> Output:
    require_extra("sim")
    from skill_nodes.profiling.writing import write_profile

    out, arm = request.out, _files([request.model, *request.values])
    written = write_profile(out, arm, request.gripper and _files(request.gripper), request.flange)
    lines = [f"wrote {out} and {written.picture}."]
    for heading, items in (
        ("Found:", written.found),
        ("Repaired on loading, with your files left as they are:", written.repairs),
        ("Guessed, and marked GUESS in the file:", written.guesses),
    ):
        lines += [heading, *(f"  - {item}" for item in items)] if items else []
    trial = command("doctor", "pick_place", "--robot", out)
    lines.append(f"Look at the picture, then try its reach and grasp:\n  {trial}")
    data = {"profile": str(out), **written._asdict(), "picture": str(written.picture)}
    return Output("\n".join(lines), data)


def _files(words: Sequence[str]) -> "Assembly":
    from skill_nodes.robots.parts import Assembly

    model, *assignments = words
    values = {}
    for word in assignments:
        name, sign, value = word.partition(":=")
        if not (name and sign):
            raise InputError(f"{word!r} is no xacro argument; write it as NAME:=VALUE")
        if name in values:
            raise InputError(f"the xacro argument {name} is given twice")
        values[name] = value
    return Assembly(model=arguments.path(model), arguments=values)
