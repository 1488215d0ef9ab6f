"""Turns `Image` and `CompressedImage` messages into arrays and back, for rclpy and bags alike.

Colour is in the order RGB. Depth is 0 where there is no reading.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.calibration import Calibration
from skill_nodes.options.observation_spec import MAX_BYTES, ObservationSpec

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

IMAGE, COMPRESSED_IMAGE = IMAGE_TYPES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
Compression = Literal["jpeg", "png"]


class _Layout(NamedTuple):
    dtype: str
    channels: int
    blue_first: bool = False


# The first of each layout is the one that is written.
_LAYOUTS = {
    "rgb8": _Layout("uint8", 3),
    "bgr8": _Layout("uint8", 3, blue_first=True),
    "rgba8": _Layout("uint8", 4),
    "bgra8": _Layout("uint8", 4, blue_first=True),
    "mono8": _Layout("uint8", 1),
    "8UC1": _Layout("uint8", 1),
    "16UC1": _Layout("uint16", 1),
    "mono16": _Layout("uint16", 1),
    "32FC1": _Layout("float32", 1),
}
_DEPTH_UNITS = {"16UC1": "mm", "32FC1": "m"}
"""By REP 118."""
_FILE_ENCODINGS = {"RGB": "rgb8", "P": "rgb8", "RGBA": "rgba8", "L": "mono8", "I;16": "16UC1"}
"""By Pillow's modes."""
_DEPTH_HEADER = struct.Struct("<4xff")
"""Before the PNG of a `compressedDepth`: how the depths of a 32FC1 were turned into disparities."""
_JPEG_QUALITY = 95
"""That of image_transport."""


class ImageFormat(NamedTuple):
    """What a message holds, once unpacked."""

    height: int
    width: int
    encoding: str

    def __str__(self) -> str:
        return f"{self.height} high and {self.width} wide, {self.encoding}"

    def usual_type(self) -> ObservationSpec:
        """That of a sensor which takes it. Depth is in m."""
        if not (self.height and self.width):
            raise InputError("it is empty")
        dtype, channels, _ = _LAYOUTS[self.encoding]
        if self.encoding in _DEPTH_UNITS:
            return ObservationSpec((self.height, self.width), "float32", "m")
        shape = (self.height, self.width, 3) if channels > 1 else (self.height, self.width)
        return ObservationSpec(shape, "uint8" if dtype == "uint8" else "uint16")


def is_image(message: Any) -> bool:
    name = type(message).__name__.removeprefix("sensor_msgs__msg__")
    return name in ("Image", "CompressedImage")


def raw_topic(topic: str) -> str:
    """That of the images which image_transport has compressed onto `topic`, or else `topic`."""
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def info_topic(topic: str) -> str:
    """Where the CameraInfo for the images on `topic` is, by convention."""
    camera, slash, _ = raw_topic(topic).rpartition("/")
    return f"{camera}{slash}camera_info"


def is_depth(kind: ObservationSpec) -> bool:
    return image_encoding(kind) in _DEPTH_UNITS and set(kind.units) in ({"m"}, {"mm"})


def image_encoding(kind: ObservationSpec) -> str | None:
    """That of an Image which holds such an array as it is, if there is one."""
    layout = _layout_of(kind.shape, kind.dtype)
    return next((name for name, each in _LAYOUTS.items() if each == layout and kind.size), None)


def image_format(message: Any) -> ImageFormat:
    """No pixel is unpacked for this."""
    if hasattr(message, "encoding"):
        _require_known(message.encoding)
        return ImageFormat(message.height, message.width, message.encoding)
    with _opened(message) as (_, found):
        return found


def decode_image(message: Any, kind: ObservationSpec) -> NDArray[Any]:
    """The read-only array of `kind` that `message` holds. Alpha is dropped unless `kind` has it."""
    if hasattr(message, "encoding"):
        _require_fit(found := image_format(message), kind)
        return _converted(_rows(message), found.encoding, kind)
    with _opened(message) as (file, found):
        _require_fit(found, kind)
        pixels = _pixels(file)
    if found.encoding == "32FC1":
        scale, offset = _DEPTH_HEADER.unpack_from(memoryview(message.data))
        with np.errstate(all="ignore"):
            pixels = np.where(pixels, scale / (pixels.astype(np.float32) - offset), 0)
    return _converted(pixels, found.encoding, kind)


