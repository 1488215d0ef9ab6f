"""Environment variables that keep a stack on this machine and apart from other stacks."""

import ctypes
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_nodes.errors import FaultError, InputError

PARENT_VARIABLE = "SKILL_NODES_PARENT"
"""The ID of the process whose death ends the node, so that none is ever left behind."""
EXECUTOR_VARIABLE = "SKILL_NODES_EXECUTOR"
"""`public` keeps the nodes to rclpy's public interface, even where the `lean` executor works."""
PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
"""What names a profile to each version of Fast DDS."""
_PRIVATE_DOMAINS = range(40, 101)
_RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def confine_to_localhost() -> None:
    """Keep the discovery of this process and its children off the network.

    It overrides the environment, because sourcing ROS 2 sets the range to the whole subnet.
    """
    os.environ[_RANGE_VARIABLE] = "LOCALHOST"
    for name in _WAYS_OUT:
        os.environ.pop(name, None)


def open_to_network() -> None:
    """Let this process and its children discover as the environment says, or else as ROS would."""
    os.environ.setdefault(_RANGE_VARIABLE, "SUBNET")


def configure_transport() -> None:
    """Apply localhost and our profile where the user has set nothing. Call it before rclpy.init."""
    os.environ.setdefault(_RANGE_VARIABLE, "LOCALHOST")
    if not any(name in os.environ for name in PROFILE_VARIABLES.values()):
        version = _fast_dds_version()
        profile = Path(__file__).with_name(f"fastdds_{version}.xml")
        os.environ[PROFILE_VARIABLES[version]] = str(profile)
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")


def _fast_dds_version() -> int:
    """Version 3 renamed its library, its variable and some elements of a profile."""
    try:
        ctypes.CDLL("libfastdds.so")
    except OSError:
        return 2
    return 3


def configured_domain() -> int | None:
    text = os.environ.get("ROS_DOMAIN_ID", "")
    if text and not (text.isdecimal() and int(text) <= 232):
        raise InputError(f"ROS_DOMAIN_ID must be a number from 0 to 232, not {text!r}")
    return int(text) if text else None


def reserve(name: str) -> socket.socket | None:
    """A machine-wide lock that lasts as long as the socket or the process. None if it is taken."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0skill-nodes/{name}"[:100])
    except OSError:
        lock.close()
        return None
    return lock


@contextmanager
def private_domain() -> Iterator[int]:
    """The user's ROS domain if they set one; otherwise one that no other stack here uses."""
    configured = configured_domain()
    if configured is not None:
        yield configured
        return
    for domain in _PRIVATE_DOMAINS:
        if lock := reserve(f"domain/{domain}"):
            with lock:
                yield domain
            return
    raise FaultError("every private ROS domain is in use; wait for another run to end")
