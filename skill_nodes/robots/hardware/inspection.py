"""Sensors for those who examine a driver's messages and do not act on them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import msgspec

from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.sensor_sections import CameraCalibration
from skill_nodes.robots.sensors import Reading


class StreamStatistics(msgspec.Struct, frozen=True):
    """How one joint, object or sensor was reported.

    Attributes:
        rate: Usable readings per second.
        longest_silence: In s.
        values: The last usable ones.
        complaint: Why a reading was of no use, if any was not.
        lateness: How far the last one was off its stamp, in s.
    """

    rate: float
    longest_silence: float
    values: tuple[float, ...]
    complaint: str | None = None
    lateness: float = 0.0


class Endpoint(msgspec.Struct, frozen=True):
    """A publisher or a subscription of another node, whose name is fully qualified."""

    topic: str
    type: str
    node: str
    publishes: bool


class Survey(msgspec.Struct, frozen=True):
    """What a listener learned of a running robot.

    Attributes:
        topics: The full name of each topic, action and service of the hardware profile.
        joint_names: Every name in the joint states, known or not.
        unready: Why the controller of `arm` or `gripper` is not ready, or `tool_wrench`.
        contradiction: Why the arm's joints cannot be trusted though they are reported, if so.
        stopped: The reason of a latched stop.
        triggers: Every std_srvs/Trigger service.
        urdf: For a profile that takes its arm from the driver.
        unchanging: The cameras whose pictures were all the same.
        calibrations: By camera, as its CameraInfo has it.
    """

    topics: dict[str, str]
    endpoints: list[Endpoint]
    joint_names: list[str] = []
    joints: dict[str, StreamStatistics] = {}
    objects: dict[str, StreamStatistics] = {}
    unready: dict[str, str] = {}
    contradiction: str | None = None
    stopped: str | None = None
    triggers: list[str] = []
    urdf: str | None = None
    sensors: dict[str, StreamStatistics] = {}
    unchanging: list[str] = []
    calibrations: dict[str, CameraCalibration] = {}


def listeners(endpoints: Sequence[Endpoint]) -> list[Endpoint]:
    """The subscriptions that might obey commands: not those of nodes that send or record some."""
    senders = {(end.topic, end.node) for end in endpoints if end.publishes}
    return [
        end
        for end in endpoints
        if (end.topic, end.node) not in senders
        and not end.node.rpartition("/")[2].startswith("rosbag2")
    ]


def action_servers(endpoints: Sequence[Endpoint]) -> dict[tuple[str, str], list[str]]:
    """The nodes that serve each action, by its name and type."""
    servers = defaultdict(list)
    for end in endpoints:
        name, feedback, _ = end.topic.partition("/_action/feedback")
        if feedback and end.publishes:
            servers[name, end.type.removesuffix("_FeedbackMessage")].append(end.node)
    return dict(servers)


class TimedSensors(LiveSensors):
    """Also notes when each usable reading arrived."""

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.joint_names: set[str] = set()
        self._arrivals: defaultdict[str, list[float]] = defaultdict(list)
        self._complaints: dict[str, str] = {}

    def receive_joints(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        envelope: Envelope,
        efforts: Sequence[float] = (),
    ) -> None:
        super().receive_joints(names, positions, velocities, envelope, efforts)
        self.joint_names.update(names)
        for name in self.joints.keys() & names:
            self._note(self.joints[name])

    def hear_pose(
        self, name: str, frame: str, pose: Sequence[float], stamp: float, heard: float
    ) -> None:
        super().hear_pose(name, frame, pose, stamp, heard)
        self._note(self.objects[name])

    def hear_sensor(self, name: str, values: tuple[float, ...], stamp: float, heard: float) -> bool:
        usable = super().hear_sensor(name, values, stamp, heard)
        self._note(self.declared[name])
        return usable

    def stream(self, reading: Reading, start: float, end: float) -> StreamStatistics:
        """Of the readings from `start` to `end`, in monotonic s."""
        arrivals = sorted({time for time in self._arrivals[reading.source] if start <= time <= end})
        silence = max(later - earlier for earlier, later in pairwise([start, *arrivals, end]))
        # A pose may wait a moment for its transform. That is a complaint only if none gets through.
        complaint = self._complaints.get(reading.source) or (
            None if arrivals else reading.complaint
        )
        rate = len(arrivals) / (end - start)
        return StreamStatistics(rate, silence, reading.values, complaint, reading.lateness)

    def _needs_frame(self, name: str, now: float) -> bool:
        return True

    def _note(self, reading: Reading) -> None:
        if reading.complaint:
            self._complaints[reading.source] = reading.complaint
        else:
            self._arrivals[reading.source].append(reading.heard + reading.lateness)
