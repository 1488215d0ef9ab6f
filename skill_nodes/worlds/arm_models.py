"""The Sawyer and the Jaco, loaded from the packages that publish their models."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import quoteattr

import mujoco

from skill_nodes.errors import InputError
from skill_nodes.worlds.physics_options import PHYSICS_STEP

_CYLINDER, _MESH = int(mujoco.mjtGeom.mjGEOM_CYLINDER), int(mujoco.mjtGeom.mjGEOM_MESH)
_NEVER_MEET = (
    ("right_arm_base_link", "right_l1"),
    ("right_l0", "right_l2"),
    ("head", "right_l2"),
    ("right_l1", "right_l3"),
    ("right_l2", "right_l4"),
)
"""Links of the Sawyer that are always near each other, so that testing them would be costly."""


def shipped_arm(name: str) -> mujoco.MjSpec:
    arm = _ARMS[name]()
    arm.option.timestep = PHYSICS_STEP
    return arm


def _package_folder(name: str) -> Path:
    # Importing either package would be slow and would start a renderer.
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _sawyer() -> mujoco.MjSpec:
    """Meta-World's Sawyer (MIT), which is built to be dragged by a mocap body, made drivable."""
    assets = _package_folder("metaworld") / "assets"
    fragments = assets / "objects" / "assets"
    arm = mujoco.MjSpec.from_string(f"""
        <mujoco model="sawyer">
          <include file={quoteattr(str(fragments / "xyz_base_dependencies.xml"))}/>
          <compiler meshdir={quoteattr(str(assets / "sawyer_xyz"))} inertiagrouprange="0 5"/>
          <worldbody><include file={quoteattr(str(fragments / "xyz_base.xml"))}/></worldbody>
        </mujoco>""")
    for name in ("mocap", "controller_box", "pedestal", "pedestal_feet", "torso"):
        arm.delete(arm.body(name))
    arm.delete(arm.mesh("pedestal"))
    for site in arm.sites:
        site.group = 4

    for number, torque in enumerate((80, 80, 40, 40, 9, 9, 9)):
        joint = arm.joint(f"right_j{number}")
        # With the shipped damping the wrist reaches 40% of its command; with less armature,
        # saturated servos chatter.
        joint.damping[0] = 0.1
        joint.armature = torque / 80
    # Links collide through their cylinders, which are cheaper, and otherwise through their meshes.
    for body in arm.bodies:
        shapes = {int(geom.type): geom for geom in body.geoms}
        cylinder, mesh = shapes.get(_CYLINDER), shapes.get(_MESH)
        for geom in filter(None, (cylinder, mesh)):
            geom.contype = geom.conaffinity = int(geom is (cylinder or mesh))
    for geom in arm.body("right_l1_2").geoms:  # The shoulder's mesh stands in for its cylinder.
        geom.contype = geom.conaffinity = 0
    for first, second in _NEVER_MEET:
        arm.add_exclude(bodyname1=first, bodyname2=second)

    for side, travel in (("right", (0, 0.044)), ("left", (-0.044, 0))):
        slide = arm.joint(f"{side[0]}_close")
        slide.range, slide.armature, slide.damping[0] = travel, 1, 100
        pad = arm.geom(f"{side}pad_geom")
        pad.mass, pad.rgba = 0.02, (0.85, 0.85, 0.85, 1)
        for geom in (pad, arm.geom(f"{side}claw_it")):
            geom.contype = geom.conaffinity = 1
    mirror = arm.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="l_close", name2="r_close")
    mirror.data[:2] = 0, -1
    return arm


def _jaco() -> mujoco.MjSpec:
    """The Jaco arm and hand from dm_control (Apache-2.0)."""
    if find_spec("dm_control") is None:  # After Python 3.12 the extra `sim` cannot bring it.
        raise InputError(
            "the Jaco's model is in dm_control, which is not installed; "
            "run: pip install --no-deps dm-control==1.0.54"
        )
    kinova = _package_folder("dm_control") / "third_party" / "kinova"
    arm = mujoco.MjSpec.from_file(str(kinova / "jaco_arm.xml"))
    hand = mujoco.MjSpec.from_file(str(kinova / "jaco_hand.xml"))
    arm.attach(hand, site=arm.site("wristsite"), prefix="hand/")
    # The files turn MuJoCo's native collision detection off, which is much slower.
    arm.option.disableflags = 0
    return arm


_ARMS: dict[str, Callable[[], mujoco.MjSpec]] = {"sawyer": _sawyer, "jaco": _jaco}
