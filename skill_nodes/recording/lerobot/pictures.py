"""A data set's images and videos, as arrays of height, width and RGB."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin, PngImagePlugin
from PIL.Image import fromarray

from skill_nodes.recording.lerobot.info import damaged, existing

_PADDING = 128
"""How many pixels a codec may add to a frame's height and width."""


def encode_png(image: NDArray[Any]) -> bytes:
    file = BytesIO()
    fromarray(image).save(file, "PNG", compress_level=1)
    return file.getvalue()


def decode_image(data: bytes, shape: tuple[int, ...]) -> NDArray[Any]:
    """Raises ValueError, before any pixel is unpacked, unless it is a PNG or JPEG of `shape`."""
    is_png = data.startswith(b"\x89PNG")
    kind = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile
    try:
        with kind(BytesIO(data)) as image:
            _require_size(image.height, image.width, shape)
            if image.mode not in ("RGB", "L", "P"):
                raise ValueError(f"an image has the mode {image.mode}, and not RGB")
            return np.asarray(image.convert("RGB"))
    except SyntaxError as error:
        raise ValueError(f"an image is no sound PNG or JPEG: {error}") from error


class Footage:
    """The frames of one open video, by their time."""

    def __init__(self, name: str, container: Any, shape: tuple[int, ...], fps: float) -> None:
        self._name, self._container, self._shape = name, container, shape
        self._tolerance = 0.5 / fps
        if not container.streams.video:
            raise damaged(name, "it holds no video")
        self._stream = container.streams.video[0]
        if (codec := self._stream.codec_context) is None:
            raise damaged(name, "its codec is unknown")
        codec.options = _decoder_options(shape)
        self._frames: Iterator[Any] | None = None

    def at(self, time: float) -> tuple[NDArray[Any], float]:
        """The next frame within half a period of `time`, and its own time. Both are in s."""
        with _blaming(self._name):
            if self._frames is None:
                codec = self._stream.codec_context
                _require_size(codec.height, codec.width, self._shape)
                start = max(time - self._tolerance, 0) / self._stream.time_base
                self._container.seek(math.floor(start), stream=self._stream)
                self._frames = self._container.decode(self._stream)
            for frame in self._frames:
                if frame.is_corrupt or frame.time is None:
                    raise ValueError(f"a frame before {time:.3f} s is corrupt")
                if frame.time >= time + self._tolerance:
                    break
                if frame.time > time - self._tolerance:
                    _require_size(frame.height, frame.width, self._shape)
                    return frame.to_ndarray(format="rgb24"), frame.time
            raise ValueError(f"it has no frame at {time:.3f} s")


@contextmanager
def footage(root: Path, name: str, shape: tuple[int, ...], fps: float) -> Iterator[Footage]:
    with existing(root, name).open("rb") as file:
        with _blaming(name):
            # Left to guess the format, FFmpeg would follow a playlist to other files.
            container = av.open(file, "r", format="mp4", options=_decoder_options(shape))
        with container:
            yield Footage(name, container, shape, fps)


def _decoder_options(shape: tuple[int, ...]) -> dict[str, str]:
    pixels = (shape[0] + _PADDING) * (shape[1] + _PADDING)
    return {"max_pixels": str(pixels), "err_detect": "explode"}


def _require_size(height: int, width: int, shape: tuple[int, ...]) -> None:
    if (height, width) != shape[:2]:
        raise ValueError(f"a picture is {width}x{height}, not the stated {shape[1]}x{shape[0]}")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError, ValueError, OverflowError) as error:
        raise damaged(name, getattr(error, "strerror", None) or error) from error
