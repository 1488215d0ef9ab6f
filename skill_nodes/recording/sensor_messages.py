"""Takes a declared sensor's reading from a message, whether it is live or recorded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.sensor import as_reading
from skill_nodes.robots.hardware.field_paths import header_of, numbers_at
from skill_nodes.robots.hardware.sensor_sections import TopicSensor
from skill_nodes.robots.images import decode_image, is_image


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
        if not sensor.field and is_image(message):
            values = decode_image(message, kind)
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

    def reading(self, message: Any) -> NDArray[Any]:
        """As a skill may see it."""
        values = self.read(message)
        is_final = is_image(message) and values.dtype == self.kind.dtype == "uint8"
        return values if is_final and not values.flags.writeable else as_reading(values, self.kind)

    def _unlike(self, found: str) -> InputError:
        return InputError(
            f"{found}, but the sensor {self._name!r} is {self.kind}; "
            "correct the sensor's `shape` or `field`, or convert the topic"
        )
