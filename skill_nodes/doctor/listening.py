"""Starts a node that listens to a running driver, and returns what it heard."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from skill_nodes.doctor.children import report_of
from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.process.environment import (
    configured_domain,
    confine_to_localhost,
    open_to_network,
)
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.inspection import Survey
from skill_nodes.robots.hardware.scan import Scan

Report = TypeVar("Report", Scan, Survey)


def scan_driver(namespace: str, network: bool) -> Scan:
    """All that is on offer in `namespace`."""
    plan = NodePlan("driver_scanner", f"connect_{os.getpid()}", {})
    return _listen(plan, Scan, namespace, network)


def survey_robot(hardware: Hardware, path: Path | None, namespace: str, network: bool) -> Survey:
    """What `hardware` names. `path` is its file, unless it is a robot's default."""
    source = {"hardware": str(path.resolve())} if path else {"robot": str(hardware.robot)}
    plan = NodePlan("robot_listener", f"doctor_{os.getpid()}", {**source})
    return _listen(plan, Survey, namespace, network)


def _listen(plan: NodePlan, kind: type[Report], namespace: str, network: bool) -> Report:
    (open_to_network if network else confine_to_localhost)()
    domain = configured_domain() or 0
    report = msgspec.json.decode(report_of(plan, domain, namespace), type=kind)
    if not report.endpoints:
        reach = "ROS_AUTOMATIC_DISCOVERY_RANGE" if network else "add --network for another machine"
        raise FaultError(
            f"no other node is heard in ROS domain {domain}; start the robot's driver; "
            f"check ROS_DOMAIN_ID{' and' if network else ', and'} {reach}"
        )
    return report
