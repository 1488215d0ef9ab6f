"""Pose arithmetic on plain floats, which for so few values is several times faster than NumPy.

A pose is `x, y, z` in m followed by a unit quaternion `w, x, y, z`. The components of a
batch serve as well as floats.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

from skill_nodes.options.batches import elementwise

Vector: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]
Pose: TypeAlias = tuple[float, ...]
POSE_SIZE = 7
POSE_NAMES = ("x", "y", "z", "qw", "qx", "qy", "qz")
POSE_UNITS = ("m", "m", "m", "1", "1", "1", "1")
IDENTITY: Pose = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0)
cos, sin, atan2 = elementwise(math.cos), elementwise(math.sin), elementwise(math.atan2)


def multiply(first: Sequence[float], second: Sequence[float]) -> Quaternion:
    aw, ax, ay, az = first
    bw, bx, by, bz = second
    return (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def inverse(rotation: Sequence[float]) -> Quaternion:
    w, x, y, z = rotation
    return w, -x, -y, -z


def rotate(rotation: Sequence[float], vector: Sequence[float]) -> Vector:
    w, x, y, z = rotation
    vx, vy, vz = vector
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )


def axes(rotation: Sequence[float]) -> tuple[float, ...]:
    """The x axis, then the y axis, of a frame with this rotation."""
    w, x, y, z = rotation
    xy, wz = 2 * x * y, 2 * w * z
    xx, yy, zz = 2 * x * x, 2 * y * y, 2 * z * z
    return 1 - yy - zz, xy + wz, 2 * (x * z - w * y), xy - wz, 1 - xx - zz, 2 * (y * z + w * x)


def from_axes(x: Sequence[float], y: Sequence[float], z: Sequence[float]) -> Quaternion:
    """The rotation of a frame with these axes. Not for a batch."""
    # Each row is the quaternion times four of one of its parts, and so may be zero.
    rows = [
        (1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]),
        (y[2] - z[1], 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]),
        (z[0] - x[2], x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1]),
        (x[1] - y[0], z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2]),
    ]
    qw, qx, qy, qz = max(rows, key=lambda row: math.hypot(*row))
    length = math.hypot(qw, qx, qy, qz)
    return qw / length, qx / length, qy / length, qz / length


def nearest_equivalent(rotation: Quaternion, symmetry: int) -> Quaternion:
    """Of the rotations that look alike, the one whose x axis is nearest to the frame's."""
    x_axis, _, _, y_axis, _, _ = axes(rotation)
    half = _half_turn(x_axis, y_axis, math.tau / symmetry)
    (w, x, y, z), c, s = rotation, cos(half), sin(half)
    return w * c - z * s, x * c + y * s, y * c - x * s, w * s + z * c


@elementwise
def _half_turn(x: float, y: float, step: float) -> float:
    return round(math.atan2(y, x) / step) * step / 2


def relative(pose: Sequence[float], frame: Sequence[float]) -> tuple[Vector, Quaternion]:
    """The position and rotation of `pose` as seen from `frame`."""
    x, y, z, qw, qx, qy, qz = frame
    to_frame, offset = (qw, -qx, -qy, -qz), (pose[0] - x, pose[1] - y, pose[2] - z)
    return rotate(to_frame, offset), multiply(to_frame, pose[3:])


def compose(frame: Sequence[float], pose: Sequence[float]) -> Pose:
    """`pose`, which is given in `frame`, in whatever `frame` is given in."""
    x, y, z = rotate(frame[3:], pose[:3])
    return frame[0] + x, frame[1] + y, frame[2] + z, *multiply(frame[3:], pose[3:])


def invert(pose: Sequence[float]) -> Pose:
    position, rotation = relative(IDENTITY, pose)
    return position + rotation


def displaced(pose: Sequence[float], motion: Sequence[float]) -> Pose:
    """`pose`, shifted and turned about its own origin, along the axes that it is given in.

    Args:
        motion: The shift in m, then the turn as an axis times its rad.
    """
    x, y, z, *turn = motion
    angle = math.hypot(*turn)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    rotation = multiply((math.cos(angle / 2), *(part * scale for part in turn)), pose[3:])
    return pose[0] + x, pose[1] + y, pose[2] + z, *rotation


def rotation_between(start: Sequence[float], end: Sequence[float]) -> Vector:
    """The shortest turn from `start` to `end`, as an axis in the base frame times its rad."""
    w, x, y, z = multiply(end, inverse(start))
    scale = _angle_per_sine(w, x, y, z)
    return x * scale, y * scale, z * scale


@elementwise
def _angle_per_sine(w: float, x: float, y: float, z: float) -> float:
    sine = math.hypot(x, y, z)
    return math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
