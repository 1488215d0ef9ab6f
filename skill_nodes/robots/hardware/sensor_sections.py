"""The section `sensors` of a hardware profile, and of a mapping for `bag import`."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from dataclasses import field as made_by
from functools import cached_property
from typing import ClassVar, Literal

import msgspec

from skill_nodes.errors import InputError
from skill_nodes.options.calibration import Calibration
from skill_nodes.options.observation_spec import ObservationSpec, Types
from skill_nodes.options.poses import Vector
from skill_nodes.options.requests import JOINT_EFFORTS, ON_REQUEST, TOOL_WRENCH, is_camera_reading
from skill_nodes.options.sensor import Sensor, require_sensor_name
from skill_nodes.robots.hardware.field_paths import parse_path
from skill_nodes.robots.images import image_encoding
from skill_nodes.robots.profile import Profile
from skill_nodes.robots.wrench import WrenchSettings

WRENCH_STAMPED = "geometry_msgs/msg/WrenchStamped"
EXAMPLES = {
    TOOL_WRENCH: "{topic: TOPIC, mass: KG, center_of_mass: [X, Y, Z]}",
    JOINT_EFFORTS: "{scale: 1}",
}
"""Of how to declare each."""
_TYPE = re.compile(r"[a-z]\w*/(msg/)?[A-Z]\w*", re.ASCII)
_USUAL_STALENESS, _MISSED_PERIODS, _MOST_PERIODS = 0.25, 2, 500
_OLDEST_WRENCH = 5.0
"""In s. More is most likely in ms, and the force limit would be blind for that long."""
_HEAVIEST_TOOL, _FURTHEST_POINT = 100.0, 2.0
"""In kg and m. More is most likely in g or in mm."""


@dataclass(frozen=True, kw_only=True)
class CameraCalibration:
    """A camera's optical frame, and its focal lengths and principal point in pixels."""

    frame: str
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (
            self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)
        ):
            raise InputError("`fx` and `fy` are focal lengths in pixels, above zero")

    def __str__(self) -> str:
        numbers = (f"{name}: {getattr(self, name):.6g}" for name in ("fx", "fy", "cx", "cy"))
        return f"{{frame: {json.dumps(self.frame)}, {', '.join(numbers)}}}"

    def agrees_with(self, other: "CameraCalibration") -> bool:
        """To a fiftieth of the focal length, which is about a degree."""
        gaps = (getattr(self, name) - getattr(other, name) for name in ("fx", "fy", "cx", "cy"))
        return bool(max(map(abs, gaps)) <= self.fy / 50)


@dataclass(frozen=True, kw_only=True)
class TopicSensor(Sensor):
    """A sensor whose readings are numbers in the messages of a topic.

    Attributes:
        type: Of the messages, such as sensor_msgs/msg/Imu. By default its publisher's.
        field: Paths such as `wrench.force.z`, whose numbers are joined. By default the only field.
        scale: Turns them into the sensor's `unit`: one factor, or one for each value.
        stale_after: How old a reading may be, in s.
        black_below: A camera's picture is black if nothing in it is this bright. 0 lets any pass.
        freeze_check: When a camera that repeats a picture is frozen: if the picture should have
            changed, in any case, or never.
        calibration: A camera's. It gives its field of view, and the CameraInfo in its bags.
    """

    topic: str
    type: str = ""
    field: tuple[str, ...] = ()
    scale: tuple[float, ...] = (1.0,)
    stale_after: float | None = None
    black_below: int = 20
    freeze_check: Literal["auto", "strict", "none"] = "auto"
    calibration: CameraCalibration | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for path in self.field:
            parse_path(path)
        if self.type and not _TYPE.fullmatch(self.type):
            problem = f"{self.type!r} is not a message type; write one like sensor_msgs/msg/Imu"
            raise InputError(problem, ("type",))
        _require_scale(self.scale, self.stated_type().shape[-1])
        _require_staleness(self.oldest, _MOST_PERIODS / self.rate if self.rate else math.inf)
        if not 0 <= self.black_below <= 255:
            raise InputError("`black_below` is from 0 to 255", ("black_below",))

    def stated_type(self) -> ObservationSpec:
        view = self.lens.field_of_view if self.lens else ()
        return msgspec.structs.replace(super().stated_type(), field_of_view=view)

    @property
    def lens(self) -> Calibration | None:
        """Its `calibration`, with the size of its images."""
        if self.calibration is None or len(self.shape) < 2:
            return None
        return Calibration(width=self.shape[1], height=self.shape[0], **vars(self.calibration))

    def completed(self, simulated: ObservationSpec) -> "TopicSensor":
        """With what it leaves out taken from its `simulated` namesake."""
        unit = simulated.units if isinstance(simulated.unit, tuple) else (simulated.unit,)
        return replace(
            self,
            shape=self.shape or simulated.shape,
            dtype=simulated.dtype if self.dtype == Sensor.dtype else self.dtype,
            rate=self.rate or simulated.rate,
            unit=self.unit or unit,
            frame=self.frame or simulated.frame,
            names=self.names or simulated.names,
        )

    @property
    def message_type(self) -> str:
        return self.type if "/msg/" in self.type else self.type.replace("/", "/msg/")

    @property
    def oldest(self) -> float:
        """`stale_after`, or its default."""
        return usual_staleness(self.rate) if self.stale_after is None else self.stale_after


def usual_staleness(rate: float | None) -> float:
    """How old the reading of a sensor with that `rate` may be, in s."""
    return max(_USUAL_STALENESS, _MISSED_PERIODS / (rate or math.inf))


