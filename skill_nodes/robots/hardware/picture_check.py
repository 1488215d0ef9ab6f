"""Tells a working camera's pictures from black and frozen ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skill_nodes.errors import InputError
from skill_nodes.robots.hardware.sensor_sections import TopicSensor

_SAMPLES = 64
"""Along each side. So many pixels tell as much about brightness and noise as all of them."""
_LIT_SHARE = 1e-3
"""A picture with fewer lit values is black, whatever its hot pixels."""
_MOVED = 0.03
"""A camera that rides on the arm, or sees it, shows a joint turn by so many rad."""
_NOISY_SHARE, _NOISE_LEVEL, _OUTLIER_SHARE, _NOISY_FRAMES = 0.1, 0.1, 0.02, 3
"""Noise turns this share of values back and forth, nearly all by less than this share of the
picture's range, in so many frames on end. Slow motion turns few back, and fast motion is large."""


class PictureCheck:
    """A picture that repeats is frozen only if it should have changed.

    That is so if the camera has shown noise, or the arm has moved. A simulated camera has no noise,
    and repeats itself for as long as its scene stands still.

    Attributes:
        has_changed: Whether any two pictures have differed.
    """

    def __init__(self, sensor: TopicSensor) -> None:
        self.has_changed = False
        self._sensor = sensor
        self._last: NDArray[Any] | None = None
        self._sample = self._change = np.zeros(0, np.float32)
        self._noisy_frames = 0
        self._joints: ArrayLike | None = None
        self._moved = False

    @property
    def is_noisy(self) -> bool:
        return self._noisy_frames >= _NOISY_FRAMES

    def require_live(self, pixels: NDArray[Any], joints: ArrayLike | None = None) -> None:
        """`joints` are the arm's present positions, if they are known."""
        rows, columns = (math.ceil(length / _SAMPLES) for length in pixels.shape[:2])
        sample = pixels[::rows, ::columns].astype(np.float32).ravel()
        self._require_lit(sample, pixels.dtype == np.uint8)
        if self._last is not None and np.array_equal(pixels, self._last):
            self._require_still(joints)
            return
        if self._last is not None:
            self.has_changed = True
            self._look_for_noise(sample)
        self._last, self._sample, self._joints, self._moved = pixels, sample, joints, False

    def _require_lit(self, sample: NDArray[Any], is_light: bool) -> None:
        level = self._sensor.black_below
        lit = sample >= level if is_light else sample > 0
        if level and lit.mean() < _LIT_SHARE:
            raise InputError(
                f"it is black{'' if is_light else ', with no reading in it'}; uncover the camera "
                "and light the scene, or set `black_below: 0` if it is meant to be"
            )

    def _require_still(self, joints: ArrayLike | None) -> None:
        if self._joints is None:
            self._joints = joints
        elif joints is not None:
            self._moved |= bool(np.abs(np.subtract(joints, self._joints)).max() > _MOVED)
        check, advice = self._sensor.freeze_check, "restart the camera's driver"
        if check == "strict" or (check == "auto" and self.is_noisy):
            raise InputError(f"it is frozen, with the same pixels under new stamps; {advice}")
        if check == "auto" and self._moved:
            raise InputError(
                f"it is frozen, with the same pixels though the arm has moved; {advice}, or set "
                "`freeze_check: none` if it is simulated and does not see the arm"
            )

    def _look_for_noise(self, sample: NDArray[Any]) -> None:
        earlier, self._change = self._change, sample - self._sample
        if self.is_noisy or not earlier.size:
            return
        turned = (earlier * self._change < 0).mean()
        large = (np.abs(self._change) > _NOISE_LEVEL * sample.max()).mean()
        is_noise = turned > _NOISY_SHARE and large < _OUTLIER_SHARE
        self._noisy_frames = self._noisy_frames + 1 if is_noise else 0
