"""A world as standard ROS messages: which topics it has, and how values lie in their messages."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from skill_nodes.options.calibration import Calibration
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.poses import POSE_NAMES, POSE_SIZE
from skill_nodes.options.requests import is_camera_reading
from skill_nodes.options.spec import Array, WorldSpec
from skill_nodes.recording.messages import Topic, standard_types, store_of
from skill_nodes.robots.images import IMAGE, image_encoding, image_fields, info_fields

JOINT_STATES = Topic("joint_states", "sensor_msgs/msg/JointState")
TF = Topic("tf", "tf2_msgs/msg/TFMessage")
_JOINT_FIELDS = {
    "joint_positions": "position",
    "joint_velocities": "velocity",
    "joint_efforts": "effort",
}
_WRENCH_UNITS = ("N", "N", "N", "Nm", "Nm", "Nm")
_ARRAYS = {
    "float64": "Float64",
    "float32": "Float32",
    "int32": "Int32",
    "uint16": "UInt16",
    "uint8": "UInt8",
    "uint64": "UInt64",
}


@dataclass(frozen=True)
class Codec:
    """Puts arrays into the messages of one topic, and takes them out again with every bit.

    Attributes:
        arrays: The shape and the dtype of each, by name.
        build: Gives the message's fields, from a time stamp and the arrays.
        parts: Gives the arrays' values, from a message. None if the topic only repeats others.
    """

    topic: Topic
    arrays: dict[str, tuple[tuple[int, ...], str]]
    build: Callable[..., Any]
    parts: Callable[[Any], Iterable[Any]] | None = None

    def encode(self, stamp: int, arrays: Iterable[NDArray[Any]]) -> bytes:
        """`stamp` is in ns."""
        sec, nanosec = divmod(stamp, 10**9)
        message = self.build(Fields(sec=sec, nanosec=nanosec), *map(np.ravel, arrays))
        return bytes(store_of(self.topic.type).serialize_cdr(message, self.topic.type))

    def decode(self, data: bytes) -> dict[str, NDArray[Any]]:
        if self.parts is None:
            return {}
        parts = self.parts(standard_types().deserialize_cdr(data, self.topic.type))
        return {
            name: np.asarray(part, dtype).reshape(shape)
            for (name, (shape, dtype)), part in zip(self.arrays.items(), parts, strict=True)
        }


class WorldTopics:
    """The codecs of one world.

    Attributes:
        period: Of a tick, in ns.
        observations: Between them they hold every observation once. `tf` has the poses again, and
            each camera's calibration comes with its frames.
        commands: By actuator group.
        tick: The episode, the tick, whether it has a message of `stamps`, and how many groups were
            driven during the tick before. The last two show when another topic is lost.
        stamps: The lag in ticks, then when each observation was measured, in s since the reset.
            NaN is at this tick. A header's whole nanoseconds could not hold them exactly.
    """

    def __init__(self, world: WorldSpec) -> None:
        self.world = world
        self.period = round(1e9 / world.rate)
        self.observations = _observations(world)
        self.commands = {
            group: _array(f"commands/{leaf}", group, (len(world.groups[group].names),))
            for group, leaf in _topic_leaves(world.groups).items()
        }
        self.tick = _array("world/tick", "tick", (4,), "uint64")
        self.stamps = _array("world/stamps", "stamps", (1 + len(world.types),))

    def stamped_by(self, codec: Codec) -> str | None:
        """The observation whose stamp is in the header. None for the tick's own time."""
        return None if codec.topic == TF else next(iter(codec.arrays))

    def is_slow(self, codec: Codec) -> bool:
        """Whether it has a message only for each new reading, as images do, and all with a rate."""
        kinds = (self.world.types[name] for name in codec.arrays)
        return any(kind.rate or image_encoding(kind) for kind in kinds)


def _observations(world: WorldSpec) -> list[Codec]:
    types, codecs = dict(world.types), []
    joints = world.groups["arm"].names if "arm" in world.groups else ()
    states = [name for name in _JOINT_FIELDS if _is_plain(types.get(name), len(joints))]
    if joints and "joint_positions" in states:
        codecs.append(_joint_states(joints, states))
        types = {name: kind for name, kind in types.items() if name not in states}
    cameras: dict[str, Calibration] = {}
    for name, leaf in _topic_leaves(types).items():
        topic, kind = f"observations/{leaf}", types[name]
        if is_camera_reading(name, kind):  # ROS tools look for `camera_info` beside an image.
            topic = "/".join(topic.rsplit("_", 1))
        if camera := world.cameras.get(name):
            kind = replace(kind, frame=camera.frame)
            if camera.frame not in cameras:
                codecs.append(_camera_info(topic.rpartition("/")[0], name, kind, camera))
            cameras[camera.frame] = camera
        codecs.append(observation_codec(topic, name, kind))
    frames = _frames({name: kind for name, kind in types.items() if _is_pose(kind)})
    mounted = [camera for camera in cameras.values() if camera.parent]
    return [*codecs, _transforms(frames, mounted)] if frames else codecs


def _topic_leaves(names: Iterable[str]) -> dict[str, str]:
    """The keys of a Gymnasium space may be any text, but topics have rules."""
    leaves: dict[str, str] = {}
    for name in names:
        leaf = re.sub("[^A-Za-z0-9]+", "_", name).strip("_")[:60]
        leaf = leaf if leaf[:1].isalpha() else f"key_{leaf}".rstrip("_")
        while leaf in leaves.values():
            leaf += "_2"
        leaves[name] = leaf
    return leaves


