"""`skill-nodes run`: episodes of a procedure."""

import argparse
from typing import TYPE_CHECKING

import skill_nodes
from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, share, table

if TYPE_CHECKING:
    from skill_nodes.api.results import RunResult
    from skill_nodes.evaluation.tally import Tally

_FAILURES_SHOWN = 5


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("run", help="run episodes of a procedure")
    arguments.add_procedure(parser)
    arguments.add_override(parser)
    arguments.add_runtime(parser, "ros")
    parser.add_argument(
        "--episodes",
        type=arguments.whole_number(1),
        default=1,
        metavar="N",
        help="how many to run (default: 1)",
    )
    arguments.add_seed(parser, "episode i uses seed S+i (default: 0)")
    arguments.add_use(parser)
    arguments.add_record(parser)
    arguments.add_transitions(parser)
    arguments.add_arguments(parser)
    parser.add_argument("--realtime", action="store_true", help="run on the clock, not in lockstep")
    arguments.add_view(parser)
    parser.add_argument(
        "--video", type=arguments.path, metavar="FILE", help="film the episodes as .mp4 or .gif"
    )
    arguments.add_workers(parser)
    arguments.add_json(parser)
    parser.set_defaults(handler=_run)


def _run(request: argparse.Namespace) -> Output:
    from skill_nodes.evaluation.run_file import run_data

    run = skill_nodes.run(**arguments.keywords(request))
    saved = {"recorded": request.record, "filmed": request.video}
    lines = [*_lines(run), *(f"{verb} to {path}" for verb, path in saved.items() if path)]
    data = run_data(run.replay, run.episodes, run.ticks_per_second, run.rate)
    return Output("\n".join(lines), data)


def _lines(run: "RunResult") -> list[str]:
    from skill_nodes.evaluation.tally import (
        by_skill,
        cause_of_failure,
        not_counted,
        what_would_judge,
    )
    from skill_nodes.options.result import counted

    results = counted(run.episodes)
    rows = [
        (name, _succeeded(tally), f"{tally.ticks / tally.runs:.0f}")
        for name, tally in by_skill(results).items()
    ]
    lines = [table(("skill", "succeeded", "mean ticks"), rows), ""]
    if rows_of_metrics := [
        (name, *(f"{number:.4g}" for number in each[:-1]), each.episodes)
        for name, each in run.metrics.items()
    ]:
        header = "metric", "mean", "median", "min", "max", "episodes"
        lines += [table(header, rows_of_metrics), ""]
    failures = [result for result in results if result.failed]
    for result in failures[:_FAILURES_SHOWN]:
        lines.append(f"seed {result.seed}: {cause_of_failure(result)}")
    if len(failures) > _FAILURES_SHOWN:
        lines.append(f"and {len(failures) - _FAILURES_SHOWN} more failures")
    if left_out := not_counted(run.episodes):
        lines.append(left_out)
    summary = f"success {share(run.successes, len(results))}"
    if unjudged := sum(not result.judged for result in results):
        summary = f"{unjudged}/{len(results)} unjudged"
        lines += filter(None, [what_would_judge(results)])
    if any(each.score != each.success or (each.scored and not each.judged) for each in results):
        lines.append(f"mean score {run.mean_score:.4g}")
    return [*lines, f"{summary} at {run.ticks_per_second:.0f} ticks/s"]


def _succeeded(tally: "Tally") -> str:
    if tally.left_open:
        return f"{tally.left_open}/{tally.runs} unjudged"
    return share(tally.succeeded, tally.runs)
