"""The links, joints and limits of a URDF. It reads no mesh and needs no simulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from xml.etree.ElementTree import Element

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import IDENTITY, Pose, compose, invert, multiply
from skill_nodes.robots.mimics import with_mimics
from skill_nodes.robots.model_xml import parse_xml
from skill_nodes.robots.parts import Geometry, Link, Mimic, StatedFrame, Tool

_DRIVABLE = ("revolute", "continuous", "prismatic")


@dataclass(frozen=True, kw_only=True)
class UrdfJoint:
    """One `<joint>`. Limits are in rad, rad/s and N m, or for a prismatic joint in m, m/s and N.

    Attributes:
        origin: Of the child link at zero, in the parent link.
        speed, effort: Zero if the file does not say.
    """

    name: str
    kind: str
    parent: str
    child: str
    origin: Pose
    axis: tuple[float, ...]
    range: tuple[float, float] | None
    speed: float
    effort: float
    mimics: Mimic | None


class Urdf:
    """The tree under the element `<robot>`. `source` is what errors call it."""

    @classmethod
    def from_topic(cls, text: str, topic: str) -> "Urdf":
        source = f"the URDF on {topic}"
        return cls(parse_xml(text, source), source)

    def __init__(self, robot: Element, source: str) -> None:
        if robot.tag != "robot":
            raise InputError(f"{source} is not a URDF: it begins with <{robot.tag}>, not <robot>")
        self.name = robot.get("name", "")
        self.links = [link.get("name", "") for link in robot.findall("link")]
        self.joints: dict[str, UrdfJoint] = {}
        self.source = source
        known = set(self.links)
        for element in robot.findall("joint"):
            name = element.get("name", "")
            try:
                self.joints[name] = joint = _joint(element)
                for link in (joint.parent, joint.child):
                    if link not in known:
                        raise InputError(f"there is no link {link!r}")
            except InputError as error:
                raise InputError(f"{source}, joint {name!r}: {error}", ("model",)) from error
        self._above = {joint.child: joint for joint in self.joints.values()}

    @property
    def movable_joints(self) -> list[str]:
        return [name for name, joint in self.joints.items() if joint.kind in _DRIVABLE]

    def locate(self, place: StatedFrame) -> Tool:
        tool = place.in_body()
        require_choice("body", tool.body, self.links)
        return tool

    def fixed_pose(self, body: str) -> Pose | None:
        """Of a link, in the root link. None if a joint moves it."""
        path = self.path_to(body)
        if any(joint.kind in _DRIVABLE for joint in path):
            return None
        return reduce(compose, (joint.origin for joint in path), IDENTITY)

    def path_to(self, link: str) -> list[UrdfJoint]:
        """The joints from the root link to `link`, fixed ones included."""
        require_choice("body", link, self.links)
        path: list[UrdfJoint] = []
        while link in self._above:
            if len(path) == len(self._above):
                raise InputError(f"the joints of {self.source} form a loop at {link!r}")
            path.append(self._above[link])
            link = path[-1].parent
        return path[::-1]

    def in_chain_order(self, joints: Sequence[str]) -> list[str]:
        """`joints` from the base outwards."""
        return sorted(joints, key=lambda name: len(self.path_to(self.joints[name].child)))

    def measure(self, tool: str, base: str | None = None) -> Geometry:
        """The arm that carries the link `tool`, as seen from the link `base` or from the root."""
        to_tool, to_base = self.path_to(tool), self.path_to(base) if base else []
        # The base may lie on a side branch, as a UR's `base` does.
        shared = sum(ours is theirs for ours, theirs in zip(to_tool, to_base, strict=False))
        if moving := [joint.name for joint in to_base[shared:] if joint.kind != "fixed"]:
            raise InputError(f"{base!r} is moved by {moving[0]}; name a link at the arm's base")
        pose = invert(reduce(compose, (joint.origin for joint in to_base[shared:]), IDENTITY))
        arm, chain = [], []
        for joint in to_tool[shared:]:
            pose = compose(pose, joint.origin)
            if joint.kind == "fixed":
                continue
            if joint.kind not in _DRIVABLE:
                problem = f"the joint of body {joint.child!r} cannot be driven"
                raise InputError(f"{problem}; an arm is a fixed base with named hinges and slides")
            onto_axis = _z_onto(joint.axis)
            arm.append(joint)
            chain.append(_link(compose(pose, onto_axis), slides=joint.kind == "prismatic"))
            pose = invert(onto_axis)
        if not arm:
            raise InputError(f"no joint moves {tool!r}; name the body of the hand", ("tool",))
        geometry = Geometry(
            joints=tuple(joint.name for joint in arm),
            chain=(*chain, _link(pose, slides=False)),
            range={joint.name: joint.range for joint in arm if joint.range},
            speed={joint.name: joint.speed for joint in arm if joint.speed > 0},
            torque={joint.name: joint.effort for joint in arm if joint.effort > 0},
            other_joints=tuple(
                name for name in self.movable_joints if self.joints[name] not in arm
            ),
        )
        mimics = {name: joint.mimics for name, joint in self.joints.items() if joint.mimics}
        return with_mimics(geometry, mimics)


def _joint(element: Element) -> UrdfJoint:
    def attribute(tag: str, name: str) -> str:
        child = element.find(tag)
        return "" if child is None else child.get(name, "")

    def numbers(tag: str, name: str, *default: float) -> tuple[float, ...]:
        text = attribute(tag, name)
        try:
            values = tuple(map(float, text.split())) or default
        except ValueError:
            values = ()
        if len(values) != len(default) or (tag != "limit" and not math.isfinite(sum(values))):
            wanted = f"{len(default)} numbers" if len(default) > 1 else "a number"
            raise InputError(f"<{tag} {name}> must be {wanted}, not {text!r}")
        return values

    kind, axis = element.get("type", ""), numbers("axis", "xyz", 1, 0, 0)
    if kind in _DRIVABLE and not any(axis):
        raise InputError("its axis has no direction")
    (low,), (high,) = numbers("limit", "lower", 0), numbers("limit", "upper", 0)
    rule = *numbers("mimic", "multiplier", 1), *numbers("mimic", "offset", 0)
    leader = attribute("mimic", "joint")
    return UrdfJoint(
        name=element.get("name", ""),
        kind=kind,
        parent=attribute("parent", "link"),
        child=attribute("child", "link"),
        origin=(*numbers("origin", "xyz", 0, 0, 0), *_turn(*numbers("origin", "rpy", 0, 0, 0))),
        axis=axis,
        range=(low, high) if -math.inf < low < high < math.inf else None,
        speed=numbers("limit", "velocity", 0)[0],
        effort=numbers("limit", "effort", 0)[0],
        mimics=Mimic(leader, *rule) if leader else None,
    )


def _turn(roll: float, pitch: float, yaw: float) -> tuple[float, ...]:
    """The quaternion of turns about the fixed axes x, y and z, in that order."""
    about_x = math.cos(roll / 2), math.sin(roll / 2), 0, 0
    about_y = math.cos(pitch / 2), 0, math.sin(pitch / 2), 0
    about_z = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
    return multiply(about_z, multiply(about_y, about_x))


def _z_onto(axis: tuple[float, ...]) -> Pose:
    """A frame whose z lies along `axis`."""
    x, y, z = axis
    return 0, 0, 0, *_turn(0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))


def _link(pose: Pose, slides: bool) -> Link:
    x, y, z, qw, qx, qy, qz = pose
    return Link(position=(x, y, z), rotation=(qw, qx, qy, qz), slides=slides)
