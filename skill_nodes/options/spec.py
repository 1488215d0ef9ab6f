"""What a world offers, and what a skill sees and does in it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, compress
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import force_setattr, replace
from numpy.typing import NDArray

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.calibration import Calibration
from skill_nodes.options.meaning import Meaning
from skill_nodes.options.observation_spec import ObservationSpec, Types, sizes_of
from skill_nodes.options.requests import ON_REQUEST, TARE, TOOL_WRENCH, is_camera_reading
from skill_nodes.options.workspace import FULL_SIZE, Workspace

Array: TypeAlias = NDArray[np.float64]
Observation: TypeAlias = Mapping[str, NDArray[Any]]
"""Named arrays: vectors of float64, unless their types say otherwise. Never change one in place."""
Stamps: TypeAlias = Mapping[str, float]
"""When the world's observations were measured, in s since the reset. One left out is the tick's."""
Command: TypeAlias = dict[str, Array]
"""Values for the actuator groups that are driven during one tick."""
Sizes: TypeAlias = dict[str, int]
"""How many values each observation has, in order."""
LARGEST_BOUND = float(np.finfo(np.float32).max)
"""Stands for an action's missing bound, since JSON has no infinity."""
_MOST_CHANGES = 5


class ActionSpec(msgspec.Struct, frozen=True):
    """Named values with bounds. Discrete values are rounded to whole numbers.

    Attributes:
        discrete: All values are discrete.
        discrete_names: Those that are, if the others are continuous.
    """

    names: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    discrete: bool = False
    discrete_names: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        low: Sequence[float],
        high: Sequence[float],
        whole: Sequence[bool],
    ) -> "ActionSpec":
        """`whole` says of each value whether it is discrete."""
        discrete = any(whole) and all(whole)
        some = () if discrete else tuple(compress(names, whole))
        return cls(tuple(names), tuple(low), tuple(high), discrete, some)

    @property
    def whole(self) -> tuple[bool, ...]:
        """Whether each value is discrete."""
        return tuple(self.discrete or name in self.discrete_names for name in self.names)

    def rounded(self, actions: Array) -> Array:
        """One action or a batch, with whole numbers for the discrete values."""
        if self.discrete_names:
            return np.where(self.whole, actions.round(), actions)
        return actions.round() if self.discrete else actions

    def __str__(self) -> str:
        bounded = zip(self.names, self.low, self.high, strict=True)
        return ", ".join(f"{name} in {low:g}..{high:g}" for name, low, high in bounded)


class WorldSpec(msgspec.Struct, frozen=True):
    """A simulated or real robot with its surroundings.

    Attributes:
        rate: Control ticks per second.
        groups: The actuator groups. Each has at most one owner at a time.
        joint_limits: The lowest and highest value of each of `joint_positions`, in rad.
        types: Of each of `observations`. One that is not given is a vector.
        withheld: What only the simulation of this real world would know.
        tool: The `tool_pose` of an arm whose joints are all at zero. Empty if it is not known.
        sensors: The observations that were declared or requested.
        on_request: The observations and groups that a skill gets only by asking for them.
        cameras: By observation, the calibration of each that a simulated camera gives.
        intermittent: The observations that may go stale with no stop of the arm, and after how
            many s they are.
        workspace: Of an arm.
        workspace_known: If not, `workspace` may differ from that of the arm's simulation.
    """

    robot: str
    rate: float
    observations: Sizes
    groups: dict[str, ActionSpec]
    joint_limits: tuple[tuple[float, float], ...] = ()
    types: Types = {}
    withheld: Types = {}
    tool: tuple[float, ...] = ()
    sensors: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()
    cameras: dict[str, Calibration] = {}
    intermittent: dict[str, float] = {}
    workspace: Workspace = FULL_SIZE
    workspace_known: bool = True

    def __post_init__(self) -> None:
        types = _completed(self.types, self.observations)
        stamped = {name: replace(kind, source=name) for name, kind in types.items()}
        force_setattr(self, "types", stamped)

    def with_sensors(self, sensors: Types) -> "WorldSpec":
        """They come in the order of their names, however a simulation and a cell declare them."""
        if taken := sensors.keys() & self.types.keys():
            raise InputError(f"there is an observation {min(taken)!r} already; rename the sensor")
        for name, kind in sensors.items():
            if (kind.rate or 0) > self.rate:
                raise InputError(
                    f"sensor {name!r} has a rate of {kind.rate:g} Hz, but the robot ticks at "
                    f"{self.rate:g} Hz; lower it"
                )
        types = self.types | dict(sorted(sensors.items()))
        tare = {TARE: ActionSpec((TARE,), (0.0,), (1.0,))} if TOOL_WRENCH in sensors else {}
        built_in = (name for name in ON_REQUEST if name in sensors)
        seen = (name for name in sorted(sensors) if is_camera_reading(name, sensors[name]))
        on_request = *self.on_request, *built_in, *seen, *tare
        return replace(
            self,
            observations=sizes_of(types),
            types=types,
            groups=self.groups | tare,
            sensors=(*self.sensors, *sorted(sensors)),
            on_request=on_request,
        )

    def group(self, name: str) -> ActionSpec:
        if name == "gripper" and name not in self.groups and self.tool:
            raise InputError(f"the {self.robot} has no `gripper`; give its profile one")
        if name not in self.groups:
            raise unknown("actuator group", name, self.groups)
        return self.groups[name]


