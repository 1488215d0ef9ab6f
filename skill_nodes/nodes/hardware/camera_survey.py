"""Looks at a driver's cameras, for `connect` and `doctor`."""

from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.listening import message_class
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.robots.hardware.picture_check import PictureCheck
from skill_nodes.robots.hardware.scan import CameraSighting
from skill_nodes.robots.hardware.sensor_sections import CameraCalibration, TopicSensor
from skill_nodes.robots.images import decode_image, image_format, info_topic

_FRAMES_UNPACKED = 10


class CalibrationListener:
    """Hears the CameraInfo beside the image topic `topic`.

    Attributes:
        calibration: None until it has come, and for a camera that is uncalibrated.
        distorted: Whether the images are, so that a pinhole does not describe them.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self.calibration: CameraCalibration | None = None
        self.distorted = False
        self._rectified = "rect" in topic.rpartition("image")[2]
        node.create_subscription(CameraInfo, info_topic(topic), self._take, qos_profile_sensor_data)

    def _take(self, info: Any) -> None:
        matrix = info.p.reshape(3, 4) if self._rectified else info.k.reshape(3, 3)
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        self.distorted = any(info.d) and not self._rectified
        with suppress(InputError):  # All zeros.
            frame = info.header.frame_id.lstrip("/")
            self.calibration = CameraCalibration(frame=frame, fx=fx, fy=fy, cx=cx, cy=cy)


class CameraListener:
    """Hears one image topic of the type `message_type`."""

    def __init__(self, node: Node, topic: str, message_type: str) -> None:
        self._topic, self._frames = topic, 0
        self._info = CalibrationListener(node, topic)
        self._check = PictureCheck(TopicSensor(topic=topic, freeze_check="none", black_below=0))
        self._kind: ObservationSpec | None = None
        self._complaint = "no frame came"
        kind = message_class(message_type)
        node.create_subscription(kind, topic, self._take, qos_profile_sensor_data)

    def sighting(self, seconds: float) -> CameraSighting:
        """After it has listened for so long."""
        rate, info = self._frames / seconds, self._info
        found = self._kind, self._complaint, self._check.is_noisy, info.calibration, info.distorted
        return CameraSighting(self._topic, rate, *found)

    def _take(self, message: Any) -> None:
        self._frames += 1
        if self._frames <= _FRAMES_UNPACKED:
            try:
                kind = image_format(message).usual_type()
                if kind == (self._kind or kind):
                    self._check.require_live(decode_image(message, kind))
                    self._kind = kind
            except InputError as error:
                self._complaint = str(error)
