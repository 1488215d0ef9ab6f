"""A data set's videos, as arrays of height, width and RGB."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from skill_nodes.recording.lerobot.info import damaged, existing

_PADDING = 128
"""How many pixels a codec may add to a frame's height and width."""
_LOSSLESS, _LOSSY = ("libx264rgb", "rgb24", "0"), ("libx264", "yuv420p", "20")
"""The encoder, the pixels that it takes, and its constant rate factor."""
_KEY_FRAME_INTERVAL = 2
"""As LeRobot's own, since training reads single frames from anywhere."""


def video_info(shape: tuple[int, ...], fps: float, lossy: bool) -> dict[str, Any]:
    """The `info` of a feature that `GrowingVideo` writes."""
    return {
        "video.height": shape[0],
        "video.width": shape[1],
        "video.codec": "h264",
        # LeRobot's editing tools encode anew in the stated format, and cannot in planar RGB.
        **({"video.pix_fmt": "yuv420p"} if lossy else {}),
        "video.fps": int(fps) if fps == int(fps) else fps,
        "video.channels": shape[2],
        "has_audio": False,
        "is_depth_map": False,
    }


class GrowingVideo:
    """A new MP4 file in H.264. Unless it is `lossy`, every pixel comes back as it was.

    Attributes:
        frames: How many it has.
    """

    def __init__(self, path: Path, shape: tuple[int, ...], fps: float, lossy: bool) -> None:
        self.path, self.frames = path, 0
        path.parent.mkdir(parents=True, exist_ok=True)
        encoder, pixels, factor = _LOSSY if lossy else _LOSSLESS
        options = {"crf": factor, "g": str(_KEY_FRAME_INTERVAL), "preset": "veryfast", "bf": "0"}
        self._container = av.open(str(path), "w", format="mp4")
        rate = Fraction(fps).limit_denominator(10_000)
        stream: Any = self._container.add_stream(encoder, rate, options)
        stream.height, stream.width, stream.pix_fmt = shape[0], shape[1], pixels
        self._stream = stream

    def append(self, images: Iterable[NDArray[Any]]) -> None:
        for image in images:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts, self.frames = self.frames, self.frames + 1
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._stream is not None:
            stream, self._stream = self._stream, None
            with self._container:
                self._container.mux(stream.encode())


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
