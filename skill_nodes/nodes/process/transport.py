"""Sets up the middleware: on loopback alone, unless the user has asked for the network."""

import ctypes
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ipaddress import IPv4Address
from pathlib import Path
from socket import ntohl
from tempfile import NamedTemporaryFile

from rclpy.utilities import get_rmw_implementation_identifier

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.environment import (
    OPEN_UP,
    RANGE_VARIABLE,
    WAYS_OUT,
    on_network,
    require_confinable,
)

_PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
"""What names a profile to each version of Fast DDS."""
_HEARTBEAT_ELEMENTS = {2: "heartbeatPeriod", 3: "heartbeat_period"}

_PROFILE = """\
<dds xmlns="http://www.eprosima.com"><profiles>
  <transport_descriptors><transport_descriptor>
    <transport_id>loopback</transport_id>
    <type>UDPv4</type>
    <!-- An image would overflow the usual buffer. Linux caps this at net.core.rmem_max. -->
    <receiveBufferSize>4194304</receiveBufferSize>
    <maxInitialPeersRange>64</maxInitialPeersRange>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="udp_only" is_default_profile="true"><rtps>
    {transports}
    <!-- Receive over UDP alone. Shared memory has locks, and a node that is frozen while it holds
         one blocks every node that writes to it, the bridge included. -->
    <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    <builtin>
      {peers}
      <!-- A node that misses the usual five announcements would wait 3 s for the next. -->
      <discovery_config><initialAnnouncements>
        <count>15</count>
        <period><sec>0</sec><nanosec>200000000</nanosec></period>
      </initialAnnouncements></discovery_config>
    </builtin>
  </rtps></participant>
  <!-- Notice a lost goal, result or feedback within 50 ms. The default is 3 s. -->
  <data_writer profile_name="quick_repair" is_default_profile="true">
    <times><{heartbeat}><sec>0</sec><nanosec>50000000</nanosec></{heartbeat}></times>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_writer>
</profiles></dds>
"""
_LOOPBACK_TRANSPORT = """
    <userTransports><transport_id>loopback</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
"""
# A unicast locator takes the place of the multicast one.
_LOOPBACK_PEERS = """
    <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
    <initialPeersList>
      <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
    </initialPeersList>
"""

Variables = Mapping[str, str | None]
"""Values of environment variables. None unsets one."""


@contextmanager
def transport() -> Iterator[None]:
    """Start ROS and make nodes in here, which is when the middleware reads its settings."""
    version = _fast_dds_version()
    with _on_network(version) if on_network() else _on_loopback(version):
        yield


@contextmanager
def _on_network(version: int) -> Iterator[None]:
    """Our settings fill in where the user has made none."""
    with _profile(version, transports="", peers="") as profile:
        ours = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
        if not any(name in os.environ for name in _PROFILE_VARIABLES.values()):
            ours[_PROFILE_VARIABLES[version]] = profile
        with _environment({name: os.environ.get(name, value) for name, value in ours.items()}):
            yield


@contextmanager
def _on_loopback(version: int) -> Iterator[None]:
    require_confinable(get_rmw_implementation_identifier())
    before = _exposed_ports()
    with _profile(version, _LOOPBACK_TRANSPORT, _LOOPBACK_PEERS) as profile:
        variables = {
            **dict.fromkeys([*WAYS_OUT, *_PROFILE_VARIABLES.values()]),
            _PROFILE_VARIABLES[version]: profile,
            "SKIP_DEFAULT_XML_FILE": "1",  # A profile in the working directory would win.
            # With LOCALHOST, ROS adds a transport of its own that binds every address.
            RANGE_VARIABLE: "SYSTEM_DEFAULT",
        }
        with _environment(variables):
            yield
    # Fast DDS goes on with its defaults if it cannot read a profile, or has already read another.
    if exposed := _exposed_ports() - before:
        raise InputError(
            f"Fast DDS ignored our profile, and opened port {min(exposed)} to other machines; "
            f"start the nodes from a process that has made no other ROS node, or {OPEN_UP}"
        )


@contextmanager
def _profile(version: int, transports: str, peers: str) -> Iterator[str]:
    """The path of a Fast DDS profile."""
    text = _PROFILE.format(
        transports=transports, peers=peers, heartbeat=_HEARTBEAT_ELEMENTS[version]
    )
    with NamedTemporaryFile("w", suffix=".xml", buffering=1) as file:
        file.write(text)
        yield file.name


@contextmanager
def _environment(variables: Variables) -> Iterator[None]:
    def apply(values: Variables) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in variables}
    apply(variables)
    try:
        yield
    finally:
        apply(before)


def _exposed_ports() -> set[int]:
    """The UDP ports of this process that other machines can reach."""
    own = {descriptor.resolve().name for descriptor in Path("/proc/self/fd").iterdir()}
    exposed = set()
    for row in Path("/proc/self/net/udp").read_text().splitlines()[1:]:
        _, local, *_, inode, _, _, _ = row.split()
        host, port = (int(part, 16) for part in local.split(":"))
        if f"socket:[{inode}]" in own and not IPv4Address(ntohl(host)).is_loopback:
            exposed.add(port)
    return exposed


def _fast_dds_version() -> int:
    """Version 3 renamed its library, its variable and some elements of a profile."""
    try:
        ctypes.CDLL("libfastdds.so")
    except OSError:
        return 2
    return 3
