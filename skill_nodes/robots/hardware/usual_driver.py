"""The driver that the stand-in plays for an arm that has no hardware profile yet."""

from collections.abc import Iterable

from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.sections import (
    ArmController,
    GripperController,
    Judge,
    Limits,
    WorkspaceBox,
)
from skill_nodes.robots.parts import GRIPPER_PREFIX
from skill_nodes.robots.profile import RobotName, load_profile

_UNUSED_LIMITS = Limits(acceleration=(1,), workspace=WorkspaceBox(low=(-1, -1, 0), high=(1, 1, 1)))
"""Only a bridge keeps limits, and it reads them from the profile that `connect` writes."""


def usual_driver(robot: RobotName, objects: Iterable[str]) -> Hardware:
    """A trajectory controller each for the arm and the gripper, a topic per object, and a judge."""
    profile = load_profile(robot)
    hand, gripper = profile.gripper, None
    if hand.joints:
        gripper = GripperController(
            topic="gripper_controller/joint_trajectory",
            joints=tuple(name.removeprefix(GRIPPER_PREFIX) for name in hand.joints),
            open=hand.open,
            closed=hand.closed,
        )
    joints = tuple(joint.name for joint in profile.joints)
    return Hardware(
        robot=robot,
        base_frame="base_link",
        arm=ArmController(topic="arm_controller/joint_trajectory", joints=joints),
        gripper=gripper,
        objects={name: f"objects/{name}/pose" for name in objects},
        limits=_UNUSED_LIMITS,
        judge=Judge(service="inspection/check"),
    )