@dataclass(frozen=True, kw_only=True)
class Mount:
    """The frame of a force sensor in that of the tool's body: m, and a quaternion w, x, y, z."""

    position: Vector = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (1, 0, 0, 0)

    def __post_init__(self) -> None:
        _require_near("position", self.position)
        if not 0 < max(map(abs, self.rotation)) <= 1:
            problem = "a rotation is a quaternion w, x, y, z such as [1, 0, 0, 0], and no angles"
            raise InputError(problem, ("rotation",))


@dataclass(frozen=True, kw_only=True)
class WrenchSource(WrenchSettings):
    """A WrenchStamped topic.

    Attributes:
        mass: Of all that hangs from the sensor, in kg.
        center_of_mass: Its place in the frame of the tool's body, in m.
        compensated: The driver has taken that weight out already.
        mount: Where the messages' frame is. By default TF tells.
        scale: Makes N and N m of the values, with the sign of what acts on the tool.
        gravity: In the base frame, in m/s².
        max_offset: The largest force and torque that may be taken for the sensor's own offset.
        stale_after: How old a reading may be, in s.
    """

    topic: str
    mass: float | None = None
    center_of_mass: Vector | None = None
    compensated: bool = False
    mount: Mount | None = None
    scale: tuple[float, ...] = (1.0,)
    gravity: Vector = (0, 0, -9.81)
    max_offset: tuple[float, float] = (5.0, 1.0)
    stale_after: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        weighed = [self.mass is not None, self.center_of_mass is not None]
        if any(weighed) if self.compensated else not all(weighed):
            raise InputError(
                "give either the `mass` and the `center_of_mass` of what hangs from the sensor, or "
                "`compensated: true` if the driver takes that weight out"
            )
        if not 0 <= (self.mass or 0) <= _HEAVIEST_TOOL:
            raise InputError(
                f"`mass` is from 0 to {_HEAVIEST_TOOL:g} kg, not {self.mass:g}", ("mass",)
            )
        _require_near("center_of_mass", self.center_of_mass or ())
        if not 9.7 < math.hypot(*self.gravity) < 9.9:
            raise InputError("`gravity` is in m/s², such as [0, 0, -9.81]", ("gravity",))
        if min(self.max_offset) <= 0:
            raise InputError("`max_offset` must be above zero", ("max_offset",))
        _require_scale(self.scale, 6)
        _require_staleness(self.stale_after, _OLDEST_WRENCH)


@dataclass(frozen=True, kw_only=True)
class EffortSource:
    """The `effort` of the arm's joint states. `scale` makes N m of it, for all joints or each."""

    scale: tuple[float, ...] = (1.0,)


@dataclass(frozen=True, kw_only=True)
class CellSensors:
    """`others` are by their own names. A bare topic stands for `{topic: TOPIC}`."""

    tool_wrench: WrenchSource | None = None
    joint_efforts: EffortSource | None = None
    others: Mapping[str, str | TopicSensor] = made_by(default_factory=dict)
    takes_others: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in self.others:
            require_sensor_name(name)

    @cached_property
    def on_topics(self) -> dict[str, TopicSensor]:
        return {
            name: TopicSensor(topic=each) if isinstance(each, str) else each
            for name, each in self.others.items()
        }

    @cached_property
    def cameras(self) -> dict[str, TopicSensor]:
        """Any other array, such as a tactile one, may well be all zeros or stay the same."""
        return {
            name: sensor
            for name, sensor in self.on_topics.items()
            if (encoding := image_encoding(sensor.stated_type()))
            and (encoding == "rgb8" or is_camera_reading(name, sensor.stated_type()))
        }

    @property
    def calibrations(self) -> dict[str, Calibration]:
        """Of the cameras that state one."""
        return {name: each.lens for name, each in self.cameras.items() if each.lens}

    @property
    def built_in(self) -> list[str]:
        return [name for name in ON_REQUEST if getattr(self, name)]

    @property
    def topics(self) -> dict[str, str]:
        """By sensor, for those that have one of their own."""
        wrench = {TOOL_WRENCH: self.tool_wrench.topic} if self.tool_wrench else {}
        return wrench | {name: sensor.topic for name, sensor in self.on_topics.items()}

    def oldest(self, arm: float) -> dict[str, float]:
        """How old each sensor's reading may be, in s, if the joint states may be `arm` s old."""
        oldest = {name: sensor.oldest for name, sensor in self.on_topics.items()}
        oldest |= {TOOL_WRENCH: self.tool_wrench.stale_after} if self.tool_wrench else {}
        return oldest | ({JOINT_EFFORTS: arm} if self.joint_efforts else {})

    def types(self, arm: Profile) -> Types:
        if self.joint_efforts:
            _require_scale(self.joint_efforts.scale, len(arm.joints), JOINT_EFFORTS)
        stated = {name: sensor.stated_type() for name, sensor in self.on_topics.items()}
        return stated | arm.built_in_types(self.built_in)


def _require_scale(scale: tuple[float, ...], count: int, *trail: str) -> None:
    if len(scale) not in (1, count) or not all(scale):
        problem = f"`scale` needs one factor, or one for each of the {count} values, and no zero"
        raise InputError(problem, (*trail, "scale"))


def _require_staleness(seconds: float, longest: float) -> None:
    if seconds <= 0:
        raise InputError("`stale_after` must be above zero", ("stale_after",))
    if seconds > longest:
        problem = f"`stale_after` is in s and at most {longest:g}, not {seconds:g}"
        raise InputError(
            f"{problem}; for {seconds:g} ms write {seconds / 1000:g}", ("stale_after",)
        )


def _require_near(setting: str, point: tuple[float, ...]) -> None:
    if (distance := math.hypot(*point)) > _FURTHEST_POINT:
        raise InputError(f"`{setting}` is {distance:.0f} m away; write it in m", (setting,))
