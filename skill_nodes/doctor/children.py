"""Runs the nodes that look at ROS for the checks."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack

_TIMEOUT = 90


def report_of(
    plan: NodePlan, domain: int, namespace: str, others: Sequence[NodePlan] = ()
) -> bytes:
    """What the node of `plan` writes to the file `report` while `others` run beside it."""
    with TemporaryDirectory(prefix="skill-nodes-") as scratch:
        report = Path(scratch, "report.json")
        plan = replace(plan, parameters={**plan.parameters, "report": str(report)})
        with NodeStack([*others, plan], domain, namespace) as stack:
            try:
                status = stack.processes[plan.name].wait(_TIMEOUT)
            except subprocess.TimeoutExpired as error:
                raise FaultError(f"a trial node hangs for over {_TIMEOUT} s") from error
        if status or not report.exists():
            raise FaultError(f"a trial node ends with status {status}")
        return report.read_bytes()
