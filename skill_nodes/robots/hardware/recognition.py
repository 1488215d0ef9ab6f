"""Tells the arm, its gripper and its frames apart in what a driver was found to offer."""

import posixpath
import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.options.requests import DEPTH, IMAGE
from skill_nodes.robots.hardware.inspection import action_servers, listeners
from skill_nodes.robots.hardware.profile import SHIPPED, Hardware, load_hardware
from skill_nodes.robots.hardware.scan import CameraSighting, Controller, Scan, WrenchSighting
from skill_nodes.robots.hardware.sections import COMMAND_TYPES, DescribedRobot
from skill_nodes.robots.images import is_depth, raw_topic
from skill_nodes.robots.urdf import Urdf

_FINGER = re.compile("grip|finger|jaw|knuckle", re.IGNORECASE)
_NOT_CAMERAS = {"camera", "image", "raw", "rect", "color", "rgb", "depth"}
_NOT_MEASURED = re.compile("command|reference|target|desired|/observations/")
_TOOL_WORDS = ("tcp", "grasp", "gripper_frame", "tool0", "end_effector", "eef", "hand", "flange")
"""In the names of links, the likeliest grasp point first."""
_ENDINGS = {"trajectory": "joint_trajectory", "velocity": "commands", "position": "commands"}


class Found(NamedTuple):
    """A controller, with the `mode` and the topic or action that it is commanded by."""

    mode: str
    address: str
    joints: list[str]
    active: bool = True

    @property
    def namespace(self) -> str:
        return self.address.rsplit("/", 2)[0]


def find_arms(scan: Scan) -> list[Found]:
    """The controllers that could move an arm, the fittest first."""
    found = [each for it in scan.controllers for each in _on_topics(scan, it, "velocity")]
    arms = [each for each in found if not all(map(_FINGER.search, each.joints))]
    if not arms:
        listed = ", ".join(f"{it.node} ({it.state})" for it in scan.controllers)
        raise InputError(
            f"no trajectory or velocity controller is loaded, only {listed}; load a "
            "joint_trajectory_controller for the arm"
            if listed
            else "no controller_manager answers; start ros2_control and correct --namespace, or "
            f"edit a copy of a profile in {SHIPPED}"
        )
    if len(namespaces := sorted({arm.namespace or "/" for arm in arms})) > 1:
        raise InputError(f"there are arms in {' and '.join(namespaces)}; choose with --namespace")
    arms.sort(key=lambda arm: (-len(arm.joints), arm.mode != "trajectory", not arm.active))
    if fingers := list(filter(_FINGER.search, arms[0].joints)):
        raise InputError(
            f"{arms[0].address} moves {fingers[0]} together with the arm; give the gripper a "
            "controller of its own"
        )
    return arms


def find_urdf(scan: Scan, joints: Sequence[str]) -> tuple[str, Urdf] | None:
    """The topic and the model that has all of `joints`."""
    for topic, text in sorted(scan.urdfs.items()):
        urdf = Urdf.from_topic(text, topic)
        if urdf.joints.keys() >= set(joints):
            return topic, urdf
    return None


def find_gripper(scan: Scan, arm: Found, urdf: Urdf | None) -> Found | None:
    """One whose joints are reported and, if there is a model, ride on the arm."""
    controllers = {it.node: it for it in scan.controllers}
    carried = set(scan.joints) - set(arm.joints)
    if urdf:
        carried &= {
            name
            for name, joint in urdf.joints.items()
            if urdf.joints[arm.joints[-1]] in urdf.path_to(joint.parent) and not joint.mimics
        }
    modes = {kind: mode for mode, kind in COMMAND_TYPES.items() if "/action/" in kind}
    found = []
    for action, kind in sorted(action_servers(scan.endpoints)):
        if kind in modes:
            # A gripper's own node, such as Franka's, is not in the manager's list.
            listed = controllers.get(action.rpartition("/")[0])
            joints = (listed.joints if listed else sorted(carried))[:1]
            found.append(Found(modes[kind], action, joints, not listed or listed.state == "active"))
    found += [each for it in scan.controllers for each in _on_topics(scan, it, "position")]
    fitting = [each for each in found if each.joints and carried & set(each.joints)]
    fitting = [each for each in fitting if not set(each.joints) & set(arm.joints)]
    return max(fitting, key=lambda each: each.active, default=None)


