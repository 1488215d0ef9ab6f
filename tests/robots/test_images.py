"""Images of every encoding, in messages that are made here without the code under test."""

import struct
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from skill_nodes import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.robots.images import compressed_fields, decode_image, image_fields

COLOUR, GREY = ObservationSpec((8, 16, 3), "uint8"), ObservationSpec((8, 16), "uint8")
METRES = ObservationSpec((1, 5), "float32", "m")
MILLIMETRES = ObservationSpec((1, 5), "uint16", "mm")
RGB = np.random.default_rng(0).integers(256, size=COLOUR.shape, dtype=np.uint8)
ORANGE = np.full(COLOUR.shape, (250, 120, 10), np.uint8)
ALPHA = np.full((8, 16, 1), 7, np.uint8)


def raw(pixels, encoding, padding=0, order="<"):
    rows = [row.astype(pixels.dtype.newbyteorder(order)).tobytes() for row in pixels]
    return SimpleNamespace(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=order == ">",
        step=len(rows[0]) + padding,
        data=b"".join(row + b"\xff" * padding for row in rows),
    )


def packed(pixels, form, codec="PNG", header=b""):
    Image.fromarray(pixels).save(file := BytesIO(), codec)
    return SimpleNamespace(format=form, data=header + file.getvalue())


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, ALPHA])),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA])),
    ],
)
def test_colour_comes_as_rgb(encoding, pixels, padding):
    assert np.array_equal(decode_image(raw(pixels, encoding, padding), COLOUR), RGB)


@pytest.mark.parametrize(
    ("form", "codec", "in_file"),
    [
        ("jpeg", "JPEG", ORANGE),
        ("", "PNG", ORANGE),
        ("rgb8; jpeg compressed bgr8", "JPEG", ORANGE),
        ("bgr8; png compressed bgr8", "PNG", ORANGE),
        ("rgba8; jpeg compressed bgr8", "JPEG", ORANGE),
        ("yuv422_yuy2; jpeg compressed bgr8", "JPEG", ORANGE),
        ("rgb8; jpeg compressed rgb8", "JPEG", ORANGE[..., ::-1]),
    ],
)
def test_compressed_colour_is_read_as_image_transport_reads_it(form, codec, in_file):
    decoded = decode_image(packed(in_file, form, codec), COLOUR)

    assert np.abs(decoded.astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize("order", "<>")
def test_depth_takes_the_sensors_unit_and_is_zero_where_invalid(order):
    metres = raw(np.float32([[0.25, np.nan, np.inf, -np.inf, 70]]), "32FC1", 1, order)
    millimetres = raw(np.uint16([[250, 0, 1, 1000, 65535]]), "16UC1", 1, order)

    assert decode_image(metres, METRES).tolist() == [[0.25, 0, 0, 0, 70]]
    assert decode_image(metres, MILLIMETRES).tolist() == [[250, 0, 0, 0, 0]]
    assert decode_image(millimetres, METRES)[0] == pytest.approx([0.25, 0, 0.001, 1, 65.535])


def test_compressed_depth_is_millimetres_or_disparities():
    values, header = np.uint16([[0, 1000, 2000, 500, 4000]]), struct.pack("<iff", 0, 1000, -1000)

    direct = packed(values, "16UC1; compressedDepth png", header=header)
    inverse = packed(values, "32FC1; compressedDepth", header=header)

    assert decode_image(direct, METRES).tolist() == [[0, 1, 2, 0.5, 4]]
    assert decode_image(inverse, METRES)[0] == pytest.approx([0, 1 / 2, 1 / 3, 2 / 3, 1 / 5])


@pytest.mark.parametrize("encode", [image_fields, compressed_fields])
@pytest.mark.parametrize(
    ("kind", "pixels"),
    [(COLOUR, ORANGE), (GREY, ORANGE[..., 1].copy()), (METRES, np.float32([[0, 1, 2, 0.5, 9]]))],
)
def test_what_is_written_is_read(encode, kind, pixels):
    decoded = decode_image(SimpleNamespace(**encode(kind, pixels)), kind)

    assert decoded.dtype == pixels.dtype and np.allclose(decoded, pixels, rtol=0.1)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (raw(RGB[:4], "rgb8"), "wrongly sized: 4 high and 16 wide"),
        (packed(RGB[:, :9], "png"), "wrongly sized: 8 high and 9 wide"),
        (raw(RGB[..., 0], "mono8"), r"mono8, and should be uint8\[8, 16, 3\]"),
        (raw(RGB[..., 0], "bayer_rggb8"), "its encoding is 'bayer_rggb8'"),
        (raw(RGB, "8UC3"), "its encoding is '8UC3'"),
        (raw(RGB[..., :2], "rgb8"), "do not fit its `step`"),
        (packed(RGB, "rgb8; tiff compressed", "TIFF"), "tiff compressed', and it holds no PNG"),
        (packed(RGB[..., 0], "bayer_rggb8; png compressed"), "'bayer_rggb8; png"),
        (packed(RGB, "16UC1; compressedDepth rvl"), "compressedDepth rvl', which is not read"),
        (SimpleNamespace(format="png", data=packed(RGB, "").data[:200]), "damaged"),
        (SimpleNamespace(format="jpeg", data=b""), "no PNG or JPEG"),
    ],
)
def test_anything_else_is_refused_by_name(message, complaint):
    with pytest.raises(InputError, match=complaint):
        decode_image(message, COLOUR)
