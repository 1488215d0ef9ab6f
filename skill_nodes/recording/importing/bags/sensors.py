"""The readings of the sensors that a mapping or its hardware profile declares."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.requests import JOINT_EFFORTS, TOOL_WRENCH
from skill_nodes.options.sensor import as_reading
from skill_nodes.options.spec import Array
from skill_nodes.recording.columns import GrowingColumn
from skill_nodes.recording.importing.bags.topics import Heard, Source, Topics
from skill_nodes.recording.importing.series import Series
from skill_nodes.recording.sensor_messages import MessageReader
from skill_nodes.recording.world_topics import TF
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.field_paths import numbers_at
from skill_nodes.robots.hardware.frames import FrameTree
from skill_nodes.robots.hardware.picture_check import PictureCheck
from skill_nodes.robots.hardware.sensor_sections import WRENCH_STAMPED, TopicSensor

MAX_BYTES = 2 << 30
"""Of one sensor's readings in one bag, which are all held in memory. Cameras are exempt."""


class _RecordedCamera:
    """Black and frozen frames are left out, as the hardware bridge would leave them."""

    def __init__(self, name: str, sensor: TopicSensor, unusable: Counter[tuple[str, str]]) -> None:
        self._name, self._unusable = name, unusable
        self._reader, self._check = MessageReader(name, sensor), PictureCheck(sensor)
        self._frames, self._times = GrowingColumn(self._reader.kind), list[float]()
        self._complaint = ""

    def take(self, heard: Heard) -> None:
        pixels = self._reader.reading(heard.message)
        try:
            self._check.require_live(pixels)
        except InputError as error:
            self._complaint = str(error)
            self._unusable[heard.topic, self._complaint.partition(";")[0]] += 1
        else:
            self._frames.append(pixels)
            self._times.append(heard.time)

    def series(self, clock: Callable[[Array], Array]) -> Series:
        """Its values are objects, so that to pick some of them copies no pixel."""
        if not self._times:
            raise InputError(f"every image of {self._name!r} is unusable: {self._complaint}")
        order = np.argsort(self._times, kind="stable")
        frames = np.fromiter(self._frames.finish(), object)
        return Series(clock(np.array(self._times)[order]), frames[order])


class RecordedSensors:
    """Collects them from one bag. The wrench stays as its driver gave it.

    Attributes:
        sources: Each with its topic, which several may share.
        unusable: How many messages were left out, by topic and reason.
        wrench_frame: That of the wrench's messages.
    """

    def __init__(self, hardware: Hardware) -> None:
        self.unusable: Counter[tuple[str, str]] = Counter()
        self.sources: list[tuple[str, Source]] = []
        self.wrench_frame: str | None = None
        self._declared = declared = hardware.sensors
        self._cameras = {
            name: _RecordedCamera(name, sensor, self.unusable)
            for name, sensor in declared.cameras.items()
        }
        self._heard: dict[str, list[tuple[float, NDArray[Any]]]] = {
            name: [] for name in (*declared.built_in, *declared.others) if name not in self._cameras
        }
        self._efforts = dict.fromkeys(hardware.arm.joints, math.nan)
        for name, sensor in declared.on_topics.items():
            types = (sensor.message_type,) if sensor.type else ()
            camera = self._cameras.get(name)
            take = camera.take if camera else self._taking(name, MessageReader(name, sensor))
            self.sources.append((sensor.topic, Source("sensors", types, take)))
        if wrench := declared.tool_wrench:
            self.sources.append((wrench.topic, Source("sensors", (WRENCH_STAMPED,), self._wrench)))
        for topic in hardware.joint_states if declared.joint_efforts else ():
            self.sources.append((topic, Source("sensors", (), self._joint_state)))

    def series(self, clock: Callable[[Array], Array]) -> dict[str, Series]:
        """A reading counts from when it was recorded, which is when a skill could have seen it."""
        found = {name: camera.series(clock) for name, camera in self._cameras.items()}
        for name, heard in self._heard.items():
            if not heard:
                raise InputError(f"every reading of the sensor {name!r} is empty, NaN or infinite")
            times, readings = zip(*sorted(heard, key=lambda each: each[0]), strict=True)
            found[name] = Series(clock(np.array(times)), np.array(readings))
        return found

    def _taking(self, name: str, reader: MessageReader) -> Callable[[Heard], None]:
        def take(heard: Heard) -> None:
            values = reader.read(heard.message)
            is_finite = np.isfinite(values).all()
            self._keep(name, heard, as_reading(values, reader.kind) if is_finite else values)

        return take

    def _wrench(self, heard: Heard) -> None:
        frame = heard.message.header.frame_id
        if self.wrench_frame not in (None, frame):
            raise InputError(f"its frame changes from {self.wrench_frame!r} to {frame!r}")
        self.wrench_frame = frame
        self._keep(TOOL_WRENCH, heard, numbers_at(heard.message, ()))

    def _joint_state(self, heard: Heard) -> None:
        state, source = heard.message, self._declared.joint_efforts
        if source and len(state.effort) == len(state.name) and self._efforts.keys() & state.name:
            given = zip(state.name, state.effort, strict=True)
            self._efforts |= {name: effort for name, effort in given if name in self._efforts}
            self._keep(JOINT_EFFORTS, heard, np.multiply([*self._efforts.values()], source.scale))

    def _keep(self, name: str, heard: Heard, values: NDArray[Any]) -> None:
        if values.nbytes * len(self._heard[name]) >= MAX_BYTES:
            raise InputError(f"it has over {MAX_BYTES >> 30} GiB of readings to import; split it")
        if np.isfinite(values).all():
            self._heard[name].append((heard.time, values))
        else:
            self.unusable[heard.topic, "it holds NaN or infinity"] += 1


def static_frames(topics: Topics) -> FrameTree:
    frames = FrameTree()

    def take(heard: Heard) -> None:
        for edge in heard.message.transforms:
            pose = tuple(numbers_at(edge, ["transform"]).tolist())
            frames.add(edge.header.frame_id, edge.child_frame_id, pose)

    topics.deliver({"tf_static": Source("sensors", (TF.type,), take, optional=True, shared=True)})
    return frames
