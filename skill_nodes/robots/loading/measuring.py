"""Measures the chain from an arm's base to its tool. URDF files need no MuJoCo and no meshes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from skill_nodes.errors import InputError, require_choice, within
from skill_nodes.options.poses import Pose, compose
from skill_nodes.robots.model_xml import read_xml
from skill_nodes.robots.parts import GRIPPER_PREFIX, Assembly, Geometry, StatedFrame, Tool
from skill_nodes.robots.urdf import Urdf


class ModelTree(Protocol):
    """One model file, of either format."""

    @property
    def movable_joints(self) -> list[str]: ...

    def locate(self, place: StatedFrame) -> Tool:
        """`place` in a body."""

    def fixed_pose(self, body: str) -> Pose | None:
        """In the file's frame. None if a joint moves it."""

    def measure(self, tool: str) -> Geometry:
        """The arm that carries the body `tool`."""


def measure(files: Assembly, place: StatedFrame, fingers: Collection[str]) -> tuple[Geometry, Tool]:
    """The arm, and the tool at `place`, which is then given in a body of the arm's own file.

    That is the body that a driver knows too, whether or not its URDF has the gripper.

    Args:
        fingers: Joints that the files must have, besides the arm's.
    """
    arm, gripper = _describe(files.model, files.arguments), files.gripper
    if gripper is None:
        tool = arm.locate(place)
        geometry = arm.measure(tool.body)
        others = list(geometry.other_joints)
    else:
        flange = arm.locate(gripper.at)
        if (place.site or place.body).startswith(GRIPPER_PREFIX):
            inside = _in_gripper(_describe(gripper.model, gripper.arguments), place)
            tool = Tool.at(flange.body, compose(flange.pose, inside))
        else:
            try:
                tool = arm.locate(place)
            except InputError as error:
                name = GRIPPER_PREFIX + (place.site or place.body)
                raise InputError(f"{error}; in the gripper it is {name}", error.trail) from error
        geometry = arm.measure(tool.body)
        if arm.measure(flange.body).joints != geometry.joints:
            problem = f"a joint lies between the tool and the gripper at {flange.body!r}"
            raise InputError(f"{problem}; give both on the arm's last link", ("tool",))
        if find_spec("mujoco") or read_xml(gripper.model, gripper.arguments).tag == "robot":
            own = _describe(gripper.model, gripper.arguments).movable_joints
            others = [GRIPPER_PREFIX + name for name in own]
        else:  # Only a simulation uses these names: a hardware profile has its own.
            others = list(fingers)
    for finger in fingers:
        require_choice("gripper joint", finger, others)
    return geometry, tool


def _in_gripper(hand: ModelTree, place: StatedFrame) -> Pose:
    body, site = (name.removeprefix(GRIPPER_PREFIX) for name in (place.body, place.site))
    try:
        tool = hand.locate(replace(place, body=body, site=site))
    except InputError as error:
        raise within("in the gripper's model", error, "tool") from error
    if (pose := hand.fixed_pose(tool.body)) is None:
        problem = f"a joint of the gripper moves {place.site or place.body!r}"
        raise InputError(f"{problem}; give the tool in the gripper's base", ("tool",))
    return compose(pose, tool.pose)


def _describe(path: Path, arguments: Mapping[str, str]) -> ModelTree:
    root = read_xml(path, arguments)
    if root.tag == "robot":
        return Urdf(root, str(path))
    if find_spec("mujoco") is None:
        raise InputError(
            f"only MuJoCo can read {path}; run `pip install mujoco`, give the tool in a link of a "
            "URDF, or let `skill-nodes connect` write a hardware profile that uses the driver's "
            "own model",
            ("model",),
        )
    from skill_nodes.robots.model_file import MjcfModel, read_robot

    return MjcfModel(read_robot(path, arguments, []), path)
