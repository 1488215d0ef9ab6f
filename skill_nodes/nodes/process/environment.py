"""Environment variables that keep a stack on this machine and apart from other stacks."""

import os
import socket
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager

from skill_nodes.errors import FaultError, InputError, require_choice

PARENT_VARIABLE = "SKILL_NODES_PARENT"
"""The ID of the process whose death ends the node, so that none is ever left behind."""
EXECUTOR_VARIABLE = "SKILL_NODES_EXECUTOR"
"""`public` keeps the nodes to rclpy's public interface, even where the `lean` executor works."""
NETWORK_VARIABLE = "SKILL_NODES_NETWORK"
"""`1` lets a node use the network. The discovery range cannot: sourcing ROS 2 sets it to SUBNET."""
OPEN_UP = f"allow the network with --network, network:=true or {NETWORK_VARIABLE}=1"
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
)
"""Variables that make a node look beyond this machine, or override the discovery range."""
_PRIVATE_DOMAINS = range(40, 101)


def confine_to_localhost(environment: MutableMapping[str, str] = os.environ) -> None:
    """Keep the processes that get `environment` off the network, whatever it has said."""
    if middleware := environment.get("RMW_IMPLEMENTATION"):
        require_confinable(middleware)
    environment[RANGE_VARIABLE] = "LOCALHOST"
    for name in (NETWORK_VARIABLE, *WAYS_OUT):
        environment.pop(name, None)


def require_confinable(middleware: str) -> None:
    """Cyclone binds every address whatever it is told, and zenoh's router relays to the network."""
    if not middleware.startswith("rmw_fastrtps"):
        raise InputError(
            f"{middleware} cannot be kept to this machine; "
            f"set RMW_IMPLEMENTATION=rmw_fastrtps_cpp, or {OPEN_UP}"
        )


def open_to_network() -> None:
    """Let this process and its children discover as the ROS environment says."""
    os.environ[NETWORK_VARIABLE] = "1"


def on_network() -> bool:
    value = os.environ.get(NETWORK_VARIABLE) or "0"
    require_choice(f"value of {NETWORK_VARIABLE}", value, ("0", "1"))
    return value == "1"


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
