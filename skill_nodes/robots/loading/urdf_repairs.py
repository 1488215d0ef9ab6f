"""Rewrites a URDF's tree in memory, where MuJoCo would refuse it or simulate another robot."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from skill_nodes.errors import InputError
from skill_nodes.robots.loading.meshes import has_volume
from skill_nodes.robots.loading.packages import find_mesh
from skill_nodes.robots.urdf import Urdf

_FOR_OTHERS = ("gazebo", "ros2_control", "transmission")
_INERTIA = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")


def repair_urdf(robot: Element, path: Path, repairs: list[str]) -> None:
    urdf = Urdf(robot, str(path))
    _refuse_gazebo_loops(robot, urdf)
    if blocks := [tag for tag in _FOR_OTHERS if robot.find(tag) is not None]:
        repairs.append(f"left out the blocks {', '.join(f'<{tag}>' for tag in blocks)}")
    for block in [element for element in robot if element.tag in _FOR_OTHERS]:
        robot.remove(block)
    for link in robot.findall("link"):
        _complete_inertial(link)
        _drop_empty_shapes(link, repairs)
    _collide_as_seen(robot, urdf, path.parent, repairs)
    _free_followers(robot, urdf, repairs)


def _refuse_gazebo_loops(robot: Element, urdf: Urdf) -> None:
    """A URDF is a tree, so some close a linkage with a joint that only Gazebo sees."""
    for joint in robot.findall("gazebo/joint"):
        ends = [joint.findtext(end, "").strip() for end in ("parent", "child")]
        if set(ends) <= set(urdf.links):
            loop = set(urdf.path_to(ends[0])) ^ set(urdf.path_to(ends[1]))
            if sum(part.kind != "fixed" and not part.mimics for part in loop) > 1:
                raise InputError(
                    f"the <gazebo> joint {joint.get('name')!r} closes a loop in {urdf.source}, "
                    "which is not simulated; give the loop's passive joints a <mimic>",
                    ("model",),
                )


def _complete_inertial(link: Element) -> None:
    """What is left out, or is no finite number, becomes zero. That is then mended and reported."""
    for inertial in link.findall("inertial"):
        if inertial.find("mass") is None:
            link.remove(inertial)
            continue
        if inertial.find("inertia") is None:
            SubElement(inertial, "inertia")
        for tag, names in (("mass", ("value",)), ("inertia", _INERTIA)):
            for element in inertial.findall(tag):
                if not all(map(math.isfinite, _numbers(element, *names))):
                    element.attrib.clear()
                element.attrib = dict.fromkeys(names, "0") | element.attrib


def _drop_empty_shapes(link: Element, repairs: list[str]) -> None:
    for shape in (*link.findall("collision"), *link.findall("visual")):
        form = shape.find("geometry/*")
        if form is None or 0 in _numbers(form, "size", "radius", "length"):
            link.remove(shape)
            repairs.append(f"left out a <{shape.tag}> of no size in {link.get('name')}")


def _numbers(element: Element, *attributes: str) -> Iterator[float]:
    for name in attributes:
        for word in element.get(name, "").split():
            try:
                yield float(word)
            except ValueError:
                problem = f"<{element.tag} {name}> takes numbers, not {element.get(name)!r}"
                raise InputError(problem, ("model",)) from None


def _collide_as_seen(robot: Element, urdf: Urdf, folder: Path, repairs: list[str]) -> None:
    """Give the moving parts that have no collision shape those visual ones that will load."""
    parts: dict[str, list[Element]] = {}
    for link in robot.findall("link"):
        above = urdf.path_to(link.get("name", ""))
        if moving := [joint.name for joint in above if joint.kind != "fixed"]:
            parts.setdefault(moving[-1], []).append(link)
    bare = [
        link
        for links in parts.values()
        if all(link.find("collision") is None for link in links)
        for link in links
    ]
    for link in bare:
        for visual in link.findall("visual"):
            names = [mesh.get("filename", "") for mesh in visual.iter("mesh")]
            try:
                if all(has_volume(find_mesh(name, folder, [])) for name in names):
                    visual.tag = "collision"
            except InputError as error:
                repairs.append(f"left out a <visual> of {link.get('name')}: {error}")
    if solid := [link.get("name", "") for link in bare if link.find("collision") is not None]:
        repairs.append(f"took the visual shapes to collide with for {', '.join(solid)}")


def _free_followers(robot: Element, urdf: Urdf, repairs: list[str]) -> None:
    """Drop the limits of a mimic joint that forbid its leader to move, as with a wrong sign."""
    freed = []
    for element in robot.findall("joint"):
        joint = urdf.joints[element.get("name", "")]
        if joint.mimics is None:
            continue
        name, multiplier, offset = joint.mimics
        if (leader := urdf.joints.get(name)) is None:
            if joint.kind != "fixed":
                problem = f"{joint.name} mimics {name!r}, which is no joint of {urdf.source}"
                raise InputError(problem, ("model",))
        elif joint.range and leader.range and multiplier:
            low, high = sorted(multiplier * end + offset for end in leader.range)
            if min(high, joint.range[1]) - max(low, joint.range[0]) < 0.1 * (high - low):
                for limit in element.findall("limit"):
                    limit.attrib.pop("lower", None)
                    limit.attrib.pop("upper", None)
                freed.append(joint.name)
    if freed:
        repairs.append(f"dropped the limits that contradict the <mimic> of {', '.join(freed)}")
