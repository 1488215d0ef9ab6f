"""`skill-nodes doctor`: what is wrong, and how to fix it."""

import argparse
from collections import Counter
from dataclasses import asdict

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table
from skill_nodes.errors import InputError


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("doctor", help="check the installation, a model or a robot")
    parser.add_argument(
        "procedure", nargs="?", metavar="PROCEDURE", help="also check that it fits the robot"
    )
    arguments.add_robot(parser)
    arguments.add_use(parser, "also check this model against the procedure's skill")
    arm = parser.add_argument_group("a running arm, which is listened to and never commanded")
    arguments.add_hardware(arm, "check it against")
    arguments.add_discovery(arm)
    arguments.add_json(parser)
    parser.set_defaults(handler=_doctor)


def _doctor(request: argparse.Namespace) -> Output:
    from skill_nodes.doctor.examination import Concerns, run_checks

    _require_subjects(request)
    concerns = Concerns(
        procedure=request.procedure,
        robot=request.robot,
        use=arguments.models(request),
        on_hardware=request.hardware is not None,
        profile=arguments.path(request.hardware) if request.hardware else None,
        namespace=request.namespace,
        network=request.network,
    )
    findings = list(run_checks(concerns))
    rows: list[tuple[str, str, str]] = []
    for finding in findings:
        rows.append((finding.status, finding.check, finding.text))
        if finding.fix:
            rows.append(("", "", f"fix: {finding.fix}"))
    counts = Counter(finding.status for finding in findings)
    total = f"errors: {counts['error']}, warnings: {counts['warning']}"
    text = f"{table(('status', 'check', 'finding'), rows)}\n\n{total}"
    data = {"healthy": not counts["error"], "findings": list(map(asdict, findings))}
    return Output(text, data, exit_status=1 if counts["error"] else 0)


def _require_subjects(request: argparse.Namespace) -> None:
    """An option that would check nothing must not end in a clean bill of health."""
    on_hardware = request.hardware is not None
    if request.use and not request.procedure:
        raise InputError("--use needs a procedure, as in: doctor pick_place --use align=FILE.onnx")
    if (request.namespace or request.network) and not on_hardware:
        raise InputError("--namespace and --network are for a running arm; add --hardware")
    if request.robot and not (request.procedure or on_hardware):
        raise InputError("--robot needs something to check; add a procedure or --hardware")
