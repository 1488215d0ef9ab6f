"""A torque-driven Jaco of capsules and boxes on a pedestal, with a cube or a ball."""

import math
from typing import Any

import mujoco
import numpy as np

from skill_nodes.worlds.task import add_camera

PEDESTAL_HEIGHT = 0.25
OFFSETS = 0.154, 0.119, 0.41, 0.207, 0.074, 0.074
"""From each joint's predecessor to the joint, in m."""
WRIST_BEND = math.radians(55)
HOME = 0.695, 1.076, 1.678, -1.433, 2.667, 0.833
"""How far each joint is turned from the upright arm when it reads zero, in rad."""
GEARS = 50, 100, 100, 50, 50, 50, 10, 10, 10
HAND_GEOMS = "palm", "finger_1", "finger_2", "finger_3"
CUBE_HALF_SIDE, BALL_RADIUS = 0.03, 0.04
TARGET = 0.4, 2.0, 1.2
TARGET_RADIUS = 0.2

_LINKS = (  # Name, radius and mass.
    ("shoulder", 0.045, 0.55),
    ("upper_arm", 0.04, 1.76),
    ("forearm", 0.035, 0.68),
    ("wrist_1", 0.032, 0.24),
    ("wrist_2", 0.032, 0.24),
)
_HAND_MASS = 0.62
_LIMITS = {2: math.radians(133), 3: math.radians(161)}
_FINGER_ROOTS = (0.045, 0.0, 0.1), (-0.045, 0.018, 0.1), (-0.045, -0.018, 0.1)
_FINGER_LENGTH, _FINGER_SPLAY = 0.065, 0.45
_BOUNCY, _HALF_BOUNCY = (0.02, 0.1), (0.02, 0.55)
"""MuJoCo's `solref` between two bouncy things, and its mean with that of an ordinary one."""
_FIRM = 0.01, 1.0
"""With MuJoCo's default, a thrown cube would sink into the palm by more than half its size."""
_BALL_FRICTION = 5, 5, 0, 0, 0
_DARK, _LIGHT, _ORANGE = (0.2, 0.21, 0.24, 1), (0.78, 0.8, 0.83, 1), (0.95, 0.45, 0.1, 1)
_SHADES = _DARK, _LIGHT
_GEOM = mujoco.mjtGeom
_PARTS = "upper_arm", "forearm", "wrist_1", "wrist_2", "neck", *HAND_GEOMS
"""What can reach the floor."""
_MOUNT = "pedestal", "base", "shoulder"


def cube_scene() -> mujoco.MjSpec:
    scene = _arm_on_floor(eye=(2.1, 0.9, 1.05), looking_at=(0.25, 0.6, 0.55))
    cube = scene.worldbody.add_body(name="object", pos=(0.55, 0.25, CUBE_HALF_SIDE))
    cube.add_freejoint()
    cube.add_geom(
        name="object", type=_GEOM.mjGEOM_BOX, size=[CUBE_HALF_SIDE] * 3, mass=0.216, rgba=_ORANGE
    )
    _let_touch(scene, "object", ("floor", *_MOUNT, *_PARTS), solref=_FIRM)
    return scene


def ball_scene() -> mujoco.MjSpec:
    """The ball slides along x, y and z, and cannot turn."""
    scene = _arm_on_floor(eye=(3.2, -0.3, 1.4), looking_at=(0.3, 0.8, 1.0))
    world = scene.worldbody
    world.add_geom(
        name="wall",
        type=_GEOM.mjGEOM_BOX,
        pos=(TARGET[0], TARGET[1] + 0.1, 1.1),
        size=(1.2, 0.1, 1.1),
        rgba=_LIGHT,
    )
    world.add_geom(
        type=_GEOM.mjGEOM_CYLINDER,
        pos=TARGET,
        size=(TARGET_RADIUS, 0.002, 0),
        quat=_turn(0, math.pi / 2),
        rgba=(0.85, 0.15, 0.15, 1),
    )
    ball = world.add_body(name="object")
    for axis in np.eye(3):
        ball.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
    ball.add_geom(name="object", size=[BALL_RADIUS] * 3, mass=0.268, rgba=_ORANGE)
    _let_touch(scene, "object", ("floor", "wall"), friction=_BALL_FRICTION, solref=_BOUNCY)
    _let_touch(scene, "object", (*_MOUNT, *_PARTS), friction=_BALL_FRICTION, solref=_HALF_BOUNCY)
    return scene


def _let_touch(scene: mujoco.MjSpec, geom: str, others: tuple[str, ...], **how: Any) -> None:
    for other in others:
        scene.add_pair(geomname1=geom, geomname2=other, **how)


