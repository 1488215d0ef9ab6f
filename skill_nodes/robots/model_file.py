"""Reads an MJCF or URDF file into MuJoCo."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import relative
from skill_nodes.robots.mimics import with_mimics
from skill_nodes.robots.model_xml import read_xml
from skill_nodes.robots.parts import Geometry, Link, Mimic
from skill_nodes.robots.urdf import Urdf

_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def read_model(path: Path) -> mujoco.MjSpec:
    """The model in an MJCF or URDF file. Every link of a URDF stays a body of its own."""
    root = read_xml(path)
    if root.tag == "robot":
        _collide_as_seen(root, path)
    with refusing(path):
        if any(element.tag in ("include", "model") for element in root.iter()):
            if path.suffix != ".xml":
                raise InputError(f"MuJoCo follows includes only in a .xml file; rename {path}")
            return mujoco.MjSpec.from_file(str(path))
        # As text it may have any suffix and any encoding.
        model = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    model.modelfiledir = f"{path.resolve().parent}{os.sep}"
    if root.tag != "robot":
        return model
    for mesh in model.meshes:
        mesh.file = str(_find_mesh(mesh.file, path.parent / model.meshdir))
    compiler = model.compiler
    compiler.fusestatic = compiler.discardvisual = model.strippath = False
    # URDF files are written for planners, which do not mind a missing or impossible inertia.
    compiler.balanceinertia, compiler.boundmass, compiler.boundinertia = True, 1e-3, 1e-7
    return model


def measure_mjcf(path: Path, tool_body: str) -> Geometry:
    """The arm that carries `tool_body`. An MJCF states no speeds."""
    with refusing(path):
        model = read_model(path).compile()
    require_choice("body", tool_body, [model.body(i).name for i in range(1, model.nbody)])
    joints = _joints_above(model, tool_body)
    names = tuple(joint.name for joint in joints)
    every_joint = [model.joint(i).name for i in range(model.njnt)]
    geometry = Geometry(
        names,
        _chain(model, joints, tool_body),
        range={joint.name: tuple(joint.range.tolist()) for joint in joints if joint.limited[0]},
        speed={},
        torque={joint.name: most for joint in joints if (most := _torque(model, joint.id)) > 0},
        other_joints=tuple(name for name in every_joint if name not in names),
    )
    return with_mimics(geometry, mimics_in(model))


def mimics_in(model: mujoco.MjModel) -> dict[str, Mimic]:
    """The linear equalities between two joints, by follower. A URDF's `mimic` becomes one."""
    mimics = {}
    for equality in map(model.eq, range(model.neq)):
        if equality.type[0] != int(mujoco.mjtEq.mjEQ_JOINT) or equality.obj2id[0] < 0:
            continue
        follower, leader = model.joint(equality.obj1id[0]), model.joint(equality.obj2id[0])
        constant, multiplier, *higher = equality.data[:5].tolist()
        if equality.active0[0] and not any(higher):
            # MuJoCo's polynomial counts from each joint's `ref`.
            offset = follower.qpos0[0] + constant - multiplier * leader.qpos0[0]
            mimics[follower.name] = Mimic(leader.name, multiplier, float(offset))
    return mimics


@contextmanager
def refusing(what: object) -> Iterator[None]:
    """Turn MuJoCo's complaint into one line about `what`."""
    try:
        yield
    except ValueError as error:
        complaint = "; ".join(filter(None, str(error).removeprefix("Error: ").splitlines()))
        raise InputError(f"MuJoCo refuses {what}: {complaint}") from error


