"""`skill-nodes bag`: what a recording holds, and importing those of standard topics."""

import argparse
import shlex
from dataclasses import asdict

from skill_nodes.cli import arguments, bag_curation, bag_lerobot
from skill_nodes.cli.output import Output, table
from skill_nodes.errors import InputError

_GAPS_SHOWN = 20


def register(commands: arguments.Commands) -> None:
    actions = commands.add_parser(
        "bag", help="inspect, curate and convert recordings"
    ).add_subparsers(metavar="ACTION", required=True)
    info = actions.add_parser("info", help="count a bag's messages and episodes")
    info.add_argument(
        "bag",
        type=arguments.path,
        metavar="DIR",
        help="a bag, one of its files, a folder of bags, or a data set",
    )
    arguments.add_json(info)
    info.set_defaults(handler=_info)
    bag_curation.register(actions)

    convert = actions.add_parser(
        "import", help="turn standard topics or a LeRobot data set into episodes of a skill"
    )
    bag_lerobot.add_skill(convert, "the skill that is demonstrated; a LeRobot data set needs none")
    arguments.add_bags(convert, required=True)
    convert.add_argument(
        "--format",
        choices=["rosbag", bag_lerobot.FORMAT],
        type=str.lower,
        default="rosbag",
        help="of what --bags names (default: rosbag)",
    )
    convert.add_argument(
        "--mapping", type=arguments.path, metavar="FILE.yaml", help="says which topic is what"
    )
    convert.add_argument(
        "--no-images",
        dest="images",
        action="store_false",
        help="leave out the cameras of a LeRobot data set",
    )
    arguments.add_out(convert, "DIR", "the new bag to write")
    arguments.add_json(convert)
    convert.set_defaults(handler=_import)
    bag_lerobot.register(actions)


def _info(request: argparse.Namespace) -> Output:
    from skill_nodes.recording.episodes import summarize

    summary = summarize(request.bag)
    topics = [(name, summary["types"][name], count) for name, count in summary["topics"].items()]
    parts = [table(("topic", "type", "messages"), topics)]
    if summary["skills"]:
        columns = ("runs", "succeeded", "partial", "steps", "interrupted", "by_hand")
        rows = [(name, *map(tally.get, columns)) for name, tally in summary["skills"].items()]
        parts.append(table(("skill", *columns), rows))
        bags = [(bag["name"], bag["sha256"]) for bag in summary["bags"]]
        parts.append(table(("bag", "sha256"), bags))
    unjudged = f" and {summary['unjudged']} unjudged" if summary["unjudged"] else ""
    marks = {"interrupted": summary["interrupted"], "taken over": summary["taken_over"]}
    marked = "".join(f"{count} {mark}; " for mark, count in marks.items() if count)
    parts.append(
        f"{summary['episodes']} episodes, {summary['successes']} of them successful{unjudged}; "
        f"{marked}{summary['partial_episodes']} partial"
    )
    return Output(_with_warnings(parts, summary["warnings"]), summary)


def _import(request: argparse.Namespace) -> Output:
    if request.format == bag_lerobot.FORMAT:
        return bag_lerobot.import_(request)
    if not (request.skill and request.mapping and request.images):
        raise InputError(
            "importing topics takes PROCEDURE, SKILL and --mapping, and no --no-images; "
            "for a LeRobot data set, add --format lerobot"
        )
    from skill_nodes.procedures.loading import load_procedure
    from skill_nodes.recording.importing.importer import import_bags
    from skill_nodes.recording.importing.mapping import load_mapping

    procedure = load_procedure(request.procedure)
    if procedure.environment:
        raise InputError("this procedure runs in an environment; only those of an arm can import")
    mapping = load_mapping(
        request.mapping,
        request.robot,
        procedure.robot,
        procedure.sensors(),
        procedure.tares_before(request.skill),
    )
    summary = import_bags(procedure.skill(request.skill), mapping, request.bags, request.out)
    parts = [
        f"{summary.episodes} episodes, {summary.successes} of them successful, in {summary.runs} "
        f"runs of {summary.steps} steps in all; {summary.skipped} skipped; {len(summary.gaps)} gaps"
    ]
    if summary.gaps:
        rows = [(gap.bag, f"{gap.start:.2f}", gap.duration, gap.signal) for gap in summary.gaps]
        more = "\n--json lists the rest" if len(rows) > _GAPS_SHOWN else ""
        parts.append(table(("bag", "gap at (s)", "for (s)", "in"), rows[:_GAPS_SHOWN]) + more)
    parts.append(f"saved; train on it with --bags {shlex.quote(str(request.out))}")
    data = {"bag": str(request.out), **asdict(summary)}
    return Output(_with_warnings(parts, summary.warnings), data)


def _with_warnings(parts: list[str], warnings: list[str]) -> str:
    listed = "\n".join(f"warning: {warning}" for warning in warnings)
    return "\n\n".join(filter(None, [*parts, listed]))