def _arm_on_floor(eye: tuple[float, ...], looking_at: tuple[float, ...]) -> mujoco.MjSpec:
    scene = mujoco.MjSpec()
    scene.compiler.degree = False
    scene.option.timestep = 0.002
    # With the default cone, a ball with so much friction never comes to rest.
    scene.option.cone, scene.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    # Listing the pairs that can touch is faster than letting MuJoCo search for them.
    scene.default.geom.contype = scene.default.geom.conaffinity = 0
    _add_surroundings(scene)
    add_camera(scene, eye, looking_at)
    hand = _add_links(scene)
    hand.add_geom(
        name="palm",
        type=_GEOM.mjGEOM_BOX,
        pos=(0, 0, 0.07),
        size=(0.045, 0.034, 0.03),
        mass=_HAND_MASS * 2 / 3,
        rgba=_DARK,
    )
    _add_capsule(hand, (0, 0, 0.04), 0.032, name="neck", mass=_HAND_MASS / 3, rgba=_DARK)
    for name, root in zip(HAND_GEOMS[1:], _FINGER_ROOTS, strict=True):
        outward = math.copysign(1, root[0])
        finger = hand.add_body(name=name, pos=root, quat=_turn(1, outward * _FINGER_SPLAY))
        _add_joint(finger, name, axis=(0, -outward, 0), range=(0, 0.7))
        _add_capsule(finger, (0, 0, _FINGER_LENGTH), 0.009, name=name, mass=0.04, rgba=_LIGHT)
    _let_touch(scene, "floor", _PARTS)
    # The links that the joints' ranges let meet. Those of the wrist overlap at home.
    for link in (*_MOUNT, "upper_arm"):
        _let_touch(scene, link, _PARTS[1 + (link == "upper_arm") :])
    for joint, gear in zip(scene.joints, GEARS, strict=True):
        motor = scene.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.gear[0], motor.ctrlrange = gear, (-1, 1)
    return scene


def _add_links(scene: mujoco.MjSpec) -> mujoco.MjsBody:
    """The arm is described upright. Returns its last link."""
    body = scene.worldbody.add_body(name="base", pos=(0, 0, PEDESTAL_HEIGHT))
    _add_capsule(body, (0, 0, OFFSETS[0]), 0.048, name="base", rgba=_DARK)
    for number, (offset, home) in enumerate(zip(OFFSETS, HOME, strict=True), start=1):
        bend = WRIST_BEND if number >= 5 else 0.0
        place = offset * math.sin(bend / 2), 0, offset * math.cos(bend / 2)
        if number > 1:
            name, radius, mass = _LINKS[number - 2]
            _add_capsule(body, place, radius, name=name, mass=mass, rgba=_SHADES[number % 2])
        body = body.add_body(name=f"link_{number}", pos=place, quat=_turn(1, bend))
        limit = _LIMITS.get(number)
        turning = {"axis": (0, 1, 0), "range": (-limit - home, limit - home)} if limit else {}
        _add_joint(body, f"joint_{number}", ref=-home, **turning)
    return body


def _add_surroundings(scene: mujoco.MjSpec) -> None:
    picture = {"width": 256, "height": 256}
    scene.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=(0.55, 0.68, 0.85),
        rgb2=(0.95, 0.96, 0.98),
        **picture,
    )
    scene.add_texture(
        name="tiles",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=(0.5, 0.55, 0.6),
        rgb2=(0.56, 0.61, 0.66),
        **picture,
    )
    tiles = scene.add_material(name="tiles", texrepeat=(2, 2), texuniform=True)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    scene.visual.headlight.ambient = 0.3, 0.3, 0.3
    world = scene.worldbody
    world.add_light(pos=(1.5, -0.5, 4), dir=(-0.3, 0.25, -1), diffuse=(0.5, 0.5, 0.5))
    world.add_geom(name="floor", type=_GEOM.mjGEOM_PLANE, size=(0, 0, 1), material="tiles")
    world.add_geom(
        name="pedestal",
        type=_GEOM.mjGEOM_CYLINDER,
        fromto=(0, 0, 0, 0, 0, PEDESTAL_HEIGHT),
        size=(0.07, 0, 0),
        rgba=_LIGHT,
    )


def _add_joint(body: mujoco.MjsBody, name: str, **how: Any) -> None:
    body.add_joint(name=name, damping=0.2, armature=0.01, **how)


def _add_capsule(body: mujoco.MjsBody, end: tuple[float, ...], radius: float, **how: Any) -> None:
    body.add_geom(type=_GEOM.mjGEOM_CAPSULE, fromto=(0, 0, 0, *end), size=(radius, 0, 0), **how)


def _turn(axis: int, angle: float) -> tuple[float, ...]:
    """The quaternion of a turn about x, y or z."""
    return math.cos(angle / 2), *(math.sin(angle / 2) * np.eye(3)[axis])