def _collide_as_seen(robot: ElementTree.Element, path: Path) -> None:
    """Give a URDF's moving parts that have no collision shape those visual ones that will load."""
    urdf = Urdf(robot, str(path))
    parts: dict[str, list[ElementTree.Element]] = {}
    for link in robot.findall("link"):
        above = urdf.path_to(link.get("name", ""))
        if moving := [joint.name for joint in above if joint.kind != "fixed"]:
            parts.setdefault(moving[-1], []).append(link)
    for links in parts.values():
        if all(link.find("collision") is None for link in links):
            for visual in (visual for link in links for visual in link.findall("visual")):
                with suppress(InputError):
                    for mesh in visual.iter("mesh"):
                        _find_mesh(mesh.get("filename", ""), path.parent)
                    visual.tag = "collision"


def _find_mesh(name: str, folder: Path) -> Path:
    """`package://` is sought around the file, and then in the sourced ROS workspaces."""
    places = [folder / name.removeprefix("file://")]
    if name.startswith("package://"):
        package, _, rest = name.removeprefix("package://").partition("/")
        near = [folder.resolve(), *folder.resolve().parents]
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        shared = [Path(prefix, "share") for prefix in prefixes]
        places = [place / package / rest for place in (*near, *shared)]
        places += [place / rest for place in near[:3]]  # A package in a folder of another name.
    found = next((place for place in places if place.is_file()), None)
    if found is None:
        raise InputError(f"the mesh {name} is not there; put it in {folder}", ("model",))
    if found.suffix.lower() not in (".stl", ".obj", ".msh"):
        raise InputError(f"MuJoCo cannot collide with {found}; convert it to STL", ("model",))
    return found.resolve()


def _joints_above(model: mujoco.MjModel, tool_body: str) -> list[Any]:
    joints: list[Any] = []
    body = model.body(tool_body)
    while body.id:
        joints[:0] = [model.joint(body.jntadr[0] + i) for i in range(body.jntnum[0])]
        body = model.body(body.parentid[0])
    if not joints:
        raise InputError(f"no joint moves {tool_body!r}; name the body of the hand", ("tool",))
    for joint in joints:
        if joint.type[0] not in (_HINGE, _SLIDE) or not joint.name:
            problem = f"the joint of body {model.body(joint.bodyid[0]).name!r} cannot be driven"
            raise InputError(f"{problem}; an arm is a fixed base with named hinges and slides")
    return joints


def _chain(model: mujoco.MjModel, joints: list[Any], tool_body: str) -> tuple[Link, ...]:
    data = mujoco.MjData(model)
    data.qpos[[joint.qposadr[0] for joint in joints]] = 0
    mujoco.mj_kinematics(model, data)
    poses = [[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]]
    for joint in joints:
        rotation = np.empty(4)
        mujoco.mju_quatZ2Vec(rotation, data.xaxis[joint.id])
        poses.append([*data.xanchor[joint.id].tolist(), *rotation.tolist()])
    poses.append([*data.body(tool_body).xpos.tolist(), *data.body(tool_body).xquat.tolist()])
    slides = [bool(joint.type[0] == _SLIDE) for joint in joints] + [False]
    steps = zip(map(relative, poses[1:], poses), slides, strict=True)
    return tuple(Link(position=to, rotation=turn, slides=slide) for (to, turn), slide in steps)


def _torque(model: mujoco.MjModel, joint: int) -> float:
    """The joint's own limit, or else the most that its actuators give. Zero if nothing says."""
    if model.jnt_actfrclimited[joint]:
        return float(model.jnt_actfrcrange[joint, 1])
    limits = [0.0]
    for actuator in map(model.actuator, range(model.nactuator)):
        if actuator.trntype[0] == int(mujoco.mjtTrn.mjTRN_JOINT) and actuator.trnid[0] == joint:
            is_motor = actuator.biastype[0] == int(mujoco.mjtBias.mjBIAS_NONE)
            by_control = actuator.ctrllimited[0] * actuator.ctrlrange[1] * actuator.gainprm[0]
            by_force = actuator.forcelimited[0] * actuator.forcerange[1]
            limits.append(abs(float((by_force or is_motor * by_control) * actuator.gear[0])))
    return max(limits)
