"""Pose arithmetic on plain floats, which for so few values is several times faster than NumPy.

A pose is `x, y, z` in m followed by a unit quaternion `w, x, y, z`.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

Vector: TypeAlias = tuple[float, float, float]
Quaternion: TypeAlias = tuple[float, float, float, float]
POSE_SIZE = 7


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


def relative(pose: Sequence[float], frame: Sequence[float]) -> tuple[Vector, Quaternion]:
    """The position and rotation of `pose` as seen from `frame`."""
    to_frame = inverse(frame[3:])
    offset = pose[0] - frame[0], pose[1] - frame[1], pose[2] - frame[2]
    return rotate(to_frame, offset), multiply(to_frame, pose[3:])


def rotation_between(start: Sequence[float], end: Sequence[float]) -> Vector:
    """The shortest turn from `start` to `end`, as an axis in the base frame times its rad."""
    w, x, y, z = multiply(end, inverse(start))
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return x * scale, y * scale, z * scale
