"""Arguments that the commands which train share."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.errors import InputError


def add_training(parser: argparse.ArgumentParser, steps_meaning: str) -> None:
    parser.add_argument("--steps", type=arguments.whole_number(0), metavar="N", help=steps_meaning)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other setting, such as learning_rate=3e-4; may be repeated",
    )
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    arguments.add_seed(parser, "seeds the weights, the batches and the episodes (default: 0)")
    arguments.add_json(parser)


def settings(request: argparse.Namespace, *flags: str) -> dict[str, str]:
    """What `--set` and those of `flags` that were given say, as text."""
    given = {name: getattr(request, name) for name in flags}
    texts = {name: str(value) for name, value in given.items() if value is not None}
    for text in request.set:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as learning_rate=3e-4, not {text!r}")
        texts[name] = value
    return texts
