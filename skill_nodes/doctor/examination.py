"""The checks in order. Each is imported only once those before it show that it can run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_nodes.doctor.findings import Finding, caught, error
from skill_nodes.doctor.installation import check_installation
from skill_nodes.errors import SkillNodesError


@dataclass(frozen=True, kw_only=True)
class Concerns:
    """What to check besides the installation.

    Attributes:
        use: ONNX files for skills of `procedure`.
        on_hardware: Listen to a running robot, as the hardware `profile` or the default says.
        network: Discover as the ROS environment says, not on this machine alone.
    """

    procedure: str | None = None
    robot: str | None = None
    use: Mapping[str, Path] = field(default_factory=dict)
    on_hardware: bool = False
    profile: Path | None = None
    namespace: str = ""
    network: bool = False


def run_checks(concerns: Concerns) -> Iterator[Finding]:
    installed = list(check_installation())
    yield from installed
    working = {finding.check for finding in installed if finding.status == "ok"}
    if "core" not in working:
        return
    if "ros" in working:
        from skill_nodes.doctor.discovery import check_discovery

        yield from check_discovery()
    yield from check_concerns(concerns, has_ros="ros" in working)


def check_concerns(concerns: Concerns, has_ros: bool) -> Iterator[Finding]:
    from skill_nodes.doctor.robot import check_robot
    from skill_nodes.doctor.skills import check_skills
    from skill_nodes.procedures.loading import load_procedure
    from skill_nodes.robots.hardware import load_hardware

    try:
        procedure = load_procedure(concerns.procedure) if concerns.procedure else None
        preferred = procedure.robot if procedure and not concerns.profile else None
        hardware = None
        if concerns.on_hardware:
            hardware = load_hardware(concerns.robot or preferred, concerns.profile)
    except SkillNodesError as raised:
        yield caught("files", raised, "correct the file or its name")
        return
    if procedure:
        yield from check_skills(procedure, concerns.robot, hardware, concerns.use)
    if hardware and has_ros:
        yield from check_robot(hardware, concerns.profile, concerns.namespace, concerns.network)
    elif hardware:
        yield error("robot", "it cannot be heard without ROS 2", "mend `ros` as said above")
