"""What a procedure asks to be imperfect in its simulation. None of it applies on hardware."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.spec import Array

LONGEST_DELAY = 1.0
"""In s. A longer one is most likely in ms."""
LOOKS = "camera_pose", "light", "color", "background"
"""The kinds that change only what cameras see."""
_FACTORS = {"friction": (0.01, 10.0), "mass": (0.01, 100.0), "gains": (0.1, 10.0)}
_LARGEST = {"m": (0.25, "mm", 1e-3), "rad": (0.8, "degrees", math.pi / 180)}
"""By unit: the largest amount, and the unit that a larger one is most likely in."""

Amounts: TypeAlias = float | Sequence[float]
"""One for all values, or one for each."""


@dataclass(frozen=True)
class LinearAngular:
    """Amounts for the two halves of a pose, a twist or a wrench: each one number, or x, y and z.

    Attributes:
        linear: In m, m/s or N.
        angular: In rad, rad/s or N m.
    """

    linear: Amounts = 0.0
    angular: Amounts = 0.0


Spread: TypeAlias = Amounts | LinearAngular


@dataclass(kw_only=True)
class Imperfections:
    """A factor is one number, or a range `[low, high]` from which each episode draws.

    Attributes:
        noise: By observation, the standard deviation of an error that each reading draws.
        bias: By observation, the largest error that an episode draws and keeps.
        delay: By observation, how late its readings come, in s.
        dropout: By observation, the share of its readings that are lost, from 0 to 1.
        command_delay: How late commands take effect, in s.
        friction: By body or geom, a factor on the friction of its contacts.
        mass: By body, a factor on its mass and inertia.
        gains: A factor on the servo gains of `arm`, `gripper` or one actuator.
        placement: By body, how far at most it starts from where the task puts it.
        camera_pose: By camera, how far at most it is from where it was declared.
        light: As cameras see it: a factor on its `brightness`, the largest turn of its `direction`
            in rad, and the largest share by which a `tint` changes red, green or blue.
        color: By body or geom, the largest change of its red, green and blue, from 0 to 1.
        background: The contrast of a random pattern on the table and behind it, from 0 to 1.
        look_period: After how many s those four are drawn again. With 0 they last for an episode.
    """

    noise: Mapping[str, Spread] = field(default_factory=dict)
    bias: Mapping[str, Spread] = field(default_factory=dict)
    delay: Mapping[str, float] = field(default_factory=dict)
    dropout: Mapping[str, float] = field(default_factory=dict)
    command_delay: float = 0.0
    friction: Mapping[str, Amounts] = field(default_factory=dict)
    mass: Mapping[str, Amounts] = field(default_factory=dict)
    gains: Mapping[str, Amounts] = field(default_factory=dict)
    placement: Mapping[str, Spread] = field(default_factory=dict)
    camera_pose: Mapping[str, Spread] = field(default_factory=dict)
    light: Mapping[str, Amounts] = field(default_factory=dict)
    color: Mapping[str, float] = field(default_factory=dict)
    background: float = 0.0
    look_period: float = 0.0

    def __post_init__(self) -> None:
        with about("command_delay"):
            _delay(self.command_delay)
        with about("background"):
            _share(self.background)
        with about("look_period"):
            _number(self.look_period)
        checks: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(("noise", "bias", "placement", "camera_pose"), _spread),
            **{kind: partial(_factor, *bounds) for kind, bounds in _FACTORS.items()},
            "delay": _delay,
            "dropout": _share,
            "color": _share,
            "light": _numbers,
        }
        for kind, check in checks.items():
            if not isinstance(entries := getattr(self, kind), Mapping):
                raise InputError(f"{kind} takes amounts by name, not {entries!r}", (kind,))
            checked = {}
            for name, value in entries.items():
                with about(kind, name):
                    checked[name] = check(value)
            setattr(self, kind, checked)
        for name, value in self.light.items():
            with about("light", name):
                _check_light(name, value)

    @property
    def of_signals(self) -> bool:
        return bool(self.noise or self.bias or self.delay or self.dropout or self.command_delay)

    @property
    def of_physics(self) -> list[str]:
        """Those kinds that are set."""
        return [kind for kind in (*_FACTORS, "placement") if getattr(self, kind)]

    @property
    def of_looks(self) -> list[str]:
        """Those kinds that are set."""
        return [kind for kind in LOOKS if getattr(self, kind)]


@contextmanager
def about(*setting: str) -> Iterator[None]:
    """Name the setting in an error, as an override does."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{'.'.join(setting)}: {error}", (*setting, *error.trail)) from error


