"""Arguments that the commands which train share."""

import argparse
from pathlib import Path
from typing import TypeVar

from skill_nodes.cli import arguments
from skill_nodes.errors import InputError

Config = TypeVar("Config")


def add_training(parser: argparse.ArgumentParser, steps_meaning: str) -> None:
    parser.add_argument("--steps", type=arguments.whole_number(0), metavar="N", help=steps_meaning)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other setting, such as learning_rate=3e-4; may be repeated",
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="go on from the last checkpoint, with its settings and data",
    )
    arguments.add_seed(parser, "seeds the weights, the batches and the episodes (default: 0)")
    arguments.add_json(parser)
    parser.set_defaults(seed=None)  # So that a resumed run can tell whether it was given.


def config(kind: type[Config], request: argparse.Namespace, out: Path, *flags: str) -> Config:
    """What `--set` and `flags` say, over the settings of the run that `--resume` goes on with."""
    from skill_nodes.learning.common.checkpoint import stored_settings
    from skill_nodes.learning.common.settings import from_text, merged

    given = {name: str(value) for name in flags if (value := getattr(request, name)) is not None}
    stored = stored_settings(out, kind) if request.resume else None
    return from_text(kind, merged(given, settings(request)), stored)


def settings(request: argparse.Namespace) -> dict[str, str]:
    """What `--set` says."""
    texts = {}
    for text in request.set:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as learning_rate=3e-4, not {text!r}")
        texts[name] = value
    return texts
