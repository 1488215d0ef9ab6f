"""Preprocessors for images. Their arithmetic is exact, so every machine gets the same pixels."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.meaning import Trace
from skill_nodes.options.observation_spec import ObservationSpec, Types, sizes_of
from skill_nodes.options.preprocessors import Preprocessor
from skill_nodes.options.spec import Observation, Sizes, size_of
from skill_nodes.options.traced import Traces, term_of

_MOST_CHANNELS = 4


@dataclass
class _ImageStep(Preprocessor):
    """Replaces the image `name` by one that is `width` by `height` pixels."""

    name: str
    width: int
    height: int
    takes_batches = True
    _given = ObservationSpec((0, 0))

    def __post_init__(self) -> None:
        for setting in "width", "height":
            _require_pixels(setting, getattr(self, setting), 1)
        self._last: tuple[object, NDArray[Any]] = None, np.empty(0)

    def prepare(self, sizes: Sizes) -> Sizes:
        return {**sizes, self.name: self._made.size}

    def _prepare_for(self, given: Types) -> Sizes:
        size_of(self.name, sizes_of(given))
        self._given = kind = given[self.name]
        if len(kind.shape) < 2 or kind.shape[2:] > (_MOST_CHANNELS,) or len(kind.shape) > 3:
            raise InputError(
                f"{self.name!r} is {kind}, but an image is [height, width] or [height, width, "
                "channels]; crop and resize before you stack"
            )
        self._require_fit(*kind.shape[:2])
        return super()._prepare_for(given)

    def output_types(self, given: Types) -> Types:
        return {**given, self.name: self._made}

    def _trace(self, given: Traces) -> Traces:
        return {self.name: Trace.of(term_of(self, without=("name",)), {"of": given[self.name]})}

    def __call__(self, observation: Observation) -> Observation:
        image = observation[self.name]
        # A camera repeats a frame until its next one.
        if image is not self._last[0] or not self._given.rate:
            rows = image.ndim - len(self._given.shape)
            made = np.stack([*map(self._apply, image)]) if rows else self._apply(image)
            made.setflags(write=False)
            self._last = image, made
        return {**observation, self.name: self._last[1]}

    @property
    def _made(self) -> ObservationSpec:
        return replace(self._given, shape=(self.height, self.width, *self._given.shape[2:]))

    @abstractmethod
    def _require_fit(self, height: int, width: int) -> None: ...

    @abstractmethod
    def _apply(self, image: NDArray[Any]) -> NDArray[Any]: ...


@dataclass
class Crop(_ImageStep):
    """Cuts `width` by `height` pixels out of the image `name`.

    Attributes:
        left: The first column. By default the part is centred.
        top: The first row, likewise.
    """

    left: int | None = None
    top: int | None = None

    def _require_fit(self, height: int, width: int) -> None:
        top = _first("top", self.top, self.height, height)
        left = _first("left", self.left, self.width, width)
        if top + self.height > height or left + self.width > width:
            raise InputError(
                f"the crop reaches to column {left + self.width} and row {top + self.height}, but "
                f"{self.name!r} is {width} wide and {height} high"
            )
        self._part = np.s_[top : top + self.height, left : left + self.width]

    def _apply(self, image: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(image[self._part])


@dataclass
class Resize(_ImageStep):
    """Shrinks the image `name` to `width` by `height` pixels."""

    def _require_fit(self, height: int, width: int) -> None:
        if self.height > height or self.width > width:
            raise InputError(
                f"resize only shrinks, and {self.name!r} is {width} wide and {height} high; give "
                "the camera more pixels"
            )

    def _apply(self, image: NDArray[Any]) -> NDArray[Any]:
        return resized(image, self.height, self.width)


def resized(image: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Each new pixel of a `uint8` image is the mean over its area, with halves rounded up.

    In any other it is the pixel at its centre, since a mean of depths lies on no surface.
    """
    rows, columns = image.shape[:2]
    if image.dtype != np.uint8:
        return image[np.ix_(_centres(rows, height), _centres(columns, width))]
    area = rows * columns
    exact = np.min_scalar_type(256 * area)
    sums = _summed(_summed(image, height, exact).swapaxes(0, 1), width, exact).swapaxes(0, 1)
    return np.ascontiguousarray((sums + area // 2) // area, np.uint8)


def _centres(old: int, new: int) -> NDArray[np.intp]:
    return (2 * np.arange(new) + 1) * old // (2 * new)


def _summed(values: NDArray[Any], length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`length` weighted sums along the first axis. The weights of each add up to its old length."""
    sources, weights = _overlaps(len(values), length)
    sums: NDArray[Any] = np.einsum("nk,nk...->n...", weights.astype(dtype), values[sources])
    return sums


@lru_cache
def _overlaps(old: int, new: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The old pixels under each new one, and by how much, if an old one is `new` long."""
    starts = np.arange(new)[:, None] * old
    sources = starts // new + np.arange(-(-old // new) + bool(old % new))
    covered = np.minimum((sources + 1) * new, starts + old) - np.maximum(sources * new, starts)
    return sources.clip(max=old - 1), covered.clip(0)


def _first(setting: str, given: int | None, length: int, whole: int) -> int:
    if given is None:
        return max(whole - length, 0) // 2
    _require_pixels(setting, given, 0)
    return given


def _require_pixels(setting: str, pixels: int, least: int) -> None:
    if type(pixels) is not int or pixels < least:
        problem = f"`{setting}` is a whole number of pixels, at least {least}, not {pixels!r}"
        raise InputError(problem, (setting,))
