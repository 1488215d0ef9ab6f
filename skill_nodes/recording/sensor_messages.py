"""Takes a declared sensor's reading from a message, whether it is live or recorded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.recording.world_topics import image_encoding
from skill_nodes.robots.hardware.field_paths import header_of, numbers_at
from skill_nodes.robots.hardware.sensor_sections import TopicSensor

_SWAPPED = {"bgr8": ("rgb8", [2, 1, 0]), "bgra8": ("rgba8", [2, 1, 0, 3])}
_SYNONYMS = {"8UC1": "mono8", "mono16": "16UC1"}


class MessageReader:
    """For the sensor `name`."""

    def __init__(self, name: str, sensor: TopicSensor) -> None:
        self.kind: ObservationSpec = sensor.stated_type()
        self._name, self._sensor = name, sensor

    def read(self, message: Any) -> NDArray[Any]:
        """In the sensor's shape and unit, but in any dtype and with NaN left in."""
        sensor, kind = self._sensor, self.kind
        frame = header.frame_id.lstrip("/") if (header := header_of(message)) else ""
        if frame and kind.frame and frame != kind.frame.lstrip("/"):
            raise InputError(
                f"it is in the frame {frame!r}, but the sensor {self._name!r} is in "
                f"{kind.frame!r}; transform the topic, or correct the sensor's `frame`"
            )
        if not sensor.field and type(message).__name__ in ("Image", "sensor_msgs__msg__Image"):
            values = self._pixels(message)
        else:
            values = numbers_at(message, sensor.field)
        if not sensor.field and hasattr(getattr(message, "layout", None), "dim"):
            axes = tuple(axis.size for axis in message.layout.dim)
            if len(axes) > 1 and axes != kind.shape:
                raise self._unlike(f"it has the shape {list(axes)}")
        if values.size != kind.size:
            raise self._unlike(f"it has {values.size} values")
        values = values.reshape(kind.shape)
        return values if sensor.scale == (1.0,) else values * np.array(sensor.scale)

    def _pixels(self, image: Any) -> NDArray[Any]:
        kind = self.kind
        encoding, channels = _SWAPPED.get(image.encoding, (image.encoding, slice(None)))
        fits = _SYNONYMS.get(encoding, encoding) == image_encoding(kind)
        if not fits or (image.height, image.width) != kind.shape[:2]:
            raise self._unlike(
                f"it is {image.height} high and {image.width} wide, {image.encoding}"
            )
        dtype = np.dtype(kind.dtype).newbyteorder(">" if image.is_bigendian else "<")
        width = kind.size // image.height * dtype.itemsize  # Rows may be padded.
        if image.step < width or len(image.data) != image.height * image.step:
            raise InputError(f"its {len(image.data)} bytes do not fit its `step` of {image.step}")
        rows = np.reshape(image.data, (image.height, image.step))[:, :width]
        return np.ascontiguousarray(rows).view(dtype).reshape(kind.shape)[..., channels]

    def _unlike(self, found: str) -> InputError:
        return InputError(
            f"{found}, but the sensor {self._name!r} is {self.kind}; "
            "correct the sensor's `shape` or `field`, or convert the topic"
        )
