"""`skill-nodes serve`: a procedure's nodes, waiting for goals."""

import argparse
import signal
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from skill_nodes.api.arguments import view
from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output
from skill_nodes.errors import InputError

if TYPE_CHECKING:
    from skill_nodes.nodes.launching.graph import OnHardware


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which is how a server is meant to end, and so no interruption."""


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("serve", help="start the nodes in real time and wait for goals")
    arguments.add_procedure(parser)
    arguments.add_override(parser)
    arguments.add_use(parser)
    arguments.add_record(parser)
    arguments.add_transitions(parser)
    arguments.add_view(parser)
    arguments.add_discovery(parser)
    parser.add_argument(
        "--live-calls",
        action="store_true",
        help="in a simulation, really call other programs' actions, services and topics",
    )
    arm = parser.add_argument_group("a real arm")
    arguments.add_hardware(arm, "drive it with")
    arm.add_argument("--dry-run", action="store_true", help="compute every command, but send none")
    arm.add_argument(
        "--speed-scale",
        type=float,
        metavar="X",
        help="slow the arm down: above 0, at most 1 (default: 1)",
    )
    parser.set_defaults(handler=_serve)


def _serve(request: argparse.Namespace) -> Output:
    """It ends by a signal, or with the fault of a node that has ended."""
    from skill_nodes.nodes.launching import serving
    from skill_nodes.nodes.process import environment
    from skill_nodes.runtime.job import Job

    use = arguments.models(request)
    job = Job(
        request.procedure,
        request.robot,
        use,
        record=request.record,
        realtime=True,
        transitions=request.transitions,
        view=view(request.view, request.port, serving=True),
        override=arguments.overrides(request),
        live_calls=request.live_calls,
    )
    plans = serving.check_and_plan(job, _hardware(request))
    from skill_nodes.nodes.launching.client import StackClient
    from skill_nodes.nodes.launching.stack import NodeStack

    if request.network:
        environment.open_to_network()
    else:
        environment.confine_to_localhost()
    domain, namespace = environment.configured_domain() or 0, request.namespace
    stack = NodeStack(plans, domain, namespace, serving.clock_remappings(plans, namespace))
    lock = serving.reserve_names(domain, namespace, "a --namespace")

    signal.signal(signal.SIGTERM, _on_terminate)
    with suppress(_Terminated), lock, stack:
        with StackClient(stack) as client:
            client.wait_until_ready()
        print(serving.ready_text(plans, domain, namespace), flush=True)
        stack.watch()
    return Output("stopped")


def _on_terminate(*signal_details: object) -> NoReturn:
    raise _Terminated


def _hardware(request: argparse.Namespace) -> "OnHardware | None":
    from skill_nodes.nodes.launching.graph import OnHardware

    if request.hardware is None:
        if request.dry_run or request.speed_scale is not None:
            raise InputError("--dry-run and --speed-scale are for a real arm; add --hardware")
        return None
    profile = arguments.path(request.hardware) if request.hardware else None
    scale = 1.0 if request.speed_scale is None else request.speed_scale
    return OnHardware(profile, request.dry_run, scale)
