"""The scripted options that align with, grasp and place a block.

Lengths are for a full-size block. In a `fitted` skill they shrink with the workspace's `size`.
"""

import math
from dataclasses import dataclass

from skill_nodes.options import Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.batches import components, elementwise, length
from skill_nodes.options.poses import atan2
from skill_nodes.options.spec import size_of
from skill_nodes.skills.motion import TWIST, pointing_down, require, twist_towards, yaw_of

_OPEN, _CLOSED = 0.0, 1.0
_STILL = [0.0] * len(TWIST)
_SETTLING_TIME = 0.11
"""Fingers count as closed after standing still this long, in s. Real ones may report at 10 Hz."""
_HELD_DISTANCE = 0.04
"""A block further than this from the tool is not in the gripper, in m. It is the same for a small
block, which one moving jaw may push far aside."""
_remainder = elementwise(math.remainder)


@dataclass
class Align(Option):
    """Brings the open fingers around the block, across its short side.

    It sees `block_in_tool`, the block's position and axes in the tool's frame.

    Attributes:
        gain: In 1/s.
        tolerance: In m. The yaw must be right to ten times that in rad.
    """

    gain: float = 5.0
    tolerance: float = 0.004
    stops_in_batches = True
    _size = 1.0

    def prepare(self, spec: SkillSpec) -> None:
        self._size = spec.workspace.size
        size_of("block_in_tool", spec.observations, 9)
        require(spec, [], ["tool_vx", "tool_vy", "tool_vz", "tool_wz"])

    def start(self, observation: Observation, context: Context) -> None:
        self._first_error = self._error(observation)

    def termination(self, observation: Observation) -> float:
        return 1.0 * (self._error(observation) < self.tolerance)

    def act(self, observation: Observation) -> list[float]:
        x, y, z, yaw = self._offsets(observation)
        # Stay above the block until the fingers would pass on either side of it.
        clearance = min(0.07 * self._size, 2 * math.hypot(x, y, yaw * self._size / 20))
        return [self.gain * x, self.gain * y, self.gain * (z - clearance), self.gain * yaw]

    def progress(self, observation: Observation) -> float:
        return 1 - self._error(observation) / max(self._first_error, self.tolerance)

    def _offsets(self, observation: Observation) -> tuple[float, float, float, float]:
        x, y, z, axis_x, axis_y, *_ = components(observation["block_in_tool"])
        # Half a turn of the block looks the same, so take the nearer of the two grasps.
        return x, y, z, _remainder(atan2(axis_y, axis_x), math.pi)

    def _error(self, observation: Observation) -> float:
        x, y, z, yaw = self._offsets(observation)
        return length(x, y, z, yaw * self._size / 10) / self._size


@dataclass
class Grasp(Option):
    """Closes the fingers where they are and lifts straight up. It never corrects the pose.

    Attributes:
        lift: In m.
    """

    lift: float = 0.08

    def prepare(self, spec: SkillSpec) -> None:
        self._size = spec.workspace.size
        size_of("gripper_position", spec.observations, 1)
        require(spec, ["tool_pose", "block_pose"], [*TWIST, "gripper"])
        self._rate = spec.rate

    def start(self, observation: Observation, context: Context) -> None:
        x, y, z, *self._rotation = observation["tool_pose"].tolist()
        self._above = x, y, z + self.lift * self._size
        self._block_height = float(observation["block_pose"][2])
        self._closure = -math.inf
        self._still_for = 0.0

    def termination(self, observation: Observation) -> float:
        return float(observation["tool_pose"][2] > self._above[2] - 0.01 * self._size)

    def act(self, observation: Observation) -> list[float]:
        if self._still_for < _SETTLING_TIME:
            before, self._closure = self._closure, float(observation["gripper_position"][0])
            still = self._closure > 0.1 and (self._closure - before) * self._rate < 0.05
            self._still_for = self._still_for + 1 / self._rate if still else 0.0
            return [*_STILL, _CLOSED]
        pose = observation["tool_pose"].tolist()
        return [*twist_towards(pose, self._above, self._rotation), _CLOSED]

    def outcome(self, observation: Observation) -> Outcome:
        raised = float(observation["block_pose"][2]) - self._block_height
        if raised < self.lift * self._size / 2:
            return Outcome.failure("the block did not come up")
        return Outcome.success(resting_height=self._block_height)


@dataclass
class Place(Option):
    """Carries the block over the target, sets it down, lets go and backs away.

    It lowers the block to the `resting_height` that the previous option reports.

    Attributes:
        retreat: How far up to move afterwards, in m.
    """

    retreat: float = 0.07

    def prepare(self, spec: SkillSpec) -> None:
        self._size = spec.workspace.size
        size_of("gripper_position", spec.observations, 1)
        require(spec, ["tool_pose", "block_pose", "target_pose"], [*TWIST, "gripper"])

    def start(self, observation: Observation, context: Context) -> None:
        self._resting_height = context.previous.data.get("resting_height", 0.02 * self._size)
        self._rotation = pointing_down(yaw_of(observation["tool_pose"].tolist()))
        self._exit: tuple[float, float, float] | None = None

    def termination(self, observation: Observation) -> float:
        tool = observation["tool_pose"].tolist()[:3]
        if self._exit is None:
            return float(math.dist(tool, observation["block_pose"].tolist()[:3]) > _HELD_DISTANCE)
        return float(tool[2] > self._exit[2] - 0.01 * self._size)

    def act(self, observation: Observation) -> list[float]:
        tool = observation["tool_pose"].tolist()
        if self._exit is not None:
            if observation["gripper_position"][0] > 0.15:
                return [*_STILL, _OPEN]
            return [*twist_towards(tool, self._exit, self._rotation), _OPEN]

        block, target = observation["block_pose"].tolist(), observation["target_pose"].tolist()
        dx, dy = target[0] - block[0], target[1] - block[1]
        clearance = min(0.06 * self._size, math.hypot(dx, dy))
        dz = self._resting_height + clearance - block[2]
        if clearance < 0.005 * self._size and block[2] < self._resting_height + 0.004 * self._size:
            self._exit = tool[0], tool[1], tool[2] + self.retreat * self._size
        goal = tool[0] + dx, tool[1] + dy, tool[2] + dz
        return [*twist_towards(tool, goal, self._rotation), _CLOSED]

    def outcome(self, observation: Observation) -> Outcome:
        return Outcome.success() if self._exit else Outcome.failure("the block was dropped")
