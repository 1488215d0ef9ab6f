"""Declares an observation beyond those that every arm has."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.calibration import CameraSettings, is_same_view, view_in_words
from skill_nodes.options.observation_spec import Dtype, ObservationSpec, one_unit
from skill_nodes.options.poses import Vector
from skill_nodes.options.requests import DEPTH, IMAGE, ON_REQUEST

# Its name becomes part of a ROS topic's.
_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9]){0,59}")
_CAMERA_RATE = 10.0


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """What a declaration says of a sensor's readings. A subclass says where they come from.

    The attributes are those of `ObservationSpec`, but `unit` always is a tuple.
    """

    shape: tuple[int, ...] = ()
    dtype: Dtype = "float64"
    rate: float | None = None
    unit: tuple[str, ...] = ()
    frame: str = ""
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.stated_type()

    def stated_type(self) -> ObservationSpec:
        """Without a shape it has a value for each of its names or units, or else one."""
        shape = self.shape or (max(len(self.names), len(self.unit), 1),)
        unit = self.unit[0] if len(self.unit) == 1 else self.unit or ""
        return ObservationSpec(shape, self.dtype, unit, self.frame, self.names, rate=self.rate)


@dataclass(frozen=True, kw_only=True)
class SimulatedSensor(Sensor):
    """A sensor of a task, or of an arm's profile.

    Attributes:
        mujoco: The name of a MuJoCo sensor in the scene or in the arm's model.
        function: `module:function`, which is given MuJoCo's data. Or a task's method.
        camera: Gives the observations `<name>_image` and `<name>_depth`, by default at 10 Hz.
        privileged: No real robot could know it.
        code_version: Stands in models for the digest of how it is simulated.
    """

    mujoco: str = ""
    function: str | Callable[[Any, Any], ArrayLike] | None = None
    camera: CameraSettings | None = None
    privileged: bool = False
    code_version: str = ""

    def __call__(self, method: Callable[[Any, Any], ArrayLike]) -> "SimulatedSensor":
        return replace(self, function=method)

    def stated_type(self) -> ObservationSpec:
        kind, camera = super().stated_type(), self.camera
        if camera and self.shape and not camera.mujoco:
            view = camera.calibration("", camera.vertical_angle, "", ()).field_of_view
            return msgspec.structs.replace(kind, field_of_view=view)
        return kind

    def require_source(self) -> None:
        if sum(map(bool, (self.mujoco, self.function, self.camera))) != 1:
            raise InputError(
                "give it either `mujoco`, the name of a MuJoCo sensor, or a function, or a `camera`"
            )
        if self.function and not self.shape:
            raise InputError("a function needs the `shape` of its result, such as 3")


def sensor(
    shape: int | Sequence[int] = (),
    dtype: DTypeLike = "float64",
    *,
    mujoco: str = "",
    rate: float | None = None,
    unit: str | Sequence[str] = (),
    frame: str = "",
    names: Sequence[str] = (),
    privileged: bool = False,
    code_version: str = "",
) -> SimulatedSensor:
    """Gives a `Task` the observation `name`.

    Decorate its method `name(self, data)`, or write `name = sensor(mujoco="...")`.

    Args:
        mujoco: The name of a MuJoCo sensor, whose shape, unit and frame are known.
        rate: Readings per second, at most the robot's rate. By default one per tick.
        unit: Of all its values, or of each along the last axis.
        frame: In which its coordinates are given.
        names: Of its values along the last axis.
        privileged: No real robot could know it.
        code_version: Keeps models valid after a change that leaves its readings as they were.
    """
    if callable(shape) or isinstance(shape, str):
        raise InputError(
            "a sensor needs a shape, as in @sensor(3) or @sensor((8, 8), 'uint8'), or the name of "
            "a MuJoCo sensor, as in sensor(mujoco='touch')"
        )
    try:
        named: Any = np.dtype(dtype).name
        return SimulatedSensor(
            shape=tuple(np.atleast_1d(shape).tolist()),
            dtype=named,
            rate=rate,
            unit=(unit,) if isinstance(unit, str) else tuple(unit),
            frame=frame,
            names=tuple(names),
            mujoco=mujoco,
            privileged=privileged,
            code_version=code_version,
        )
    except TypeError as error:
        problem = "a sensor takes a dtype such as 'uint8', and a rate that is a number"
        raise InputError(f"{problem}: {error}") from error


def camera(
    *,
    parent: Literal["base", "tool"] = "base",
    position: Vector | None = None,
    look_at: Vector | None = None,
    up: Vector | None = None,
    fovy: float | None = None,
    mujoco: str = "",
    width: int = 64,
    height: int = 64,
    rate: float = _CAMERA_RATE,
    privileged: bool = False,
    code_version: str = "",
) -> SimulatedSensor:
    """`name = camera(...)` gives a `Task` the observations `name_image` and `name_depth`.

    Args:
        parent: What carries it, and the frame of `position`, `look_at` and `up`, which are in m.
        up: A direction that is upward in the image. By default the base's z, or the tool's -z.
        fovy: The vertical field of view, in degrees. By default 45.
        mujoco: The name of a camera in the scene or in the arm's model, in place of all those.
        rate: Frames per second, at most the robot's rate.
        privileged: No real robot could have it.
        code_version: Keeps models valid after the camera was moved.
    """
    settings = CameraSettings(
        parent=parent,
        position=position,
        look_at=look_at,
        up=up,
        fovy=fovy,
        mujoco=mujoco,
        width=width,
        height=height,
    )
    return SimulatedSensor(
        camera=settings, rate=rate, privileged=privileged, code_version=code_version
    )


def by_observation(declared: Mapping[str, SimulatedSensor]) -> dict[str, SimulatedSensor]:
    """`declared`, with each camera's colour and depth as sensors of their own."""
    sensors = {name: each for name, each in declared.items() if not each.camera}
    for name, each in declared.items():
        if not each.camera:
            continue
        if each.stated_type() != Sensor(rate=each.rate).stated_type():
            problem = f"camera {name!r} has its own shape and type; give it `width` and `height`"
            raise InputError(problem, (name,))
        if name.endswith((IMAGE, DEPTH)):
            problem = f"camera {name!r} would give {name + IMAGE!r}; leave off that ending"
            raise InputError(problem, (name,))
        if taken := sensors.keys() & {name + IMAGE, name + DEPTH}:
            raise InputError(f"camera {name!r} gives {min(taken)!r}; rename that sensor", (name,))
        size, rate = (each.camera.height, each.camera.width), each.rate or _CAMERA_RATE
        sensors[name + IMAGE] = replace(each, shape=(*size, 3), dtype="uint8", rate=rate)
        sensors[name + DEPTH] = replace(each, shape=size, dtype="float32", unit=("m",), rate=rate)
    return sensors


