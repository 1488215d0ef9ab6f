"""`skill-nodes train`: from bags to an ONNX skill."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.report import Report
from skill_nodes.errors import InputError, require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("train", help="learn one skill and save it as an ONNX file")
    arguments.add_procedure(parser)
    parser.add_argument("skill", metavar="SKILL", help="the skill to learn")
    parser.add_argument(
        "--algo", choices=("bc",), type=str.lower, default="bc", help="bc: behaviour cloning"
    )
    parser.add_argument(
        "--bags",
        nargs="+",
        action="extend",
        type=arguments.path,
        metavar="DIR",
        help="bags, or folders with bags in them",
    )
    parser.add_argument(
        "--out", type=arguments.path, required=True, metavar="FILE.onnx", help="the model to write"
    )
    parser.add_argument(
        "--updates",
        type=arguments.whole_number(0),
        metavar="N",
        help="gradient steps; 0 gives an untrained baseline",
    )
    parser.add_argument(
        "--horizon", type=arguments.whole_number(1, 1000), metavar="H", help="actions per chunk"
    )
    arguments.add_seed(parser, "seeds the weights, the batches and the split (default: 0)")
    arguments.add_json(parser)
    parser.set_defaults(handler=_train)


def _train(request: argparse.Namespace) -> Report:
    from skill_nodes.procedures.job import Job, JobRunner

    spec = JobRunner(Job(request.procedure, request.robot)).procedure.skill(request.skill).spec
    if not request.bags:
        raise InputError("cloning needs --bags DIR; record one with `run --record DIR`")
    require_extra("train")
    from skill_nodes.learning.cloning.train import CloningConfig, clone

    given = {name: getattr(request, name) for name in ("updates", "horizon", "seed")}
    config = CloningConfig(**{name: value for name, value in given.items() if value is not None})
    figures = clone(spec, request.bags, request.out, config)
    lines = [
        f"{name.replace('_', ' ')}: {value if isinstance(value, int) else f'{value:.3g}'}"
        for name, value in figures.items()
        if value is not None
    ]
    advice = f"saved; serve it with --use {request.skill}={request.out}"
    return Report("\n".join([*lines, advice]), {"model": str(request.out), **figures})
