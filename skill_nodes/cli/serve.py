"""`skill-nodes serve`: a procedure's nodes, waiting for goals."""

import argparse
from contextlib import suppress

from skill_nodes.cli import arguments
from skill_nodes.cli.report import Report
from skill_nodes.errors import InputError, require_extra


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("serve", help="start the nodes in real time and wait for goals")
    arguments.add_procedure(parser)
    arguments.add_use_and_record(parser)
    parser.add_argument("--namespace", default="", metavar="NS", help="put every node under NS")
    parser.add_argument(
        "--network",
        action="store_true",
        help="discover as the ROS environment says, not on this machine alone",
    )
    parser.set_defaults(handler=_serve)


def _serve(request: argparse.Namespace) -> Report:
    from skill_nodes.cli.episodes import check_job
    from skill_nodes.procedures.job import Job

    job = Job(request.procedure, request.robot, arguments.models(request), record=request.record)
    skills = check_job(job).procedure.skills
    require_extra("ros")
    from skill_nodes.nodes import environment
    from skill_nodes.nodes.client import StackClient
    from skill_nodes.nodes.graph import plan_nodes
    from skill_nodes.nodes.stack import Stack

    if not request.network:
        environment.confine_to_localhost()
    plans = plan_nodes(job.procedure, job.robot, use=job.use, record=job.record, realtime=True)
    # Two simulations cannot share one /clock.
    remappings = ["/clock:=clock"] if request.namespace else []
    stack = Stack(plans, environment.configured_domain() or 0, request.namespace, remappings)
    lock = environment.reserve(f"serve/{stack.domain}/{stack.namespace}")
    if lock is None:
        raise InputError("another `serve` uses these names; give this one a --namespace")

    with suppress(KeyboardInterrupt), lock, stack:
        with StackClient(stack) as client:
            client.wait_until_ready()
        prefix = f"/{stack.namespace}".rstrip("/")
        print(f"Ready in ROS domain {stack.domain}. Ctrl-C stops. Actions:")
        print(f"  {prefix}/sequencer/run  skill_interfaces/action/RunProcedure")
        for name in skills:
            print(f"  {prefix}/skills/{name}/run  skill_interfaces/action/RunSkill", flush=True)
        stack.watch()
    return Report("stopped")
