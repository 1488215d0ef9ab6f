"""`skill-nodes transitions`: make skills that work alone work in a chain."""

import argparse

from skill_nodes.cli import arguments, training
from skill_nodes.cli.output import Output, share, table
from skill_nodes.errors import InputError, require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("transitions", help="learn to bridge the hand-overs that fail")
    arguments.add_procedure(parser)
    parser.add_argument(
        "--out",
        type=arguments.path,
        required=True,
        metavar="FILE.yaml",
        help="the procedure to write; its models go beside it",
    )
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
    from skill_nodes.learning.settings import from_text
    from skill_nodes.learning.transitions.config import TransitionConfig
    from skill_nodes.learning.transitions.train import train_transitions

    figures = train_transitions(
        request.procedure,
        request.out,
        from_text(TransitionConfig, training.settings(request, "method", "seed", "steps")),
        robot=request.robot,
        skills=request.skills,
        alone=_alone(request.alone),
        resume=request.resume,
    )
    rows = [
        (row["previous"] or "(start)", row["skill"], share(row["successes"], row["runs"]))
        for row in figures["hand_overs"]
    ]
    lines = [table(("after", "skill", "succeeded without transitions"), rows), ""]
    if not figures["models"]:
        return Output("\n".join([*lines, "no hand-over fails, so nothing was written"]), figures)
    lines += [
        f"success {figures['success_before']:.0%} before, {figures['best_success']:.0%} after "
        f"{figures['steps']} steps",
        f"saved; try it on new seeds with: skill-nodes run {request.out} --episodes 100",
    ]
    return Output("\n".join(lines), {"procedure": str(request.out), **figures})


def _alone(texts: list[str]) -> dict[str, str]:
    procedures = {}
    for text in texts:
        skill, _, procedure = text.partition("=")
        if not skill or not procedure:
            raise InputError(f"--alone takes SKILL=PROCEDURE, such as hit=jaco_hit, not {text!r}")
        procedures[skill] = procedure
    return procedures
