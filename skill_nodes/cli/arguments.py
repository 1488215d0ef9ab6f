"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from skill_nodes.errors import InputError

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = argparse._SubParsersAction

_MAX_SEED = 2**62


def whole_number(lowest: int, highest: int = 10**9) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) <= highest:
            problem = f"expected a whole number from {lowest} to {highest}, not {text!r}"
            raise argparse.ArgumentTypeError(problem)
        return int(text)

    return parse


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_procedure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "procedure", metavar="PROCEDURE", help="a built-in name such as pick_place, or a file"
    )
    add_robot(parser)


def add_robot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", metavar="R", help="sawyer (the default) or jaco")


def add_seed(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--seed", type=whole_number(0, _MAX_SEED), default=0, metavar="S", help=meaning
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=whole_number(1, 1024),
        metavar="N",
        help="share the episodes among N processes; results stay the same",
    )
    parser.add_argument(
        "--ray",
        metavar="ADDRESS",
        help="put the workers on this Ray cluster, by default one per CPU",
    )


def add_bags(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--bags",
        nargs="+",
        action="extend",
        required=required,
        type=path,
        metavar="DIR",
        help="bags, or folders with bags in them",
    )


def add_use_and_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="SKILL=FILE.onnx",
        help="serve a learned model in place of a skill's own option; may be repeated",
    )
    parser.add_argument(
        "--record", type=path, metavar="DIR", help="record the learnable skills into a new bag"
    )


def add_transitions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-transitions",
        dest="transitions",
        action="store_false",
        help="hand over directly, leaving out the procedure's transitions",
    )


def models(request: argparse.Namespace) -> dict[str, Path]:
    """The files that `--use` names, by skill."""
    files: dict[str, Path] = {}
    for text in request.use:
        skill, _, file = text.partition("=")
        if not skill or not file:
            raise InputError(f"--use takes SKILL=FILE.onnx, such as align=align.onnx, not {text!r}")
        if skill in files:
            raise InputError(f"--use names the skill {skill!r} twice; keep one")
        files[skill] = path(file)
    return files
