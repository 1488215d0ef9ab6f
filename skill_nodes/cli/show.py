"""`skill-nodes show`: a procedure's tree, or a model's spec and provenance."""

import argparse
from pathlib import Path

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("show", help="print a procedure's tree or describe a model")
    parser.add_argument(
        "subject",
        metavar="PROCEDURE|FILE.onnx",
        help="a built-in name such as pick_place, a procedure file, or a model",
    )
    arguments.add_json(parser)
    parser.set_defaults(handler=_show)


def _show(request: argparse.Namespace) -> Output:
    path = arguments.path(request.subject)
    return _model(path) if path.suffix.lower() == ".onnx" else _procedure(request.subject)


def _model(path: Path) -> Output:
    import msgspec

    from skill_nodes.policies.classifier import read_info
    from skill_nodes.viewing.model_card import model_rows

    info = read_info(path)
    rows = [tuple(map(_printable, row)) for row in model_rows(info)]
    return Output(table(("model", str(path)), rows), msgspec.to_builtins(info))


def _procedure(source: str) -> Output:
    from skill_nodes.procedures.loading import load_procedure
    from skill_nodes.viewing.outline import outline

    rows = outline(load_procedure(source).root)
    top, *rest = [(row.branches + row.name, _printable(row.detail)) for row in rows]
    phases = [
        {"depth": row.depth, "name": row.name, "is_skill": row.is_skill, "detail": row.detail}
        for row in rows
    ]
    return Output(table(top, rest), {"phases": phases})


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