def decode_file(data: bytes, kind: ObservationSpec) -> NDArray[Any]:
    """As `decode_image`, for the content of a PNG or JPEG file. Grey may stand for colour."""
    with _file(data) as (file, found):
        if found.encoding == "mono8" and image_encoding(kind) == "rgb8":
            _require_fit(found._replace(encoding="rgb8"), kind)
            return _converted(np.asarray(file.convert("RGB")), "rgb8", kind)
        _require_fit(found, kind)
        return _converted(_pixels(file), found.encoding, kind)


def image_fields(kind: ObservationSpec, pixels: NDArray[Any]) -> dict[str, Any]:
    """Those of an Image, but for its header."""
    return {
        "height": kind.shape[0],
        "width": kind.shape[1],
        "encoding": image_encoding(kind),
        "is_bigendian": 0,
        "step": pixels.nbytes // kind.shape[0],
        "data": np.ravel(pixels).view(np.uint8),
    }


def compressed_fields(kind: ObservationSpec, pixels: NDArray[Any]) -> dict[str, Any]:
    """Those of a CompressedImage as image_transport writes it: JPEG, or PNG for all but 8 bits."""
    if is_depth(kind):
        millimetres = _depths(pixels, kind.units[0], ObservationSpec(kind.shape, "uint16", "mm"))
        data = bytes(_DEPTH_HEADER.size) + encode_file(millimetres, "png")
        form = "16UC1; compressedDepth png"
    elif (encoding := image_encoding(kind)) in ("rgb8", "mono8"):
        data = encode_file(pixels, "jpeg")
        form = f"{encoding}; jpeg compressed {'bgr8' if encoding == 'rgb8' else encoding}"
    elif encoding == "16UC1":
        data, form = encode_file(pixels, "png"), "16UC1; png compressed "
    else:
        raise InputError(f"{kind} cannot be compressed; publish it as an Image")
    return {"format": form, "data": np.frombuffer(data, np.uint8)}


def info_fields(camera: Calibration) -> dict[str, Any]:
    """Those of a CameraInfo, but for its header and its region of interest."""
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return {
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": (matrix @ np.eye(3, 4)).ravel(),
        "binning_x": 0,
        "binning_y": 0,
    }


def encode_file(pixels: NDArray[Any], compression: Compression) -> bytes:
    from PIL.Image import fromarray  # It takes a while to import, and most nodes never need it.

    file, flat = BytesIO(), pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    fromarray(flat).save(file, compression, compress_level=1, quality=_JPEG_QUALITY)
    return file.getvalue()


def _layout_of(shape: tuple[int, ...], dtype: str) -> _Layout | None:
    return _Layout(dtype, (*shape, 1)[2]) if len(shape) in (2, 3) else None


def _require_known(encoding: str) -> None:
    if encoding not in _LAYOUTS:
        raise InputError(
            f"its encoding is {encoding[:40]!r}, which is none of {', '.join(_LAYOUTS)}; have the "
            "driver or image_proc convert it"
        )


def _require_fit(found: ImageFormat, kind: ObservationSpec) -> None:
    if (found.height, found.width) != kind.shape[:2]:
        raise InputError(
            f"it is wrongly sized: {found}, and should be {kind}; set the camera's "
            "resolution, or correct the sensor's `shape`"
        )
    given, wanted = _LAYOUTS[found.encoding][:2], _layout_of(kind.shape, kind.dtype)
    fits = {given, ("uint8", 3)} if given == ("uint8", 4) else {given}
    if not ((wanted and wanted[:2] in fits) or (found.encoding in _DEPTH_UNITS and is_depth(kind))):
        raise InputError(
            f"it is {found}, and should be {kind}; name another topic, or correct the "
            f"sensor's `shape` and `dtype`{', or give depth its `unit`' * (given[0] != 'uint8')}"
        )


