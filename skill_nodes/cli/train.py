"""`skill-nodes train`: from bags or from practice to an ONNX skill."""

import argparse
from typing import Any

from skill_nodes.cli import arguments, training
from skill_nodes.cli.output import Output, serving_advice
from skill_nodes.errors import InputError, require_extra

_ALGORITHMS = ("bc", "iql", "sac", "td3", "ddpg", "dqn", "ppo")
_STRATEGIES = ("future", "final", "episode", "random", "none")
_SETTINGS_WITH_FLAGS = ("seed", "updates", "steps", "horizon", "hindsight", "device")


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("train", help="learn one skill and save it as an ONNX file")
    arguments.add_procedure(parser)
    parser.add_argument("skill", metavar="SKILL", help="the skill to learn")
    parser.add_argument(
        "--algo",
        choices=_ALGORITHMS,
        type=str.lower,
        help="bc (cloning, the default) and iql learn from bags; the others also by practice",
    )
    arguments.add_bags(parser, required=False)
    parser.add_argument(
        "--start-from", type=arguments.path, metavar="FILE.onnx", help="a model to improve on"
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
    training.add_training(parser, "decisions to practise for")
    parser.set_defaults(handler=_train)


def _train(request: argparse.Namespace) -> Output:
    cloning = request.algo == "bc" or not (request.algo or request.resume)
    figures = _clone(request) if cloning else _reinforce(request)
    lines = [
        f"{name.replace('_', ' ')}: {value if isinstance(value, int) else f'{value:.4g}'}"
        for name, value in figures.items()
        if isinstance(value, int | float)
    ]
    advice = serving_advice(request.skill, request.out)
    return Output("\n".join([*lines, advice]), {"model": str(request.out), **figures})


def _clone(request: argparse.Namespace) -> dict[str, Any]:
    skill = arguments.prepared_procedure(request).skill(request.skill)
    for name in ("resume", "start_from", "steps", "hindsight"):
        if getattr(request, name):
            flag = "--" + name.replace("_", "-")
            raise InputError(f"cloning takes no {flag}; choose a learner, such as --algo sac")
    if not request.bags:
        raise InputError("cloning needs --bags DIR; record one with `run --record DIR`")
    require_extra("train")
    from skill_nodes.learning.cloning.train import CloningConfig, clone

    config = training.config(CloningConfig, request, request.out, *_SETTINGS_WITH_FLAGS)
    return clone(skill.spec, request.bags, request.out, config, stops=not skill.has_goal)


def _reinforce(request: argparse.Namespace) -> dict[str, Any]:
    require_extra("train")
    from skill_nodes.learning.reinforcement.config import TrainingConfig
    from skill_nodes.learning.reinforcement.train import train

    return train(
        request.procedure,
        request.skill,
        request.out,
        training.config(TrainingConfig, request, request.out, "algo", *_SETTINGS_WITH_FLAGS),
        robot=request.robot,
        bags=request.bags or (),
        start_from=request.start_from,
        resume=request.resume,
    )