def sensors_of(task: type) -> dict[str, SimulatedSensor]:
    """Those that it and its base classes declare, by observation."""
    members = {name: member for base in task.__mro__[::-1] for name, member in vars(base).items()}
    found = {name: each for name, each in members.items() if isinstance(each, SimulatedSensor)}
    for name in found:
        require_sensor_name(name)
    return by_observation(found)


def require_sensor_name(name: str) -> None:
    if name in ON_REQUEST:
        problem = f"{name!r} is built in, and a skill gets it by naming it"
        raise InputError(f"{problem}; remove this sensor, or rename it", (name,))
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a sensor: start with a letter, then use letters, digits "
            "and single underscores, 60 at most",
            (name,),
        )


def require_alike(name: str, kind: ObservationSpec, simulated: ObservationSpec) -> None:
    """Stop unless a real sensor is declared as its simulated namesake, as far as both say."""
    compared: dict[str, list[Any]] = {
        "shape": [list(each.shape) for each in (kind, simulated)],
        "dtype": [each.dtype for each in (kind, simulated)],
        "unit": [one_unit(each.units) for each in (kind, simulated)],
        "frame": [each.frame.lstrip("/") for each in (kind, simulated)],
        "names": [list(each.names) for each in (kind, simulated)],
    }
    for part, (real, wanted) in compared.items():
        if real and wanted and real != wanted:
            raise InputError(
                f"sensor {name!r} has the {part} {real!r} in the hardware profile, but {wanted!r} "
                "in the simulation; correct one" + ", and convert with `scale`" * (part == "unit")
            )
    if not is_same_view(kind.field_of_view, simulated.field_of_view):
        raise InputError(
            f"by its `calibration` the view of camera {name!r} is "
            f"{view_in_words(kind.field_of_view)}, but in the simulation it is "
            f"{view_in_words(simulated.field_of_view)}; give the simulated camera the real one's "
            "`fovy` and proportions and train with that, or crop the image in its driver"
        )


def as_reading(given: ArrayLike, kind: ObservationSpec) -> NDArray[Any]:
    """A read-only copy. Nothing is rounded or wrapped to fit."""
    given = np.atleast_1d(given)
    if given.shape != kind.shape or given.dtype.kind not in "biuf":
        raise InputError(f"it is declared as {kind}, but gave {given.dtype}{list(given.shape)}")
    with np.errstate(invalid="ignore", over="ignore"):
        values = given.astype(kind.dtype, order="C")
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise InputError("it gave NaN or infinity")
    elif given.dtype != values.dtype and not np.array_equal(given, values):
        raise InputError(f"it gave values that {kind.dtype} cannot hold; round and clip them")
    values.setflags(write=False)
    return values
