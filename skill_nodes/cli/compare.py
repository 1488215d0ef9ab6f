"""`skill-nodes compare`: two versions of a skill on the same seeds."""

import argparse
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table
from skill_nodes.errors import InputError

if TYPE_CHECKING:
    from skill_nodes.evaluation.comparison import Comparison, Measure
    from skill_nodes.evaluation.intervals import Estimate
    from skill_nodes.runtime.job import Job

NOT_PROMOTED = 3
"""The exit status unless the candidate is shown to be no worse."""
_FIRST_SEED = 500_000
"""Far from the seeds that recordings begin with."""
_SEEDS_SHOWN = 12


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "compare",
        help="tell whether a new model is no worse",
        epilog=f"The exit status is 0 if the model is no worse, and {NOT_PROMOTED} if it is worse "
        "or the episodes are too few to tell.",
    )
    arguments.add_procedure(parser)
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
        choices=("success", "score"),
        type=str.lower,
        help="what to compare of the procedure (default: success, or score if nothing judges that)",
    )
    parser.add_argument(
        "--margin",
        type=float,
        default=0.05,
        metavar="X",
        help="the loss to rule out, as a share of the episodes or of the score (default: 0.05)",
    )
    parser.add_argument(
        "--episodes",
        type=arguments.whole_number(10),
        default=200,
        metavar="N",
        help="for each version (default: 200)",
    )
    arguments.add_seed(parser, f"episode i uses seed S+i (default: {_FIRST_SEED})")
    arguments.add_use(parser, "put a model behind another skill, for both versions")
    arguments.add_arguments(parser)
    arguments.add_transitions(parser)
    arguments.add_runtime(parser, "local")
    arguments.add_workers(parser)
    arguments.add_json(parser)
    parser.set_defaults(handler=_compare, seed=_FIRST_SEED)


def _compare(request: argparse.Namespace) -> Output:
    from skill_nodes.cli.episodes import check_job, run_episodes
    from skill_nodes.evaluation.comparison import compare, fitting_measure
    from skill_nodes.evaluation.replay import Replay
    from skill_nodes.options.payload import decode_payload
    from skill_nodes.runtime.job import Job

    skill, use = request.skill, arguments.models(request)
    if not 0 <= request.margin < 1:
        raise InputError(f"--margin takes a share from 0 to below 1, not {request.margin:g}")
    if skill in use:
        raise InputError(f"--use names {skill!r}, which is compared; give it as --against")
    baseline = Job(
        request.procedure,
        request.robot,
        {**use, skill: request.against} if request.against else use,
        decode_payload(request.arguments),
        transitions=request.transitions,
    )
    candidate = replace(baseline, use={**use, skill: request.model})
    runtime = arguments.runtime(request, "local")
    check_job(candidate).close()  # Before the baseline's episodes take their time.
    usual = _usual_measure(baseline, skill, request.seed)
    _require_judged(request, usual == "success")

    seeds = range(request.seed, request.seed + request.episodes)
    old, new = (
        run_episodes(job, runtime, seeds, title, workers=request.workers, ray=request.ray).results
        for title, job in (("baseline", baseline), ("candidate", candidate))
    )
    _require_judged(request, all(result.judged for result in old + new))
    request.by = request.by or fitting_measure(usual, old + new)
    comparison = compare(old, new, request.by, request.margin)
    lines = _lines(request, comparison)
    if comparison.lost:
        lines.insert(-1, f"replay the first: {Replay.of(candidate).command(comparison.lost[0])}")
    status = 0 if comparison.promote else NOT_PROMOTED
    return Output("\n".join(lines), _data(request, comparison), status)


def _usual_measure(job: "Job", skill: str, seed: int) -> "Measure":
    """An environment shows what it judges only by playing, so this takes an episode."""
    from skill_nodes.cli.episodes import check_job
    from skill_nodes.evaluation.comparison import usual_measure

    with closing(check_job(job)) as runner:
        runner.run(seed)
        procedure = runner.procedure
        return usual_measure(procedure.root, procedure.skill(skill), runner.world.verdict())


def _require_judged(request: argparse.Namespace, judged: bool) -> None:
    if request.by == "success" and not judged:
        raise InputError(
            f"nothing judges whether skill {request.skill!r} succeeds; compare --by score, or give "
            "it a `succeed_when`"
        )


def _lines(request: argparse.Namespace, comparison: "Comparison") -> list[str]:
    form = ".1%" if request.by == "success" else ".4g"

    def cells(estimate: "Estimate", sign: str = "") -> tuple[str, str]:
        value, low, high = (f"{number:{sign}{form}}" for number in estimate)
        return value, f"{low} to {high}"

    rows = [
        (f"baseline: {request.against or 'the own option'}", *cells(comparison.baseline)),
        (f"candidate: {request.model}", *cells(comparison.candidate)),
        ("change", *cells(comparison.change, "+")),
    ]
    header = (f"{request.skill}, {request.episodes} seeds", request.by, "95% interval")
    loss = f"a loss of more than {comparison.tolerated:{form}}"
    reasons = {
        "better": "the whole interval is above zero",
        "no worse": f"{loss} is ruled out",
        "worse": "the whole interval is below zero",
        "undecided": f"{loss} is not ruled out; run more --episodes",
    }
    return [
        table(header, rows),
        "",
        f"better on {_listed(comparison.gained)}",
        f"worse on {_listed(comparison.lost)}",
        f"{comparison.verdict}: {reasons[comparison.verdict]}",
    ]


def _listed(seeds: list[int]) -> str:
    if not seeds:
        return "no seed"
    shown = ", ".join(map(str, seeds[:_SEEDS_SHOWN]))
    return f"{len(seeds)}: {shown}{', ...' * (len(seeds) > _SEEDS_SHOWN)}"


def _data(request: argparse.Namespace, comparison: "Comparison") -> dict[str, Any]:
    return {
        "verdict": comparison.verdict,
        "promote": comparison.promote,
        "by": request.by,
        "episodes": request.episodes,
        "first_seed": request.seed,
        "baseline": comparison.baseline._asdict(),
        "candidate": comparison.candidate._asdict(),
        "change": comparison.change._asdict(),
        "tolerated_loss": comparison.tolerated,
        "better_seeds": comparison.gained,
        "worse_seeds": comparison.lost,
    }