class SkillSpec(msgspec.Struct, frozen=True):
    """A skill's view of a world. It travels in every bag and every ONNX file.

    Attributes:
        rate: Steps per second.
        types: Of each of `observations`. One that is not given is a vector.
        meaning: How the observations are made and what the actions do. Version 1 does not say.
        workspace: The arm's if the skill is `fitted`, and else the full-size one. It is for
            scripts: a model that was made in another one still fits.
    """

    skill: str
    robot: str
    rate: float
    observations: Sizes
    action: ActionSpec
    types: Types = {}
    meaning: Meaning | None = None
    workspace: Workspace = FULL_SIZE

    def __post_init__(self) -> None:
        force_setattr(self, "types", _completed(self.types, self.observations))

    @property
    def vectors(self) -> Sizes:
        """The observations that are joined into one row."""
        return {name: kind.size for name, kind in self.types.items() if kind.is_vector}

    @property
    def arrays(self) -> Types:
        """The others, such as images."""
        return {name: kind for name, kind in self.types.items() if not kind.is_vector}

    @property
    def observation_size(self) -> int:
        """Of the joined vectors."""
        return sum(self.vectors.values())

    def require_vectors(self, learner: str) -> None:
        """Stop if the skill sees an array, such as an image, which `learner` cannot use."""
        for name, kind in self.types.items():
            if kind.opaque:
                raise InputError(
                    f"{learner} cannot learn from {name!r} of skill {self.skill!r}: its "
                    f"{kind.opaque} space gives indices, which a network would take for amounts; "
                    f"add `drop: {name}` to `observe`, or turn it into a Box or a Discrete with "
                    "gymnasium.wrappers.TransformObservation"
                )
        for name, kind in self.arrays.items():
            raise InputError(
                f"skill {self.skill!r} sees {name!r}, which is {kind}, and {learner} cannot learn "
                "from that; declare it as a vector of float64, drop it from `observe`, or train on "
                "`make_env` with another library and `wrap` the policy"
            )

    def require_match(self, other: "SkillSpec", source: str) -> None:
        """Stop unless `other`, which `source` was made for, sees and does the same as this."""
        for name, kind in other.types.items():
            if kind.privileged and not (name in self.types and self.types[name].privileged):
                raise InputError(
                    f"{source} sees {name!r} as only a simulation knows it, which skill "
                    f"{self.skill!r} does not see here; train it without privileged observations"
                )
        compared = {
            "robot": (other.robot, self.robot),
            "rate": (other.rate, self.rate),
            "observations": (list(other.observations.items()), list(self.observations.items())),
            "arrays": (_described(other.arrays), _described(self.arrays)),
            "sensor rates": (_rates(other.types), _rates(self.types)),
            "action": (other.action, self.action),
        }
        for part, (was, now) in compared.items():
            if was != now:
                cure = "record and train for this skill and robot"
                if part == "sensor rates":
                    cure = "set each sensor's `rate` as it was, on hardware too, or train again"
                raise InputError(
                    f"{source} was made for another spec: it has {part} {was}, but skill "
                    f"{self.skill!r} has {part} {now}; {cure}"
                )
        if self.meaning and other.meaning:
            ours, theirs = self.meaning, other.meaning
            if changes := ours.view_changes(theirs) + ours.action_changes(theirs):
                raise InputError(
                    f"{source} was made for another meaning of skill {self.skill!r}: "
                    f"{listed(changes)}; undo that change, or train again"
                )


def listed(changes: Sequence[str]) -> str:
    """The first few of `changes`."""
    more = len(changes) - _MOST_CHANGES
    return "; ".join(changes[:_MOST_CHANGES]) + f"; and {more} more" * (more > 0)


def _completed(types: Types, sizes: Sizes) -> Types:
    return {
        name: types[name]
        if name in types and types[name].size == size
        else ObservationSpec((int(size),))
        for name, size in sizes.items()
    }


def _described(types: Types) -> dict[str, str]:
    return {name: str(kind) for name, kind in types.items()}


def _rates(types: Types) -> dict[str, float]:
    return {name: kind.rate for name, kind in types.items() if kind.rate}


def size_of(name: str, sizes: Sizes, expected: int | None = None) -> int:
    """The length of the observation `name`, which must exist and, if given, be `expected`."""
    if name not in sizes:
        raise unknown("observation", name, sizes)
    if expected is not None and sizes[name] != expected:
        raise InputError(f"observation {name!r} has {sizes[name]} values, not {expected}")
    return sizes[name]


class Layout:
    """Joins named arrays into one vector and splits it again."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        ends = accumulate(sizes.values())
        self._slices = [
            (name, slice(end - size, end))
            for (name, size), end in zip(sizes.items(), ends, strict=True)
        ]

    def join(self, named: Mapping[str, Array]) -> Array:
        parts = [named[name] for name, _ in self._slices]
        return np.concatenate(parts) if parts else np.empty(0)

    def split(self, vector: Array) -> dict[str, Array]:
        """Also a batch of vectors."""
        if vector.ndim > 1:
            return {name: vector[:, part] for name, part in self._slices}
        return {name: vector[part] for name, part in self._slices}
