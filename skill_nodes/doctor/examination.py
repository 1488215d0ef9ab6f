"""The checks in order. Each is imported only once those before it show that it can run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from skill_nodes.doctor.findings import Finding, caught, error
from skill_nodes.doctor.installation import check_installation
from skill_nodes.errors import FaultError, SkillNodesError

if TYPE_CHECKING:
    from skill_nodes.robots.hardware import Hardware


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
    of_robot: list[Finding] = []
    if hardware and has_ros:
        hardware, of_robot = _check_robot(hardware, concerns)
    elif hardware:
        of_robot = [error("robot", "it cannot be heard without ROS 2", "mend `ros` as said above")]
    if procedure and not (hardware and hardware.awaited_description):
        yield from check_skills(procedure, concerns.robot, hardware, concerns.use)
    yield from of_robot


def _check_robot(hardware: "Hardware", concerns: Concerns) -> tuple["Hardware", list[Finding]]:
    """The findings, and `hardware` with the arm that its driver describes, if it waits for that."""
    from skill_nodes.doctor.listening import survey_robot
    from skill_nodes.doctor.robot import examine

    try:
        survey = survey_robot(hardware, concerns.profile, concerns.namespace, concerns.network)
        if topic := hardware.awaited_description:
            if survey.urdf is None:
                raise FaultError(f"no URDF comes on {topic}; start robot_state_publisher")
            hardware = hardware.described_by(survey.urdf)
    except SkillNodesError as raised:
        return hardware, [caught("robot", raised, "mend what the node says above")]
    return hardware, list(examine(survey, hardware))
