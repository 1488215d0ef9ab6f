"""The readings of a task's declared sensors, from the standard messages that fit their types."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.bags.topics import Heard, Source
from skill_nodes.recording.importing.series import Series
from skill_nodes.recording.world_topics import array_type, image_encoding, observation_codec

MAX_BYTES = 2 << 30
"""Of one sensor's readings in one bag, which are all held in memory."""
_SWAPPED = {"bgr8": ("rgb8", [2, 1, 0]), "bgra8": ("rgba8", [2, 1, 0, 3])}
_SYNONYMS = {"8UC1": "mono8", "mono16": "16UC1"}


class SensorTopic:
    """Takes the type in which this package records the sensor, or a plain array of its values.

    Attributes:
        unusable: How many messages were left out, by topic and reason.
    """

    def __init__(self, name: str, kind: ObservationSpec) -> None:
        self.unusable: Counter[tuple[str, str]] = Counter()
        self._name, self._kind = name, kind
        self._codec = observation_codec(name, name, kind)
        types = tuple(dict.fromkeys([self._codec.topic.type, array_type(kind.dtype)]))
        self.source = Source("sensors", types, self._take)
        self._times: list[float] = []
        self._readings: list[NDArray[Any]] = []

    def series(self, clock: Callable[[Array], Array]) -> Series:
        """A reading counts from when it was recorded, which is when a skill could have seen it."""
        if not self._times:
            raise InputError(f"every reading of the sensor {self._name!r} holds NaN or infinity")
        order = np.argsort(self._times, kind="stable")
        readings = np.array([self._readings[index] for index in order])
        return Series(clock(np.array(self._times)[order]), readings)

    def _take(self, heard: Heard) -> None:
        kind, values = self._kind, self._values(heard.message)
        if values.size != kind.size:
            raise self._unlike(f"it has {values.size} values")
        if values.nbytes * len(self._readings) >= MAX_BYTES:
            raise InputError(f"it has over {MAX_BYTES >> 30} GiB of readings to import; split it")
        if np.isfinite(values).all():
            self._times.append(heard.time)
            self._readings.append(values.astype(kind.dtype).reshape(kind.shape))
        else:
            self.unusable[heard.topic, "it holds NaN or infinity"] += 1

    def _values(self, message: Any) -> NDArray[Any]:
        if not hasattr(message, "header"):
            axes = tuple(axis.size for axis in message.layout.dim)
            if len(axes) > 1 and axes != self._kind.shape:
                raise self._unlike(f"it has the shape {list(axes)}")
            return np.asarray(message.data)
        frame, declared = message.header.frame_id.lstrip("/"), self._kind.frame.lstrip("/")
        if frame and declared and frame != declared:
            raise InputError(
                f"it is in the frame {frame!r}, but the sensor {self._name!r} is in {declared!r}; "
                "transform the topic, or correct the sensor's `frame`"
            )
        if hasattr(message, "encoding"):
            return self._pixels(message)
        assert self._codec.parts is not None
        return np.array(*self._codec.parts(message))

    def _pixels(self, image: Any) -> NDArray[Any]:
        kind = self._kind
        encoding, channels = _SWAPPED.get(image.encoding, (image.encoding, slice(None)))
        fits = _SYNONYMS.get(encoding, encoding) == image_encoding(kind)
        if not fits or (image.height, image.width) != kind.shape[:2]:
            raise self._unlike(
                f"it is {image.height} high and {image.width} wide, {image.encoding}"
            )
        dtype = np.dtype(kind.dtype).newbyteorder(">" if image.is_bigendian else "<")
        width = kind.size // image.height * dtype.itemsize  # Rows may be padded.
        rows = np.reshape(image.data, (image.height, image.step))[:, :width]
        return np.ascontiguousarray(rows).view(dtype).reshape(kind.shape)[..., channels]

    def _unlike(self, found: str) -> InputError:
        return InputError(
            f"{found}, but the sensor {self._name!r} is {self._kind}; "
            "convert the topic, or declare the sensor as it was recorded"
        )
