"""Finds the action with which a skill would have given a recorded command."""

import numpy as np

from skill_nodes.options.action_spaces import ActionSpace
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation

_PROBE = 1e-3
"""A share of each action's range, so small that no space slows the motion down."""
_JOINT_WEIGHT = 1e-3


class Inverse:
    """Least squares on a linear model of `space` at rest, which is exact for the built-in ones.

    Attributes:
        steps: How many actions were found.
        clipped: How many of them lay more than a hundredth of their range out of bounds.
    """

    def __init__(self, space: ActionSpace, spec: ActionSpec) -> None:
        self._space = space
        self._low, self._high = np.array(spec.low), np.array(spec.high)
        self._middle, self._range = (self._low + self._high) / 2, self._high - self._low
        self.steps = self.clipped = 0
        self._asked = self._left_over = 0.0

    @property
    def lost_share(self) -> float:
        """The part of all commands so far that no action gives, as a ratio of RMS values."""
        return float(np.sqrt(self._left_over / self._asked)) if self._asked else 0.0

    def action(self, command: Command, observation: Observation) -> Array:
        """Actions that only drive a group which `command` lacks are left at their middle."""
        groups = [group for group in self._space.groups if group in command]

        def joined(values: Command) -> Array:
            return np.concatenate([values[group] for group in groups])

        rest = joined(self._space.command(self._middle, observation))
        probes = self._middle + np.diag(_PROBE * self._range)
        effects = np.array([joined(self._space.command(p, observation)) - rest for p in probes]).T
        weights = self._weights({name: command[name] for name in groups}, effects, observation)
        effects, wanted = weights @ effects, weights @ (joined(command) - rest)
        solution = np.linalg.lstsq(effects, wanted, rcond=None)[0]
        action: Array = self._middle + solution * _PROBE * self._range

        excess = np.maximum(self._low - action, action - self._high)
        self.steps += 1
        self.clipped += bool((excess > 0.01 * self._range).any())
        self._asked += float(np.sum((weights @ joined(command)) ** 2))
        self._left_over += float(np.sum((effects @ solution - wanted) ** 2))
        return action

    def _weights(self, command: Command, effects: Array, observation: Observation) -> Array:
        """What to compare: joints, if each action drives one, or else the tool's motion.

        Compared by joints, a tilt that a Cartesian skill cannot make would leak into its actions.
        """
        identity = np.eye(len(effects))
        if "arm" not in command or (np.count_nonzero(effects, axis=0) <= 1).all():
            return identity
        is_arm = np.repeat(np.equal([*command], "arm"), [*map(len, command.values())])
        tool = observation["tool_jacobian"].reshape(6, -1) @ identity[is_arm]
        return np.vstack((tool, _JOINT_WEIGHT * identity[is_arm], identity[~is_arm]))
