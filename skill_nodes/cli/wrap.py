"""`skill-nodes wrap`: an ONNX policy from elsewhere becomes a skill."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, serving_advice
from skill_nodes.errors import require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("wrap", help="make a skill of an ONNX policy exported elsewhere")
    arguments.add_procedure(parser)
    parser.add_argument("skill", metavar="SKILL", help="the skill whose spec the policy fits")
    parser.add_argument(
        "policy", type=arguments.path, metavar="POLICY.onnx", help="the policy to wrap"
    )
    arguments.add_out(parser, "FILE.onnx", "the model to write")
    parser.add_argument(
        "--actions", metavar="OUTPUT", help="the output with the actions (default: the first)"
    )
    parser.add_argument(
        "--termination", metavar="OUTPUT", help="an output with the probability of stopping"
    )
    parser.add_argument(
        "--normalized", action="store_true", help="stretch actions from -1..1 to their bounds"
    )
    arguments.add_json(parser)
    parser.set_defaults(handler=_wrap)


def _wrap(request: argparse.Namespace) -> Output:
    require_extra("train")
    from skill_nodes.policies.wrapping import wrap_policy
    from skill_nodes.runtime.job import Job

    procedure = Job(request.procedure, request.robot).prepared()
    skill = procedure.skill(request.skill)
    info = wrap_policy(
        request.policy,
        skill.spec,
        request.out,
        actions=request.actions,
        termination=request.termination,
        normalized=request.normalized,
    )
    lines = [
        f"sees: {', '.join(f'{name} ({size})' for name, size in skill.spec.observations.items())}",
        f"does: {skill.spec.action}",
        serving_advice(skill.name, request.out),
    ]
    if not (request.termination or skill.subtask.succeed_when or procedure.environment):
        print(
            f"warning: the policy never stops; give {skill} a `succeed_when`, or use --termination"
        )
    return Output("\n".join(lines), {"model": str(request.out), "horizon": info.horizon})