def find_wrenches(scan: Scan) -> list[WrenchSighting]:
    """Those that could be measured at the tool, the fittest first. We filter it ourselves."""
    measured = [each for each in scan.wrenches if not _NOT_MEASURED.search(each.topic)]
    return sorted(measured, key=lambda each: ("filtered" in each.topic, -round(each.rate, -1)))


def find_cameras(scan: Scan) -> dict[str, CameraSighting]:
    """One topic of each stream that has frames, raw if that can be read, by a name for it."""
    streams: dict[str, CameraSighting] = {}
    for each in sorted(scan.cameras, key=lambda each: (not each.kind, len(each.topic))):
        if each.rate:
            streams.setdefault(raw_topic(each.topic), each)
    found: dict[str, CameraSighting] = {}
    # A namespace that the arm has too tells no camera from another.
    others = (each.topic for sightings in scan.joints.values() for each in sightings)
    shared = posixpath.commonpath([*streams, *others] or ["/"])
    for topic, each in sorted(streams.items()):
        words = dict.fromkeys(re.findall("[a-z][a-z0-9]*", topic[len(shared) :].lower()))
        camera = "_".join(word for word in words if word not in _NOT_CAMERAS)[:40].rstrip("_")
        suffix = DEPTH if each.kind and is_depth(each.kind) else IMAGE
        names = (
            f"{camera or 'camera'}{number if number > 1 else ''}{suffix}" for number in count(1)
        )
        found[next(name for name in names if name not in found)] = each
    return found


def find_shipped(joints: Sequence[str], urdf: Urdf | None) -> Hardware | None:
    """The shipped hardware profile for an arm of these joints and, if it needs any, these links."""
    for path in sorted(SHIPPED.glob("*.yaml")):
        shipped = load_hardware(path=path)
        if shipped.arm.joints == tuple(joints):
            if not isinstance(shipped.robot, DescribedRobot):
                return shipped
            if urdf and {shipped.base_frame, shipped.robot.tool.body} <= set(urdf.links):
                return shipped
    return None


def guess_base(joints: Sequence[str], urdf: Urdf) -> str:
    fixed = [joint.parent for joint in urdf.path_to(urdf.joints[joints[0]].child)]
    return next((link for link in ("base_link", "base") if link in fixed), fixed[-1])


def guess_tool(joints: Sequence[str], urdf: Urdf) -> str:
    """Of the links that are fixed to the last joint, the one that sounds most like a tool."""
    links = [urdf.joints[joints[-1]].child]
    for link in links:
        below = (joint for joint in urdf.joints.values() if joint.parent == link)
        links += [
            joint.child for joint in below if joint.kind == "fixed" and joint.child not in links
        ]
    named = (link for word in _TOOL_WORDS for link in reversed(links) if word in link.lower())
    return next(named, links[0])


def _on_topics(scan: Scan, controller: Controller, forward_mode: str) -> list[Found]:
    """`controller` as one that takes trajectories, or plain values of the `forward_mode`."""
    heard = {(end.topic, end.type) for end in listeners(scan.endpoints)}
    forwards = all(name.endswith(f"/{forward_mode}") for name in controller.interfaces)
    return [
        Found(mode, topic, controller.joints, controller.state == "active")
        for mode in ("trajectory", *[forward_mode] * forwards)
        if controller.joints
        and (topic := f"{controller.node}/{_ENDINGS[mode]}", COMMAND_TYPES[mode]) in heard
    ]
