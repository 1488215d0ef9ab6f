"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, Protocol

from skill_nodes.api.arguments import MAX_COUNT, MAX_PORT, MAX_SEED, RUNTIMES

_OWN = ("handler", "json")
"""What concerns the command line alone."""


class Commands(Protocol):
    """What `add_subparsers` returns, for which argparse has no public name."""

    def add_parser(self, name: str, **options: Any) -> argparse.ArgumentParser: ...


def whole_number(lowest: int, highest: int = MAX_COUNT) -> Callable[[str], int]:
    def parse(text: str) -> int:
        with suppress(InvalidOperation):
            number = Decimal(text)  # Reads 1e6 and 1_000_000, and rounds no seed.
            if lowest <= number <= highest and number == int(number):
                return int(number)
        problem = f"expected a whole number from {lowest} to {highest}, not {text!r}"
        raise argparse.ArgumentTypeError(problem)

    return parse


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_procedure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "procedure", metavar="PROCEDURE", help="a built-in name such as pick_place, or a file"
    )
    add_robot(parser)


def add_robot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--robot", metavar="R", help="sawyer (the default), jaco, or a profile file"
    )


def add_out(parser: argparse.ArgumentParser, metavar: str, meaning: str) -> None:
    parser.add_argument("--out", type=path, required=True, metavar=metavar, help=meaning)


def add_seed(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--seed", type=whole_number(0, MAX_SEED), default=0, metavar="S", help=meaning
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
        help="bags or folders of bags; for `train` and `bag export`, also data set files",
    )


def add_runtime(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--runtime",
        choices=RUNTIMES,
        type=str.lower,
        help=f"a process per node (ros) or everything in this one (local); default: {default}",
    )


def add_use(
    parser: argparse.ArgumentParser,
    meaning: str = "serve a learned model, or SKILL=teacher, in place of a skill's own option",
) -> None:
    parser.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="SKILL=FILE.onnx",
        help=f"{meaning}; may be repeated",
    )


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record", type=path, metavar="DIR", help="record the learnable skills into a new bag"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--arguments", default="", metavar="JSON", help="an object that every skill receives"
    )


def add_override(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--override",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="replace a task's setting or an imperfection, as in task.size=0.02 or "
        "noise.block_pose=0.002; may be repeated",
    )


def add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--view", action="store_true", help="serve a live page on this machine")
    parser.add_argument(
        "--port",
        type=whole_number(0, MAX_PORT),
        metavar="N",
        help="the live page's port, or the next free one (default: 8080)",
    )


def add_discovery(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--namespace", default="", metavar="NS", help="the ROS names are under NS")
    parser.add_argument(
        "--network",
        action="store_true",
        help="discover as the ROS environment says, not on this machine alone",
    )


def add_hardware(parser: argparse._ActionsContainer, meaning: str) -> None:
    parser.add_argument(
        "--hardware",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"{meaning} this hardware profile (default: the robot's shipped one)",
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
    from skill_nodes.runtime.job import parse_use

    return parse_use("--use", request.use)


def overrides(request: argparse.Namespace) -> dict[str, str]:
    from skill_nodes.procedures.overrides import parse_overrides

    return parse_overrides("--override", request.override)


def keywords(request: argparse.Namespace) -> dict[str, Any]:
    """For the function behind a command, whose keywords are named as the flags."""
    values = {name: value for name, value in vars(request).items() if name not in _OWN}
    if "override" in values:
        values["override"] = overrides(request)
    if "use" in values:
        values["use"] = models(request)
    if "arguments" in values:
        from skill_nodes.options.payload import decode_payload

        values["arguments"] = decode_payload(request.arguments)
    return values
