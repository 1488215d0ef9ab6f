"""`skill-nodes train`: from bags or from practice to an ONNX skill."""

import argparse
from typing import Any

import skill_nodes
from skill_nodes.api.arguments import ALGORITHMS
from skill_nodes.cli import arguments, training
from skill_nodes.cli.output import Output, serving_advice, share

_STRATEGIES = ("future", "final", "episode", "random", "none")


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("train", help="learn one skill and save it as an ONNX file")
    arguments.add_procedure(parser)
    arguments.add_arguments(parser)
    arguments.add_override(parser)
    parser.add_argument("skill", metavar="SKILL", help="the skill to learn")
    parser.add_argument(
        "--algo",
        choices=ALGORITHMS,
        type=str.lower,
        help="bc (cloning, the default) and iql learn from bags, dagger from a teacher, "
        "and the others by practice; classifier learns a judge of the skill's success from bags",
    )
    arguments.add_bags(parser, required=False)
    parser.add_argument(
        "--start-from", type=arguments.path, metavar="FILE.onnx", help="a model to improve on"
    )
    parser.add_argument(
        "--teacher", type=arguments.path, metavar="FILE.onnx", help="for dagger, a model to teach"
    )
    arguments.add_out(parser, "FILE.onnx", "the model to write")
    parser.add_argument(
        "--updates",
        type=arguments.whole_number(0),
        metavar="N",
        help="gradient steps on bags or on --start-from; 0 gives an untrained baseline",
    )
    parser.add_argument(
        "--horizon", type=arguments.whole_number(1, 1000), metavar="H", help="ticks per decision"
    )
    parser.add_argument(
        "--hindsight",
        choices=_STRATEGIES,
        type=str.lower,
        help="replay steps with goals that they met; future is the usual choice",
    )
    parser.add_argument("--device", metavar="D", help="cpu (the default), cuda, cuda:1, ...")
    arguments.add_workers(parser)
    training.add_training(parser, "decisions to practise for")
    parser.set_defaults(handler=_train)


def _train(request: argparse.Namespace) -> Output:
    keywords = arguments.keywords(request)
    keywords["set"] = training.settings(request)
    figures = skill_nodes.train(**keywords).figures
    lines = [
        f"{name.replace('_', ' ')}: {value if isinstance(value, int) else f'{value:.4g}'}"
        for name, value in figures.items()
        if isinstance(value, int | float)
    ]
    if evaluation := figures["evaluation"]:
        lines.append(_evaluation_line(evaluation))
    if figures["config"]["algo"] == "classifier":
        lines += _error_lines(figures)
        advice = f"saved; use it as the condition `classifier: {request.out}`"
    else:
        advice = serving_advice(request.skill, request.out)
    return Output("\n".join([*lines, advice]), {"model": str(request.out), **figures})


def _error_lines(figures: dict[str, Any]) -> list[str]:
    from skill_nodes.evaluation.intervals import of_share

    lines = [f"from {', '.join(figures['observes'])}, in held-out episodes:"]
    for errors, tested in ("false", "failures"), ("missed", "successes"):
        counts = figures[f"{errors}_successes"], figures[f"tested_{tested}"]
        bound = f"the true share may be up to {of_share(*counts).high:.0%}"
        lines.append(f"  {errors} successes in {share(*counts)} {tested}; {bound}")
    return lines


def _evaluation_line(evaluation: dict[str, Any]) -> str:
    episodes, successes, score = (evaluation[n] for n in ("episodes", "successes", "mean_score"))
    said = [] if evaluation["success_rate"] is None else [f"success {share(successes, episodes)}"]
    if score is not None and score != evaluation["success_rate"]:
        said.append(f"mean score {score:.4g}")
    return f"in {episodes} new episodes of the whole procedure: {', '.join(said) or 'no verdict'}"
