"""`skill-nodes run`: episodes of a procedure."""

import argparse
from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING, Any

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, share, table
from skill_nodes.errors import InputError

if TYPE_CHECKING:
    from skill_nodes.cli.episodes import Batch
    from skill_nodes.options.context import SkillRun
    from skill_nodes.options.outcome import Outcome

_FAILURES_SHOWN = 5


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("run", help="run episodes of a procedure")
    arguments.add_procedure(parser)
    parser.add_argument(
        "--runtime",
        choices=("ros", "local"),
        type=str.lower,
        help="a process per node (ros, the default) or everything in this one (local)",
    )
    parser.add_argument(
        "--episodes", type=arguments.whole_number(1), default=1, metavar="N", help="default: 1"
    )
    arguments.add_seed(parser, "episode i uses seed S+i (default: 0)")
    arguments.add_use_and_record(parser)
    arguments.add_transitions(parser)
    parser.add_argument(
        "--arguments", default="", metavar="JSON", help="an object that every skill receives"
    )
    parser.add_argument("--realtime", action="store_true", help="run on the clock, not in lockstep")
    arguments.add_workers(parser)
    arguments.add_json(parser)
    parser.set_defaults(handler=_run)


def _run(request: argparse.Namespace) -> Output:
    from skill_nodes.cli.episodes import run_episodes
    from skill_nodes.options.payload import decode_payload
    from skill_nodes.procedures.job import Job

    job = Job(
        request.procedure,
        request.robot,
        arguments.models(request),
        decode_payload(request.arguments),
        request.record,
        request.realtime,
        request.transitions,
    )
    seeds = range(request.seed, request.seed + request.episodes)
    if request.ray and request.runtime == "ros":
        raise InputError("--ray runs the local runtime; leave out --runtime ros")
    runtime = request.runtime or ("local" if request.ray else "ros")
    batch = run_episodes(job, runtime, seeds, workers=request.workers, ray=request.ray)
    recorded = f"\nrecorded to {job.record}" if job.record else ""
    return Output(_text(batch) + recorded, _data(batch))


def _text(batch: "Batch") -> str:
    by_skill: dict[str, list[SkillRun]] = {}
    for result in batch.results:
        for run in result.skills:
            by_skill.setdefault(run.name, []).append(run)
    rows = [
        (
            name,
            share(Counter(run.outcome.succeeded for run in runs)[True], len(runs)),
            f"{fmean(run.ticks for run in runs):.0f}",
        )
        for name, runs in by_skill.items()
    ]
    lines = [table(("skill", "succeeded", "mean ticks"), rows), ""]
    failures = [result for result in batch.results if not result.success]
    for result in failures[:_FAILURES_SHOWN]:
        outcome = result.outcome
        cause = f"{outcome.status.name.lower()}: {outcome.text or 'no reason given'}"
        if outcome.succeeded:
            cause = "the procedure finished, but the task is not achieved"
        elif culprits := [run.name for run in result.skills if not run.outcome.succeeded]:
            cause = f"{culprits[-1]} {cause}"
        lines.append(f"seed {result.seed}: {cause}")
    if len(failures) > _FAILURES_SHOWN:
        lines.append(f"and {len(failures) - _FAILURES_SHOWN} more failures")
    success = share(batch.successes, len(batch.results))
    return "\n".join([*lines, f"success {success} at {batch.ticks_per_second:.0f} ticks/s"])


def _data(batch: "Batch") -> dict[str, Any]:
    episodes = [
        {
            "seed": result.seed,
            "success": result.success,
            "score": result.score,
            **_outcome_data(result.outcome),
            "ticks": result.ticks,
            "final_qpos": result.final_qpos,
            "skills": [
                {"name": run.name, **_outcome_data(run.outcome), "ticks": run.ticks}
                for run in result.skills
            ],
        }
        for result in batch.results
    ]
    return {
        "success_rate": batch.successes / len(episodes),
        "mean_score": fmean(result.score for result in batch.results),
        "ticks_per_second": batch.ticks_per_second,
        "episodes": episodes,
    }


def _outcome_data(outcome: "Outcome") -> dict[str, Any]:
    return {
        "outcome": outcome.status.name.lower(),
        "truncated": outcome.truncated,
        "text": outcome.text,
        "data": outcome.data,
    }