def _rows(image: Any) -> NDArray[Any]:
    name, channels, _ = _LAYOUTS[image.encoding]
    dtype = np.dtype(name).newbyteorder(">" if image.is_bigendian else "<")
    row = image.width * channels * dtype.itemsize
    if image.step < row or len(image.data) != image.height * image.step:
        raise InputError(
            f"it is damaged: its {len(image.data)} bytes do not fit its `step` of {image.step}"
        )
    padded = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    return padded[:, :row].view(dtype).reshape(image.height, image.width, channels)


def _converted(pixels: NDArray[Any], encoding: str, kind: ObservationSpec) -> NDArray[Any]:
    if encoding in _DEPTH_UNITS and is_depth(kind):
        pixels = _depths(pixels, _DEPTH_UNITS[encoding], kind)
    elif _LAYOUTS[encoding].blue_first:
        pixels = np.dstack([pixels[..., channel] for channel in (2, 1, 0, 3)[: kind.shape[2]]])
    elif encoding == "rgba8":
        pixels = pixels[..., : kind.shape[2]]
    pixels = np.ascontiguousarray(pixels, kind.dtype).reshape(kind.shape)
    pixels.setflags(write=False)
    return pixels


def _depths(values: NDArray[Any], unit: str, kind: ObservationSpec) -> NDArray[Any]:
    """NaN, the infinities for too near and too far, and what `kind` cannot hold become 0."""
    depths: NDArray[Any] = values.astype(np.float32)
    is_whole = kind.dtype == "uint16"
    with np.errstate(all="ignore"):
        if unit != kind.units[0]:
            depths = depths / 1000 if unit == "mm" else depths * 1000
        depths = np.rint(depths) if is_whole else depths
        valid = (depths > 0) & (depths < (1 << 16 if is_whole else np.inf))
    return np.where(valid, depths, 0).astype(kind.dtype)


@contextmanager
def _opened(message: Any) -> Iterator[tuple["ImageFile", ImageFormat]]:
    """image_transport writes `format` as `ENCODING; CODEC compressed TARGET`. Others write less."""
    source, labelled, packing = (part.strip() for part in message.format.partition(";"))
    is_disparity = "compressedDepth" in packing
    if (is_disparity and not packing.endswith(("Depth", "png"))) or source.startswith("bayer"):
        raise InputError(
            f"its format is {message.format[:60]!r}, which is not read; name the topic of the "
            "colour or the raw image, or have image_transport compress depth as png"
        )
    data = memoryview(message.data)[_DEPTH_HEADER.size * is_disparity :]
    with _file(data, f"its format is {message.format[:60]!r}, and ") as (file, found):
        if found.encoding == "16UC1" and source == ("32FC1" if is_disparity else "mono16"):
            found = found._replace(encoding=source)
        elif labelled and source.startswith(("rgb", "bgr")) and "compressed bgr" not in packing:
            # OpenCV's encoder takes BGR. It was given RGB, so the file has red and blue swapped.
            found = found._replace(encoding=found.encoding.replace("rgb", "bgr"))
        yield file, found


@contextmanager
def _file(data: Any, label: str = "") -> Iterator[tuple["ImageFile", ImageFormat]]:
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    if len(data) > MAX_BYTES:
        raise InputError(f"it is over an image's limit of {MAX_BYTES >> 20} MiB")
    opener = {b"\x89P": PngImageFile, b"\xff\xd8": JpegImageFile}.get(bytes(data[:2]))
    if opener is None:
        raise InputError(f"{label}it holds no PNG or JPEG; compress it as one of those")
    try:
        with opener(BytesIO(data)) as file:
            if file.mode not in _FILE_ENCODINGS:
                raise InputError(f"it has the mode {file.mode}, and is not RGB, grey or depth")
            yield file, ImageFormat(file.height, file.width, _FILE_ENCODINGS[file.mode])
    except (SyntaxError, OSError, ValueError, EOFError, struct.error) as error:
        raise InputError(f"it is a damaged PNG or JPEG: {error}") from error


def _pixels(file: "ImageFile") -> NDArray[Any]:
    return np.asarray(file.convert("RGB") if file.mode == "P" else file)
