"""`skill-nodes compare`: two versions of a skill on the same seeds."""

import argparse
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import skill_nodes
from skill_nodes.api import arguments as usual
from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table
from skill_nodes.errors import InputError

if TYPE_CHECKING:
    from skill_nodes.api.results import ComparisonResult
    from skill_nodes.evaluation.intervals import Estimate
    from skill_nodes.evaluation.metrics import MetricChange
    from skill_nodes.evaluation.sweep import SweepPoint

NOT_PROMOTED = 3
"""The exit status unless the candidate is shown to be no worse."""
_SEEDS_SHOWN = 12
_INTERVAL = "95% interval"
_METRIC_COLUMNS = ["baseline mean", "max", "candidate mean", "max", "change", _INTERVAL]


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="tell whether a new model is no worse",
        epilog=f"The exit status is 0 if the model is no worse, and {NOT_PROMOTED} if it is worse "
        "or the episodes are too few to tell.",
    )
    arguments.add_procedure(parser)
    arguments.add_override(parser)
    skill = parser.add_argument("skill", metavar="SKILL", help="the skill that has two versions")
    model = parser.add_argument(
        "model", type=arguments.path, metavar="FILE.onnx", help="the candidate"
    )
    skill.required = model.required = False  # With nargs="?", no flag could come before them.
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
        "--sweep",
        action="append",
        metavar="NAME=VALUES",
        help="compare at each value of a setting, as in noise.block_pose=0,0.002,0.005; "
        "SKILL and FILE.onnx may then be left out",
    )
    parser.add_argument(
        "--plot", type=arguments.path, metavar="FILE.svg", help="draw the sweep into this picture"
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
    keywords = arguments.keywords(request)
    if keywords.pop("sweep"):
        return _sweep(request, keywords)
    comparison = skill_nodes.compare(**keywords)
    lines = _lines(request, comparison)
    if lost := comparison.worse_seeds:
        lines.insert(-1, f"replay the first: {comparison.replay.command(lost[0])}")
    return Output("\n".join(lines), _data(comparison), 0 if comparison.promote else NOT_PROMOTED)


def _sweep(request: argparse.Namespace, keywords: dict[str, Any]) -> Output:
    from skill_nodes.procedures.overrides import parse_sweep

    if len(request.sweep) > 1:
        raise InputError("--sweep takes one setting; fix the others with --override")
    sweep = skill_nodes.compare(sweep=parse_sweep("--sweep", *request.sweep), **keywords)
    form, alone = _form(sweep.by), sweep.promote is None
    rows = [
        (point.value, *_cells(point.baseline, form))
        + (() if alone else (*_cells(point.candidate, form), point.verdict))
        for point in sweep.points
    ]
    columns = [sweep.by, _INTERVAL] if alone else ["baseline", _INTERVAL, "candidate", _INTERVAL]
    lines = [
        f"{sweep.by} on {sweep.episodes} seeds",
        table([sweep.setting, *columns, *["verdict"] * (not alone)], rows),
    ]
    measured = [
        (point.value, name, *_metric_cells(each, alone))
        for point in sweep.points
        for name, each in _measured(point)
    ]
    if measured:
        header = ["mean", "max"] if alone else _METRIC_COLUMNS
        lines += ["", table([sweep.setting, "metric", *header], measured)]
    if request.plot:
        lines.append(f"drawn to {request.plot}")
    return Output("\n".join(lines), _data(sweep), 0 if alone or sweep.promote else NOT_PROMOTED)


def _form(measure: str) -> str:
    return ".1%" if measure == "success" else ".4g"


def _cells(estimate: "Estimate | None", form: str) -> tuple[str, str]:
    if estimate is None:
        return "-", "-"
    value, low, high = (f"{number:{form}}" for number in estimate)
    return value, f"{low} to {high}"


def _measured(found: "ComparisonResult | SweepPoint") -> list[tuple[str, "MetricChange"]]:
    timed = [("cycle time (s)", found.cycle_time)] if any(found.cycle_time) else []
    return [*timed, *found.metrics.items()]


def _metric_cells(metric: "MetricChange", alone: bool = False) -> list[str]:
    cells = []
    for summary in [metric.baseline] if alone else [metric.baseline, metric.candidate]:
        cells += [f"{summary.mean:.4g}", f"{summary.max:.4g}"] if summary else ["-", "-"]
    return cells if alone else [*cells, *_cells(metric.change, "+.4g")]


def _lines(request: argparse.Namespace, comparison: "ComparisonResult") -> list[str]:
    form = _form(comparison.by)
    rows = [
        (f"baseline: {request.against or 'the own option'}", *_cells(comparison.baseline, form)),
        (f"candidate: {request.model}", *_cells(comparison.candidate, form)),
        ("change", *_cells(comparison.change, f"+{form}")),
    ]
    header = (f"{request.skill}, {request.episodes} seeds", comparison.by, _INTERVAL)
    measured = [(name, *_metric_cells(each)) for name, each in _measured(comparison)]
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
        *([table(["metric", *_METRIC_COLUMNS], measured), ""] if measured else []),
        f"better on {_listed(comparison.better_seeds)}",
        f"worse on {_listed(comparison.worse_seeds)}",
        f"{comparison.verdict}: {reasons[comparison.verdict]}",
    ]


def _listed(seeds: list[int]) -> str:
    if not seeds:
        return "no seed"
    shown = ", ".join(map(str, seeds[:_SEEDS_SHOWN]))
    return f"{len(seeds)}: {shown}{', ...' * (len(seeds) > _SEEDS_SHOWN)}"


def _data(result: Any) -> Any:
    """For JSON, with every field by its name."""
    if is_dataclass(result):
        result = {name: value for name, value in vars(result).items() if name != "replay"}
    elif hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, dict):
        return {name: _data(value) for name, value in result.items()}
    return list(map(_data, result)) if isinstance(result, list) else result
