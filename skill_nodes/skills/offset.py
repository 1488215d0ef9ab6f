"""An observation that says which way to move the tool."""

from dataclasses import dataclass

from skill_nodes.options import Observation, Preprocessor
from skill_nodes.options.batches import components, vector
from skill_nodes.options.meaning import Term, Trace
from skill_nodes.options.observation_spec import Types, derived
from skill_nodes.options.poses import POSE_SIZE, inverse, rotate, rotation_between
from skill_nodes.options.spec import Sizes, size_of
from skill_nodes.options.traced import Traces


@dataclass
class Offset(Preprocessor):
    """Adds `name`: the shift and the turn that take the pose `of` to the pose `to`.

    Its six values, in m and rad, lie along the tool's axes, as those of `cartesian: tool` do.

    Attributes:
        name: The new observation.
        to: Where to go.
        of: The tool, or something that it holds.
    """

    name: str
    to: str
    of: str = "tool_pose"
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        for pose in (self.to, self.of, "tool_pose"):
            size_of(pose, sizes, POSE_SIZE)
        return {**sizes, self.name: 6}

    def output_types(self, given: Types) -> Types:
        poses = given[self.to], given[self.of], given["tool_pose"]
        unit, names = ("m",) * 3 + ("rad",) * 3, ("x", "y", "z", "rx", "ry", "rz")
        return {**given, self.name: derived(6, poses, unit=unit, frame="tool", names=names)}

    def _trace(self, given: Traces) -> Traces:
        poses = {"to": given[self.to], "of": given[self.of], "tool_pose": given["tool_pose"]}
        return {self.name: Trace.of(Term("offset"), poses)}

    def __call__(self, observation: Observation) -> Observation:
        start, end = components(observation[self.of]), components(observation[self.to])
        to_tool = inverse(components(observation["tool_pose"])[3:])
        shift = end[0] - start[0], end[1] - start[1], end[2] - start[2]
        turn = rotation_between(start[3:], end[3:])
        return {**observation, self.name: vector(rotate(to_tool, shift) + rotate(to_tool, turn))}
