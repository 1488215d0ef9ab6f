"""`skill-nodes compare`: two versions of a skill on the same seeds."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import skill_nodes
from skill_nodes.api import arguments as usual
from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table

if TYPE_CHECKING:
    from skill_nodes.api.results import ComparisonResult
    from skill_nodes.evaluation.intervals import Estimate

NOT_PROMOTED = 3
"""The exit status unless the candidate is shown to be no worse."""
_SEEDS_SHOWN = 12


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="tell whether a new model is no worse",
        epilog=f"The exit status is 0 if the model is no worse, and {NOT_PROMOTED} if it is worse "
        "or the episodes are too few to tell.",
    )
    arguments.add_procedure(parser)
    arguments.add_override(parser)
    parser.add_argument("skill", metavar="SKILL", help="the skill that has two versions")
    parser.add_argument("model", type=arguments.path, metavar="FILE.onnx", help="the candidate")
    parser.add_argument(
        "--against",
        type=arguments.path,
        metavar="FILE.onnx",
        help="the baseline (default: the skill's own option)",
    )
    parser.add_argument(
        "--by",
        choices=usual.MEASURES,
        type=str.lower,
        help="what to compare of the procedure (default: success, or score if nothing judges that)",
    )
    parser.add_argument(
        "--margin",
        type=float,
        default=usual.MARGIN,
        metavar="X",
        help="the loss to rule out, as a share of the episodes or the score (default: %(default)s)",
    )
    parser.add_argument(
        "--episodes",
        type=arguments.whole_number(usual.FEWEST_COMPARED_EPISODES),
        default=usual.COMPARED_EPISODES,
        metavar="N",
        help="for each version (default: %(default)s)",
    )
    arguments.add_seed(parser, f"episode i uses seed S+i (default: {usual.FIRST_COMPARED_SEED})")
    arguments.add_use(parser, "put a model behind another skill, for both versions")
    arguments.add_arguments(parser)
    arguments.add_transitions(parser)
    arguments.add_runtime(parser, "local")
    arguments.add_workers(parser)
    arguments.add_json(parser)
    parser.set_defaults(handler=_compare, seed=usual.FIRST_COMPARED_SEED)


def _compare(request: argparse.Namespace) -> Output:
    comparison = skill_nodes.compare(**arguments.keywords(request))
    lines = _lines(request, comparison)
    if lost := comparison.worse_seeds:
        lines.insert(-1, f"replay the first: {comparison.replay.command(lost[0])}")
    return Output("\n".join(lines), _data(comparison), 0 if comparison.promote else NOT_PROMOTED)


def _lines(request: argparse.Namespace, comparison: "ComparisonResult") -> list[str]:
    form = ".1%" if comparison.by == "success" else ".4g"

    def cells(estimate: "Estimate", sign: str = "") -> tuple[str, str]:
        value, low, high = (f"{number:{sign}{form}}" for number in estimate)
        return value, f"{low} to {high}"

    rows = [
        (f"baseline: {request.against or 'the own option'}", *cells(comparison.baseline)),
        (f"candidate: {request.model}", *cells(comparison.candidate)),
        ("change", *cells(comparison.change, "+")),
    ]
    header = (f"{request.skill}, {request.episodes} seeds", comparison.by, "95% interval")
    loss = f"a loss of more than {comparison.tolerated_loss:{form}}"
    reasons = {
        "better": "the whole interval is above zero",
        "no worse": f"{loss} is ruled out",
        "worse": "the whole interval is below zero",
        "undecided": f"{loss} is not ruled out; run more --episodes",
    }
    return [
        table(header, rows),
        "",
        f"better on {_listed(comparison.better_seeds)}",
        f"worse on {_listed(comparison.worse_seeds)}",
        f"{comparison.verdict}: {reasons[comparison.verdict]}",
    ]


def _listed(seeds: list[int]) -> str:
    if not seeds:
        return "no seed"
    shown = ", ".join(map(str, seeds[:_SEEDS_SHOWN]))
    return f"{len(seeds)}: {shown}{', ...' * (len(seeds) > _SEEDS_SHOWN)}"


def _data(comparison: "ComparisonResult") -> dict[str, Any]:
    data = {field.name: getattr(comparison, field.name) for field in fields(comparison)}
    del data["replay"]
    return data | {name: data[name]._asdict() for name in ("baseline", "candidate", "change")}
