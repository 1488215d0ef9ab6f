"""The scripted alternative to a learned transition: go back to where the Jaco tasks start."""

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options import Context, Observation, Option, SkillSpec
from skill_nodes.options.durations import require_seconds, ticks_in
from skill_nodes.options.spec import Array, size_of

_JOINTS = 9
_LONGEST = 100
# In actions per rad and per rad/s. Near home, errors die away within about 0.07 s.
_STIFFNESS = np.array([6.0, 4.0, 1.6, 0.4, 0.4, 0.3, 2.0, 2.0, 2.0])
_DAMPING = np.array([0.5, 0.32, 0.11, 0.018, 0.018, 0.012, 0.05, 0.05, 0.05])
_WEIGHT = np.array([0, -0.113, -0.0144, -0.005, 0, 0, 0, 0, 0])
"""The actions that hold the arm up at home."""
_NEAR, _STILL = 0.02, 0.3


class ReturnHome(Option):
    """Drives all joints to zero, which opens the fingers. It stops there, or after 100 steps.

    Args:
        wait: Do not stop before this many steps, for a next skill that must not start early.
        wait_seconds: Likewise, in s.
    """

    def __init__(self, wait: int = 0, wait_seconds: float | None = None) -> None:
        require_seconds("wait_seconds", wait_seconds)
        if not 0 <= wait <= _LONGEST:
            raise InputError(f"wait must be from 0 to {_LONGEST} steps, not {wait}")
        self.wait = self._steps = wait
        self.wait_seconds = wait_seconds

    def prepare(self, spec: SkillSpec) -> None:
        size_of("joint_positions", spec.observations, _JOINTS)
        size_of("joint_velocities", spec.observations, _JOINTS)
        if self.wait_seconds:
            self.wait = max(self._steps, ticks_in(self.wait_seconds, spec.rate))
        if self.wait > _LONGEST:
            raise InputError(f"wait_seconds must be at most {_LONGEST / spec.rate:g}")

    def start(self, observation: Observation, context: Context) -> None:
        self._context = context

    def termination(self, observation: Observation) -> float:
        near = np.abs(observation["joint_positions"]).max() < _NEAR
        still = np.abs(observation["joint_velocities"]).max() < _STILL
        return float(self._context.elapsed >= (self.wait if near and still else _LONGEST))

    def act(self, observation: Observation) -> Array:
        positions, velocities = observation["joint_positions"], observation["joint_velocities"]
        actions: Array = _WEIGHT - _STIFFNESS * positions - _DAMPING * velocities
        return actions
