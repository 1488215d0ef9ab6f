"""Publishes the simulated namesakes of a hardware profile's cameras, as their drivers would."""

import math
from array import array
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.listening import message_class, time_message
from skill_nodes.options.calibration import Calibration
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.sensor_sections import TopicSensor
from skill_nodes.robots.images import (
    COMPRESSED_IMAGE,
    IMAGE,
    IMAGE_TYPES,
    compressed_fields,
    image_fields,
    info_fields,
    info_topic,
    raw_topic,
)
from skill_nodes.worlds.arm_world import ArmState
from skill_nodes.worlds.stand_in import Flaws, StandIn

_BACKLOG = 4
"""How many exposures may wait to be drawn. Later ones are skipped, as the physics must go on."""
_NOISE_PATTERNS = 1 << 16
_Reports = list[tuple[Any, Any]]
"""Messages, each with its publisher."""


class StandInCameras:
    """A thread draws a twin of the world, which is put into the state of each exposure.

    Args:
        make_world: Makes that twin.
        rate: Frames per second.

    Attributes:
        names: Of the cameras that it publishes.
    """

    def __init__(
        self,
        node: Node,
        hardware: Hardware,
        arm: StandIn,
        make_world: Callable[[], Any],
        flaws: Flaws,
        rate: float,
    ) -> None:
        if not 0 < rate <= 200:
            raise InputError(f"image_rate must be above 0 and at most 200 Hz, not {rate:g}")
        self.names = [
            name
            for name, sensor in arm.namesakes.items()
            if name in hardware.sensors.cameras
            and sensor.message_type in ("", *IMAGE_TYPES)
            and not sensor.field
        ]
        lenses = arm.world.spec.cameras
        self._cameras = {
            name: _PublishedCamera(
                node, arm.namesakes[name], lenses.get(name), flaws.image_noise, seed
            )
            for seed, name in enumerate(self.names)
        }
        self._node, self._arm = node, arm
        self._period, self._delay, self._due = 1 / rate, flaws.image_delay, -math.inf
        self._exposures = deque[tuple[float, Future[_Reports]]]()
        self._skipped = 0
        # An OpenGL context belongs to the thread that has made it.
        self._thread = ThreadPoolExecutor(1)
        self._twin = self._thread.submit(make_world).result() if self.names else None
        if self._twin:
            self._thread.submit(self._twin.reset, 0).result()
            self._thread.submit(self._draw, arm.world.save(), arm.now).result()  # It is slow once.

    def expose(self) -> None:
        """Call it after each step of the physics."""
        if not self.names or (now := self._arm.now) < self._due:
            return
        self._due = max(self._due + self._period, now + self._period / 2)
        if sum(not drawn.done() for _, drawn in self._exposures) < _BACKLOG:
            drawn = self._thread.submit(self._draw, self._arm.world.save(), now)
            self._exposures.append((now + self._delay, drawn))
        else:
            self._skipped += 1
            self._node.get_logger().warning(
                f"skipped {self._skipped} frames so far; lower image_rate or the machine's load",
                throttle_duration_sec=1,
            )

    def publish(self, now: float) -> None:
        """The frames that are due at the driver's time `now`."""
        exposures = self._exposures
        while exposures and exposures[0][0] <= now and exposures[0][1].done():
            for publisher, message in exposures.popleft()[1].result():
                publisher.publish(message)

    def close(self) -> None:
        if self._twin:
            self._thread.submit(self._twin.close)
        self._thread.shutdown()

    def _draw(self, state: ArmState, stamp: float) -> _Reports:
        assert self._twin
        self._twin.restore(state)
        return [
            report
            for name, camera in self._cameras.items()
            for report in camera.reports(self._twin.measure(name), stamp)
        ]


class _PublishedCamera:
    def __init__(
        self, node: Node, sensor: TopicSensor, lens: Calibration | None, noise: float, seed: int
    ) -> None:
        self._kind, self._scale = sensor.stated_type(), sensor.scale
        packed = raw_topic(sensor.topic) != sensor.topic
        self._type = sensor.message_type or (COMPRESSED_IMAGE if packed else IMAGE)
        self._noise = _PixelNoise(self._kind, noise, np.random.default_rng(seed))
        self._publisher = node.create_publisher(
            message_class(self._type), sensor.topic, qos_profile_sensor_data
        )
        self._frame = sensor.frame or (lens.frame if lens else "")
        self._calibration = info_fields(lens) if lens else None
        if self._calibration:
            self._calibration["d"] = self._calibration["d"].tolist()
            self._info = node.create_publisher(
                CameraInfo, info_topic(sensor.topic), qos_profile_sensor_data
            )

    def reports(self, pixels: NDArray[Any], stamp: float) -> _Reports:
        if self._scale != (1.0,):
            pixels = (pixels / np.array(self._scale)).astype(pixels.dtype)
        encode = image_fields if self._type == IMAGE else compressed_fields
        fields = encode(self._kind, self._noise.added_to(pixels))
        fields["data"] = array("B", fields["data"].tobytes())
        header = Header(stamp=time_message(stamp), frame_id=self._frame)
        reports = [(self._publisher, self._publisher.msg_type(header=header, **fields))]
        if self._calibration:
            reports.append((self._info, CameraInfo(header=header, **self._calibration)))
        return reports


class _PixelNoise:
    """Each frame gets another part of one long pattern, since drawing anew would take too long."""

    def __init__(self, kind: ObservationSpec, spread: float, rng: np.random.Generator) -> None:
        self._rng = rng
        pattern = spread * rng.standard_normal(kind.size + _NOISE_PATTERNS, np.float32)
        self._is_light = kind.dtype == "uint8"
        self._pattern = np.rint(255 * pattern).astype(np.int16) if self._is_light else pattern / 10

    def added_to(self, pixels: NDArray[Any]) -> NDArray[Any]:
        first = self._rng.integers(_NOISE_PATTERNS)
        noise = self._pattern[first : first + pixels.size].reshape(pixels.shape)
        noisy = (pixels + noise).clip(0, 255) if self._is_light else pixels * (1 + noise)
        return np.asarray(noisy, pixels.dtype)
