"""`skill-nodes report`: one HTML file about runs, bags and trainings."""

import argparse
from pathlib import Path

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output
from skill_nodes.errors import InputError, require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("report", help="write a web page on a run, a bag or a training")
    parser.add_argument(
        "sources",
        nargs="+",
        type=arguments.path,
        metavar="SOURCE",
        help="a file from `run --json`, a bag, a folder of bags, a data set or a .training folder",
    )
    parser.add_argument(
        "--out",
        type=arguments.path,
        default=Path("report.html"),
        metavar="FILE.html",
        help="the page to write (default: report.html)",
    )
    arguments.add_json(parser)
    parser.set_defaults(handler=_report)


def _report(request: argparse.Namespace) -> Output:
    out: Path = request.out
    if out.suffix.lower() not in (".html", ".htm"):  # So that a slip overwrites no source.
        raise InputError(f"a report's name must end in .html, and {out} does not")
    require_extra("view")
    from skill_nodes.files import replacing
    from skill_nodes.viewing.report import make_report

    page = make_report(request.sources)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return Output(f"saved {out}", {"report": str(out)})
