"""`skill-nodes connect`: a hardware profile, written from a running driver."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output
from skill_nodes.errors import InputError, require_extra
from skill_nodes.files import replacing


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "connect", help="write a hardware profile from a running driver, sending it no command"
    )
    arguments.add_out(parser, "FILE", "the hardware profile to write; it must not exist")
    parser.add_argument(
        "--robot",
        metavar="R",
        help="sawyer, jaco or a profile file (default: the arm that the driver describes)",
    )
    arguments.add_discovery(parser)
    arguments.add_json(parser)
    parser.set_defaults(handler=_connect)


def _connect(request: argparse.Namespace) -> Output:
    from skill_nodes.doctor.listening import scan_driver
    from skill_nodes.nodes.hardware import require_driver_types
    from skill_nodes.robots.hardware.drafting import Draft
    from skill_nodes.robots.profile import load_profile, locate_robot

    out = request.out
    if out.exists():
        raise InputError(f"{out} exists, and may hold your decisions; give --out another name")
    robot = locate_robot(request.robot) if request.robot else None
    if robot:
        load_profile(robot)  # A mistake in it need not wait for the scan.
    require_extra("ros")
    require_driver_types()
    draft = Draft(scan_driver(request.namespace, request.network), robot, out.resolve().parent)
    with replacing(out) as file:
        file.write_text(draft.text, encoding="utf-8")
    check = f"skill-nodes doctor --hardware {out}{' --network' * request.network}"
    lines = [
        f"wrote {out}. Settle the {len(draft.decisions)} lines marked DECIDE in it:",
        *(f"  - {decision}" for decision in draft.decisions),
        f"then check it with: {check}",
    ]
    return Output("\n".join(lines), {"hardware": str(out), "decisions": draft.decisions})
