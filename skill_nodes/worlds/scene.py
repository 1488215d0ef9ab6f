"""Assembles an arm, its servos and sensors, a table and a task into one MuJoCo model."""

from typing import Any

import mujoco

from skill_nodes.errors import InputError, require_choice, within
from skill_nodes.robots.model_file import attaching, refusing
from skill_nodes.robots.parts import UNLIMITED
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.arm_models import shipped_arm
from skill_nodes.worlds.couplings import hand_coupling, require_free_joints
from skill_nodes.worlds.looks import PATTERN, SKY
from skill_nodes.worlds.mujoco_sensors import carry_over
from skill_nodes.worlds.own_arm import finger_servo, own_arm
from skill_nodes.worlds.physics_options import open_options, settle_options
from skill_nodes.worlds.sensor_sources import declared_sensors
from skill_nodes.worlds.solids import exclude_overlaps, make_solid, require_solid_fingers
from skill_nodes.worlds.task import Task, add_solid, fit


def build_scene(profile: Profile, task: Task) -> mujoco.MjModel:
    """The arm's base is the origin, and the table top is the plane z = 0.

    Actuators are the arm's joints, then the fingers. Sensors are the observations in the order of
    `Profile.world_spec`, up to the Jacobian. The task's own follow those.
    """
    scene = _arm_on_table(profile)
    _add_sensors(scene, profile, task)
    fit(task, profile.workspace)
    with attaching():
        _add_task(scene, task)
        native = [sensor.mujoco for sensor in declared_sensors(profile, task).values()]
        carry_over(scene, profile, [*filter(None, native)])
        with refusing(f"the {profile.name} in the scene of {type(task).__name__}"):
            model = scene.compile()
    # Set after compiling, because a model file may count in degrees.
    for joint in profile.joints:
        hinge = model.joint(joint.name)
        if joint.range != UNLIMITED:
            hinge.limited, hinge.range = True, joint.range
    return model


def _arm_on_table(profile: Profile) -> mujoco.MjSpec:
    scene = shipped_arm(profile.model) if isinstance(profile.model, str) else own_arm(profile)
    make_solid(scene)
    _add_servos(scene, profile)
    tool = profile.tool
    scene.body(tool.body).add_site(name="tool", pos=tool.position, quat=tool.rotation, group=4)
    _add_table(scene)
    with attaching(), refusing(f"the {profile.name}"):
        model = scene.compile()
    require_solid_fingers(model, hand_coupling(model, profile).joints)
    require_free_joints(model, profile)
    exclude_overlaps(scene, model, profile)
    return scene


def _add_task(scene: mujoco.MjSpec, task: Task) -> None:
    try:
        open_options(scene)
        task.build(scene)
        settle_options(scene)
        if isinstance(task.objects, str):
            raise InputError(f"`objects` must be a list of names, such as [{task.objects!r}]")
        for name in task.objects:
            require_choice("body", name, [body.name for body in scene.bodies if body.name])
    except Exception as error:
        raise within(f"task {type(task).__name__}", error) from error


def _add_servos(scene: mujoco.MjSpec, profile: Profile) -> None:
    # Real arms compensate gravity in their own controllers.
    for body in scene.bodies[1:]:
        body.gravcomp = 1
    for joint in profile.joints:
        hinge = scene.joint(joint.name)
        hinge.actgravcomp = True
        hinge.actfrclimited = mujoco.mjtLimited.mjLIMITED_TRUE
        hinge.actfrcrange = -joint.torque, joint.torque
        servo = _add_actuator(scene, joint.name, ctrlrange=(-joint.speed, joint.speed))
        servo.set_to_velocity(kv=joint.servo_gain)

    gripper = profile.gripper
    for name in gripper.joints:
        effort, stiffness = finger_servo(scene, gripper)
        servo = _add_actuator(scene, name, ctrlrange=(0, 1), forcerange=(-effort, effort))
        # A position servo whose control runs from 0 at `open` to 1 at `closed`.
        servo.set_to_position(kp=stiffness)
        servo.gainprm[0] = stiffness * (gripper.closed - gripper.open)
        servo.biasprm[0] = stiffness * gripper.open


def _add_actuator(scene: mujoco.MjSpec, joint: str, **ranges: tuple[float, float]) -> Any:
    return scene.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, **ranges)


def _add_table(scene: mujoco.MjSpec) -> None:
    add_solid(
        scene.worldbody,
        name="table",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(1.5, 1.5, 0.1),
        rgba=(0.82, 0.8, 0.76, 1),
    )
    scene.worldbody.add_light(pos=(1.2, -0.6, 2), dir=(-0.4, 0.3, -1), diffuse=(0.6, 0.6, 0.6))
    scene.add_texture(
        name=PATTERN,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=(1, 1, 1),
        rgb2=(1, 1, 1),
        width=8,
        height=8,
    )
    scene.add_material(name=PATTERN).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = PATTERN
    scene.add_texture(
        name=SKY,
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=(0.93, 0.95, 0.97),
        rgb2=(0.93, 0.95, 0.97),
        width=8,
        height=8,
    )
    scene.visual.headlight.ambient = (0.35, 0.35, 0.35)


def _add_sensors(scene: mujoco.MjSpec, profile: Profile, task: Task) -> None:
    sensor, kind = mujoco.mjtSensor, mujoco.mjtObj
    for reading in (sensor.mjSENS_JOINTPOS, sensor.mjSENS_JOINTVEL):
        for joint in profile.joints:
            scene.add_sensor(type=reading, objtype=kind.mjOBJ_JOINT, objname=joint.name)

    if fingers := profile.gripper.joints:
        mean = scene.add_tendon(name="gripper_position")
        for name in fingers:
            mean.wrap_joint(name, 1 / len(fingers))
        scene.add_sensor(type=sensor.mjSENS_TENDONPOS, objtype=kind.mjOBJ_TENDON, objname=mean.name)

    frames = [(kind.mjOBJ_SITE, "tool"), *((kind.mjOBJ_XBODY, name) for name in task.objects)]
    for frame_kind, name in frames:
        for reading in (sensor.mjSENS_FRAMEPOS, sensor.mjSENS_FRAMEQUAT):
            scene.add_sensor(type=reading, objtype=frame_kind, objname=name)