def _is_plain(kind: ObservationSpec | None, size: int) -> bool:
    return kind is not None and kind.is_vector and kind.size == size and not kind.rate


def _is_pose(kind: ObservationSpec) -> bool:
    return kind.is_vector and kind.names == POSE_NAMES and bool(kind.frame)


def _frames(poses: dict[str, ObservationSpec]) -> dict[str, tuple[str, str]]:
    """The parent and the child frame of each pose. In TF a frame has one parent."""
    frames: dict[str, tuple[str, str]] = {}
    for name, kind in poses.items():
        child, taken = name.removesuffix("_pose"), {child for _, child in frames.values()}
        if not kind.rate and child not in {*taken, kind.frame}:
            frames[name] = kind.frame, child
    return frames


def observation_codec(topic: str, name: str, kind: ObservationSpec) -> Codec:
    """In the standard message that fits `kind` best."""

    def codec(message_type: str, build: Callable[..., Any], part: Callable[[Any], Any]) -> Codec:
        def stamped(stamp: Any, values: NDArray[Any]) -> Any:
            return Fields(header=Fields(stamp=stamp, frame_id=kind.frame), **build(values))

        arrays = {name: (kind.shape, str(kind.dtype))}
        return Codec(Topic(topic, message_type), arrays, stamped, lambda message: [part(message)])

    if _is_pose(kind):
        return codec(
            "geometry_msgs/msg/PoseStamped",
            lambda v: {"pose": Fields(position=_vector(v[:3]), orientation=_quaternion(v[3:]))},
            lambda m: [*_xyz(m.pose.position), m.pose.orientation.w, *_xyz(m.pose.orientation)],
        )
    if kind.is_vector and tuple(re.sub("[ *.·]", "", unit) for unit in kind.units) == _WRENCH_UNITS:
        return codec(
            "geometry_msgs/msg/WrenchStamped",
            lambda v: {"wrench": Fields(force=_vector(v[:3]), torque=_vector(v[3:]))},
            lambda m: [*_xyz(m.wrench.force), *_xyz(m.wrench.torque)],
        )
    if kind.is_vector and kind.size == len("xyz") and kind.frame:
        return codec(
            "geometry_msgs/msg/Vector3Stamped",
            lambda v: {"vector": _vector(v)},
            lambda m: _xyz(m.vector),
        )
    if image_encoding(kind):
        return codec(IMAGE, partial(image_fields, kind), lambda m: kind.from_bytes(m.data))
    return _array(topic, name, kind.shape, kind.dtype)


def array_type(dtype: str) -> str:
    return f"std_msgs/msg/{_ARRAYS[dtype]}MultiArray"


def _array(topic: str, name: str, shape: tuple[int, ...], dtype: str = "float64") -> Codec:
    axes = [
        Fields(label="", size=size, stride=math.prod(shape[axis:]))
        for axis, size in enumerate(shape)
    ]
    layout = Fields(dim=axes if len(axes) > 1 else [], data_offset=0)
    return Codec(
        Topic(topic, array_type(dtype)),
        {name: (shape, dtype)},
        lambda _, values: Fields(layout=layout, data=values),
        lambda message: [message.data],
    )


def _joint_states(joints: Sequence[str], names: Sequence[str]) -> Codec:
    fields = [_JOINT_FIELDS[name] for name in names]
    absent = dict.fromkeys(_JOINT_FIELDS.values(), np.empty(0))

    def build(stamp: Any, *arrays: Array) -> Any:
        given = absent | dict(zip(fields, arrays, strict=True))
        return Fields(header=Fields(stamp=stamp, frame_id=""), name=list(joints), **given)

    arrays = dict.fromkeys(names, ((len(joints),), "float64"))
    return Codec(JOINT_STATES, {**arrays}, build, lambda m: [getattr(m, each) for each in fields])


def _camera_info(folder: str, name: str, kind: ObservationSpec, camera: Calibration) -> Codec:
    """One comes with each reading of the observation `name`."""
    roi = Fields(x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
    fields = info_fields(camera)

    def build(stamp: Any, _: NDArray[Any]) -> Any:
        return Fields(header=Fields(stamp=stamp, frame_id=camera.frame), roi=roi, **fields)

    topic = Topic(f"{folder}/camera_info", "sensor_msgs/msg/CameraInfo")
    return Codec(topic, {name: (kind.shape, kind.dtype)}, build)


def _transforms(frames: dict[str, tuple[str, str]], cameras: Sequence[Calibration]) -> Codec:
    links = [*frames.values(), *((camera.parent, camera.frame) for camera in cameras)]
    mounts = [np.array(camera.pose) for camera in cameras]

    def build(stamp: Any, *poses: Array) -> Any:
        transforms = [
            Fields(
                header=Fields(stamp=stamp, frame_id=parent),
                child_frame_id=child,
                transform=Fields(translation=_vector(pose[:3]), rotation=_quaternion(pose[3:])),
            )
            for (parent, child), pose in zip(links, [*poses, *mounts], strict=True)
        ]
        return Fields(transforms=transforms)

    return Codec(TF, dict.fromkeys(frames, ((POSE_SIZE,), "float64")), build)


def _vector(values: Array) -> Any:
    x, y, z = values.tolist()
    return Fields(x=x, y=y, z=z)


def _quaternion(values: Array) -> Any:
    w, x, y, z = values.tolist()
    return Fields(x=x, y=y, z=z, w=w)


def _xyz(fields: Any) -> tuple[float, float, float]:
    return fields.x, fields.y, fields.z