def stream(seed: int, kind: str, name: str) -> np.random.Generator:
    """Random numbers for one setting alone, so that no setting changes another, or the scene."""
    return np.random.default_rng([seed, zlib.crc32(kind.encode()), zlib.crc32(name.encode())])


def each_of(amounts: Amounts, count: int) -> Array:
    values = np.array(amounts, np.float64)
    if values.ndim and values.size != count:
        raise InputError(f"give one number, or a list of {count}, not of {values.size}")
    return np.broadcast_to(values, count)


def require_plausible(amounts: Array, units: Sequence[str]) -> None:
    for amount, unit in zip(amounts.tolist(), units, strict=False):
        largest, meant, size = _LARGEST.get(unit, (math.inf, "", 1.0))
        if amount > largest:
            raise InputError(
                f"it is in {unit} and at most {largest:g}, not {amount:g}; for {amount:g} {meant} "
                f"write {amount * size:.3g}"
            )


def _numbers(value: Any) -> Any:
    """A float or a list of them."""
    values = np.array(value, object)
    numeric = all(isinstance(each, int | float | np.number) for each in values.flat)
    if not (numeric and values.ndim < 2 and values.size):
        raise InputError(f"expected a number or a list of numbers, not {value!r}")
    if not all(0 <= each < math.inf for each in values.flat):
        raise InputError(f"it must be finite and not negative, not {value}")
    return values.astype(float).tolist()


def _number(value: Any) -> float:
    if not isinstance(number := _numbers(value), float):
        raise InputError(f"expected one number, not {value}")
    return number


def _spread(value: Any) -> Spread:
    halves = vars(value) if isinstance(value, LinearAngular) else value
    if not isinstance(halves, Mapping):
        amounts: Amounts = _numbers(value)
        return amounts
    for name in halves:
        require_choice("setting", name, ("linear", "angular"))
    return LinearAngular(**{name: _numbers(half) for name, half in halves.items()})


def _delay(value: Any) -> float:
    if (seconds := _number(value)) > LONGEST_DELAY:
        raise InputError(
            f"it is in s and at most {LONGEST_DELAY:g}, not {seconds:g}; for {seconds:g} ms write "
            f"{seconds / 1000:g}"
        )
    return seconds


def _share(value: Any) -> float:
    if (share := _number(value)) > 1:
        raise InputError(f"it is a share from 0 to 1, not {share:g}; for 20% write 0.2")
    return share


def _check_light(name: str, value: Any) -> None:
    require_choice("setting", name, ("brightness", "direction", "tint"))
    if name == "brightness":
        _factor(0.0, 10.0, value)
    elif name == "tint":
        _share(value)
    elif (turn := _number(value)) > math.pi / 2:
        problem = f"it is in rad and at most a quarter turn, not {turn:g}"
        raise InputError(f"{problem}; for {turn:g} degrees write {math.radians(turn):.3g}")


def _factor(lowest: float, highest: float, value: Any) -> Amounts:
    factors: Amounts = _numbers(value)
    low, high = each_of(factors, 2)
    if not lowest <= low <= high <= highest:
        raise InputError(
            f"it is a factor on the model's value, from {lowest:g} to {highest:g}: one number or "
            f"[low, high], such as [0.8, 1.2], not {value}"
        )
    return factors
