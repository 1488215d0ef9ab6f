"""Checks that two processes on this machine find each other and exchange one of our messages."""

import json
import os
from collections.abc import Iterator

from skill_nodes.doctor.children import report_of
from skill_nodes.doctor.findings import Finding, caught, error, ok
from skill_nodes.errors import InputError, SkillNodesError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.process.environment import private_domain

_PATIENCE = 15.0
_SETTINGS = ("RMW_", "ROS_SECURITY_")


def check_discovery() -> Iterator[Finding]:
    talker = NodePlan("discovery_probe", "talker", {})
    listener = NodePlan("discovery_probe", "listener", {"patience": _PATIENCE})
    own = ", ".join(sorted(name for name in os.environ if name.startswith(_SETTINGS)))
    first = f"try again without {own}; otherwise " if own else ""
    try:
        with private_domain() as domain:
            heard = json.loads(report_of(listener, domain, f"doctor_{os.getpid()}", [talker]))
    except SkillNodesError as raised:
        fix = f"{first}reinstall ROS 2; the node's own words are above"
        yield caught("discovery", raised, "correct it" if isinstance(raised, InputError) else fix)
        return
    if heard["delivered"]:
        yield ok("discovery", "two processes on this machine exchanged a message")
    elif heard["discovered"]:
        yield error(
            "discovery",
            "two processes on this machine find each other, but no message arrives",
            f"{first}check that no firewall drops UDP on the loopback interface",
        )
    else:
        yield error(
            "discovery",
            f"two processes on this machine do not find each other in {_PATIENCE:g} s",
            f"{first}check that the loopback interface is up and that no firewall drops its UDP",
        )
    if heard["outdated"]:
        yield error(
            "interfaces",
            f"skill_interfaces is from another release: {', '.join(heard['outdated'])} differ",
            "install skill-nodes again or, with a system ROS 2, run `colcon build` in ros_ws",
        )
