"""`skill-nodes bag`: what a recording holds."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.report import Report, table


def register(commands: arguments.Commands) -> None:
    actions = commands.add_parser("bag", help="inspect recordings").add_subparsers(
        metavar="ACTION", required=True
    )
    info = actions.add_parser("info", help="count a bag's messages and episodes")
    info.add_argument("bag", type=arguments.path, metavar="DIR", help="a bag, one of its files, or a folder of bags")
    arguments.add_json(info)
    info.set_defaults(handler=_info)


def _info(request: argparse.Namespace) -> Report:
    from skill_nodes.recording.episodes import summarize

    summary = summarize(request.bag)
    topics = [(name, summary["types"][name], count) for name, count in summary["topics"].items()]
    parts = [table(("topic", "type", "messages"), topics)]
    if summary["skills"]:
        columns = ("runs", "succeeded", "partial", "steps")
        rows = [(name, *map(tally.get, columns)) for name, tally in summary["skills"].items()]
        parts.append(table(("skill", *columns), rows))
    parts.append(
        f"{summary['episodes']} episodes, {summary['successes']} of them successful; "
        f"{summary['partial_episodes']} partial"
    )
    return Report(_with_warnings(parts, summary["warnings"]), summary)


def _with_warnings(parts: list[str], warnings: list[str]) -> str:
    listed = "\n".join(f"warning: {warning}" for warning in warnings)
    return "\n\n".join(filter(None, [*parts, listed]))
