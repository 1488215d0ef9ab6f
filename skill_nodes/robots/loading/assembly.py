"""Makes one MuJoCo model of an arm and the gripper at its flange."""

import mujoco

from skill_nodes.errors import InputError
from skill_nodes.robots.model_file import MjcfModel, attaching, read_robot, refusing
from skill_nodes.robots.parts import GRIPPER_PREFIX, Assembly, GripperModel

_FREE = int(mujoco.mjtJoint.mjJNT_FREE)


def assemble(files: Assembly) -> tuple[mujoco.MjSpec, list[str]]:
    """The model, not yet compiled, and a sentence for each repair that its files needed.

    The arm's file keeps all that it has. Each name of the gripper's gets `GRIPPER_PREFIX`.
    """
    repairs: list[str] = []
    arm = read_robot(files.model, files.arguments, repairs)
    notes = [f"{files.model.name}: {repair}" for repair in repairs]
    if gripper := files.gripper:
        repairs = []
        hand = _hand(gripper, repairs)
        flange = MjcfModel(arm, files.model).locate(gripper.at)
        frame = arm.body(flange.body).add_frame(pos=flange.position, quat=flange.rotation)
        with attaching(), refusing(f"{gripper.model} at the flange of {files.model}"):
            arm.attach(hand, prefix=GRIPPER_PREFIX, frame=frame)
        notes += [f"{gripper.model.name}: {repair}" for repair in repairs]
    return arm, list(dict.fromkeys(notes))


def _hand(gripper: GripperModel, repairs: list[str]) -> mujoco.MjSpec:
    """The gripper without its surroundings. Its file's origin will lie at the flange."""
    hand = read_robot(gripper.model, gripper.arguments, repairs)
    if all(int(joint.type) == _FREE for joint in hand.joints):
        raise InputError(f"{gripper.model} has no joint that could move a finger", ("model",))
    for key in hand.keys:
        hand.delete(key)
    for root in hand.worldbody.bodies:
        free = [joint for joint in root.joints if int(joint.type) == _FREE]
        if root.mocap or (free and len(root.find_all("joint")) == len(free)):
            hand.delete(root)  # A target to drag it by, or an object to pick.
        elif free:
            hand.delete(free[0])
            repairs.append(f"fixed the floating {root.name} to the flange")
    for part in (*hand.worldbody.lights, *filter(_is_floor, hand.worldbody.geoms)):
        hand.delete(part)
    return hand


def _is_floor(geom: mujoco.MjsGeom) -> bool:
    return int(geom.type) == int(mujoco.mjtGeom.mjGEOM_PLANE)
