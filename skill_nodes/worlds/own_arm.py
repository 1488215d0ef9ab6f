"""Makes the arm in a user's MJCF or URDF file fit for the servos that every arm gets."""

from typing import Any

import mujoco

from skill_nodes.robots.loading.assembly import assemble
from skill_nodes.robots.model_file import attaching, refusing
from skill_nodes.robots.parts import Assembly, Gripper
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.couplings import hand_coupling
from skill_nodes.worlds.physics_options import PHYSICS_STEP

_USUAL_FORCE, _USUAL_TORQUE = 20.0, 2.0
"""Of fingers that slide, in N, and of those that turn, in N m."""
_SATURATING_TRAVEL = 0.4
"""A finger that is stopped this share of its travel short of the goal pushes with full effort."""
_FINGER_LAG = 0.1
"""The time constant of the fingers, in s."""
_SERVO_LAG = 0.0025
"""In s. A joint gets at least the inertia that makes its servo this slow, or it would chatter."""
_TIMESTEP_BIT = 1
"""In the mask of the options that a file states."""


def own_arm(profile: Profile) -> mujoco.MjSpec:
    """The arm alone, without the file's actuators, sensors, surroundings and most options."""
    model, _ = _repaired(profile)
    for element in (*model.actuators, *model.sensors, *model.keys):
        model.delete(element)
    base = model.body(profile.tool.body)
    while base.parent.name != "world":
        base = base.parent
    paired = {name for pair in model.pairs for name in (pair.geomname1, pair.geomname2)}
    for geom in base.find_all("geom"):
        # It is a collision shape, even if its partner is among the surroundings that are dropped.
        geom.contype |= geom.name in paired
    if (namesake := model.site("tool")) is not None:
        model.delete(namesake)

    for joint in profile.joints:
        # A real arm's controller makes up for its friction, as for gravity.
        hinge = model.joint(joint.name)
        hinge.damping[:], hinge.stiffness[:], hinge.frictionloss = 0, 0, 0
        hinge.armature = max(hinge.armature, joint.servo_gain * _SERVO_LAG)
    _tune_followers(model, profile)
    if profile.gripper.joints:
        _tune_fingers(model, profile)

    arm = mujoco.MjSpec()
    stated = model.authored.option & _TIMESTEP_BIT
    arm.option.timestep = model.option.timestep if stated else PHYSICS_STEP
    with attaching():
        arm.worldbody.add_frame().attach_body(base, "", "")
    return arm


def finger_servo(model: mujoco.MjSpec, gripper: Gripper) -> tuple[float, float]:
    """The effort and the stiffness: the profile's, or usual ones for such fingers."""
    slides = int(model.joint(gripper.joints[0]).type) == int(mujoco.mjtJoint.mjJNT_SLIDE)
    effort = gripper.effort or (_USUAL_FORCE if slides else _USUAL_TORQUE)
    travel = abs(gripper.closed - gripper.open)
    return effort, gripper.stiffness or effort / (_SATURATING_TRAVEL * travel)


def repairs_of(profile: Profile) -> list[str]:
    """A sentence for each repair that the arm's files need to be simulated."""
    return [] if isinstance(profile.model, str) else _repaired(profile)[1]


def _repaired(profile: Profile) -> tuple[mujoco.MjSpec, list[str]]:
    assert isinstance(profile.model, Assembly)
    model, repairs = assemble(profile.model)
    if model.meshes:
        from skill_nodes.worlds.jaws import split_jaws  # It imports SciPy, which is slow.

        repairs += split_jaws(model, profile.gripper.joints + profile.gripper.mirrored)
    return model, repairs


def _tune_followers(model: mujoco.MjSpec, profile: Profile) -> None:
    """Make the arm's mimic joints as rigid as the gears or bars that they stand for."""
    coupled = {joint.name for joint in profile.joints}
    ties = [tie for tie in model.equalities if int(tie.type) == int(mujoco.mjtEq.mjEQ_JOINT)]
    while reached := [tie for tie in ties if coupled & {tie.name1, tie.name2}]:
        for tie in reached:
            ties.remove(tie)
            tie.solref, tie.solimp[:2] = (2 * PHYSICS_STEP, 1), 0.9999
            for name in filter(None, (tie.name1, tie.name2)):
                coupled.add(name)
                joint = model.joint(name)
                joint.damping[:], joint.stiffness[:], joint.frictionloss = 0, 0, 0


def _tune_fingers(model: mujoco.MjSpec, profile: Profile) -> None:
    gripper = profile.gripper
    _, stiffness = finger_servo(model, gripper)
    for name in gripper.mirrored:
        mirror = model.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=gripper.joints[0]
        )
        mirror.data[:2] = 0, -1
    for name in gripper.joints:
        finger = model.joint(name)
        finger.damping[0] = stiffness * _FINGER_LAG
        finger.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
    with attaching(), refusing(f"the {profile.name}"):
        moving = hand_coupling(model.compile(), profile).moving
    for index in moving:  # `effort` is what is left to grip with.
        model.joints[index].frictionloss = 0
    for finger in _hand_joints(model, profile):
        # MuJoCo's couplings and contacts are as soft as the parts are light.
        finger.armature = max(finger.armature, stiffness * _FINGER_LAG**2 / 10)


def _hand_joints(model: mujoco.MjSpec, profile: Profile) -> list[Any]:
    arm = [joint.name for joint in profile.joints]
    below = model.joint(arm[-1]).parent.find_all("joint")
    return [joint for joint in below if joint.name not in arm]
