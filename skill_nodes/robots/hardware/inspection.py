"""Sensors for those who examine a driver's messages and do not act on them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import msgspec

from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.sensors import Reading, Sensors


class Stream(msgspec.Struct, frozen=True):
    """How one joint or object was reported.

    Attributes:
        rate: Usable readings per second.
        longest_silence: In s.
        values: The last usable ones.
        complaint: Why a reading was of no use, if any was not.
    """

    rate: float
    longest_silence: float
    values: tuple[float, ...]
    complaint: str | None = None


class Endpoint(msgspec.Struct, frozen=True):
    """A publisher or a subscription of another node."""

    topic: str
    type: str
    node: str
    publishes: bool


class Survey(msgspec.Struct, frozen=True):
    """What a listener learned of a running robot.

    Attributes:
        topics: The full name of each topic of the hardware profile.
        joint_names: Every name in the joint states, known or not.
    """

    topics: dict[str, str]
    endpoints: list[Endpoint]
    joint_names: list[str]
    joints: dict[str, Stream]
    objects: dict[str, Stream]


class TimedSensors(Sensors):
    """Also notes when each usable reading arrived."""

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.joint_names: set[str] = set()
        self._arrivals: defaultdict[str, list[float]] = defaultdict(list)
        self._complaints: dict[str, str] = {}

    def hear_joints(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: float,
        heard: float,
    ) -> None:
        super().hear_joints(names, positions, velocities, stamp, heard)
        self.joint_names.update(names)
        for name in self.joints.keys() & names:
            self._note(self.joints[name])

    def hear_pose(
        self, name: str, frame: str, pose: Sequence[float], stamp: float, heard: float
    ) -> None:
        super().hear_pose(name, frame, pose, stamp, heard)
        self._note(self.objects[name])

    def stream(self, reading: Reading, start: float, end: float) -> Stream:
        """Of the readings from `start` to `end`, in monotonic s."""
        arrivals = [time for time in self._arrivals[reading.source] if start <= time <= end]
        silence = max(later - earlier for earlier, later in pairwise([start, *arrivals, end]))
        complaint = self._complaints.get(reading.source)
        return Stream(len(arrivals) / (end - start), silence, reading.values, complaint)

    def _note(self, reading: Reading) -> None:
        if reading.complaint:
            self._complaints[reading.source] = reading.complaint
        else:
            self._arrivals[reading.source].append(reading.heard)
