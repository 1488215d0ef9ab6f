"""`skill-nodes bag`: what a recording holds."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.report import Report, table


def register(commands: arguments.Commands) -> None:
    actions = commands.add_parser("bag", help="inspect recordings").add_subparsers(
        metavar="ACTION", required=True
    )
    info = actions.add_parser("info", help="count a bag's messages and episodes")
    info.add_argument("bag", type=arguments.path, metavar="DIR", help="a bag, or a folder of bags")
    arguments.add_json(info)
    info.set_defaults(handler=_info)


def _info(request: argparse.Namespace) -> Report:
    from skill_nodes.recording.episodes import summarize

    summary = summarize(request.bag)
    parts = [table(("topic", "messages"), list(summary["topics"].items()))]
    if summary["skills"]:
        columns = ("runs", "succeeded", "partial", "steps")
        rows = [(name, *map(tally.get, columns)) for name, tally in summary["skills"].items()]
        parts.append(table(("skill", *columns), rows))
    parts.append(
        f"{summary['episodes']} episodes, {summary['successes']} of them successful; "
        f"{summary['partial_episodes']} partial"
    )
    return Report("\n\n".join(parts), summary)
