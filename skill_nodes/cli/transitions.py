"""`skill-nodes transitions`: make skills that work alone work in a chain."""

import argparse
from typing import Any

from skill_nodes.cli import arguments, training
from skill_nodes.cli.output import Output, command, share, table
from skill_nodes.errors import require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("transitions", help="learn to bridge the hand-overs that fail")
    arguments.add_procedure(parser)
    arguments.add_out(parser, "FILE.yaml", "the procedure to write; its models go beside it")
    arguments.add_use(parser, "put a model behind a skill, in training and in the new procedure")
    parser.add_argument(
        "--method",
        choices=("gated", "proximity", "sparse", "task"),
        type=str.lower,
        help="gated (the default), the paper's proximity, or one of its ablations",
    )
    parser.add_argument(
        "--skills",
        nargs="+",
        action="extend",
        default=[],
        metavar="SKILL",
        help="the skills to lead to (default: those that fail after a hand-over)",
    )
    parser.add_argument(
        "--alone",
        action="append",
        default=[],
        metavar="SKILL=PROCEDURE",
        help="a procedure in which the skill works, to learn its states from; may be repeated",
    )
    training.add_training(parser, "ticks to practise for, those of the skills included")
    parser.set_defaults(handler=_train)


def _train(request: argparse.Namespace) -> Output:
    require_extra("train")
    require_extra("sim")
    from skill_nodes.learning.common.checkpoint import stored_robot
    from skill_nodes.learning.transitions.config import TransitionConfig
    from skill_nodes.learning.transitions.train import train_transitions
    from skill_nodes.runtime.job import parse_by_skill

    figures = train_transitions(
        request.procedure,
        request.out,
        training.config(TransitionConfig, request, request.out, "method", "seed", "steps"),
        robot=request.robot,
        use=arguments.models(request),
        skills=request.skills,
        alone=parse_by_skill("--alone", request.alone, "SKILL=PROCEDURE, such as hit=jaco_hit"),
        resume=request.resume,
    )
    rows = [
        (row["previous"] or "(start)", row["skill"], share(row["successes"], row["runs"]))
        for row in figures["hand_overs"]
    ]
    lines = [table(("after", "skill", "succeeded without transitions"), rows), ""]
    if not figures["models"]:
        lines.append(_why_nothing_was_written(figures))
        return Output("\n".join(lines), {"procedure": None, **figures})
    given = stored_robot(request.out, TransitionConfig) if request.resume else None
    robot = ["--robot", name] if (name := request.robot or given) else []
    trial = command("run", request.out, *robot, "--episodes", 100)
    before = figures["success_before"], figures["score_before"]
    if (figures["best_success"], figures["best_return"]) <= before:
        lines.append("warning: no better than without transitions; go on with --resume --steps N")
    lines += [
        f"success {figures['success_before']:.0%} before, {figures['best_success']:.0%} after "
        f"{figures['steps']} steps",
        f"saved; try it on new seeds with: {trial}",
    ]
    return Output("\n".join(lines), {"procedure": str(request.out), **figures})


def _why_nothing_was_written(figures: dict[str, Any]) -> str:
    cause = "no transition was ever reached" if figures["skills"] else "no hand-over fails"
    if not any(row["previous"] for row in figures["hand_overs"]):
        cause = "no episode reached a hand-over"
    firsts = (row for row in figures["hand_overs"] if not row["previous"])
    failing = " and ".join(row["skill"] for row in firsts if row["successes"] < row["runs"])
    fix = f"; mend {failing}, which fails at an episode's start, where no transition runs"
    return f"{cause}, so nothing was written{fix if failing else ''}"
