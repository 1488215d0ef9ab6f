"""What the shipped Walker2d jump computes from its observations."""

import numpy as np

from skill_nodes.options.spec import Array, Observation

_WAVE_NUMBERS = 2 * np.pi / np.array([0.8, 1.6, 3.2])
"""In rad/m. A stride is about 1.6 m."""
_SIGHT = 5.0


def obstacle_waves(observation: Observation) -> Array:
    """Sines and cosines of the distance to the obstacle, or zeros while none is in sight.

    Where to put a foot depends on the distance modulo a stride, which a small network is very
    slow to work out from the distance alone.
    """
    distance = observation["obstacle"][..., :1]
    angles = distance * _WAVE_NUMBERS
    waves: Array = np.concatenate((np.sin(angles), np.cos(angles)), -1) * (distance < _SIGHT)
    return waves
