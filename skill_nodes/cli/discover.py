"""`skill-nodes discover`: from landmarks to a procedure of ONNX skills."""

import argparse

from skill_nodes.cli import arguments, training
from skill_nodes.cli.output import Output, command, share, table
from skill_nodes.errors import require_extra

_METHODS = ("archive", "standard", "curriculum", "single", "shaping", "plain", "optimistic")


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("discover", help="find a procedure's skills from its landmarks")
    parser.add_argument(
        "sketch",
        type=arguments.path,
        metavar="SKETCH",
        help="a YAML file with a world, its landmarks and a test for each",
    )
    arguments.add_out(parser, "DIR", "the folder for procedure.yaml, its models and ends.png")
    parser.add_argument(
        "--method",
        choices=_METHODS,
        type=str.lower,
        help="archive (the default); standard and curriculum as published; the rest are baselines",
    )
    training.add_training(parser, "ticks to practise for")
    parser.set_defaults(handler=_discover)


def _discover(request: argparse.Namespace) -> Output:
    require_extra("train")
    from skill_nodes.learning.diversity.config import DiscoveryConfig
    from skill_nodes.learning.diversity.train import PROCEDURE_FILE, discover

    procedure = request.out / PROCEDURE_FILE
    config = training.config(DiscoveryConfig, request, procedure, "method", "steps", "seed")
    figures = discover(request.sketch, request.out, config, resume=request.resume)
    if figures["successes"]:
        advice = f"saved; try it with: {command('run', figures['procedure'])}"
    else:
        advice = "no chain works yet; check the tests, or go on with --resume and more --steps"
    lines = [
        table(("landmark", "skills found"), list(figures["skills_found"].items())),
        f"practised for {figures['steps']} steps in {figures['training_cpu_seconds']:.1f} CPU s",
        f"success on unseen seeds: {share(figures['successes'], config.evaluation_episodes)}",
        f"where each skill ends: {figures['picture']}",
        advice,
    ]
    return Output("\n".join(lines), figures, exit_status=0 if figures["successes"] else 1)
