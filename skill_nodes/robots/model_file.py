"""Reads an MJCF, URDF or xacro file into MuJoCo."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import Pose, compose, relative
from skill_nodes.robots.loading.inertias import bound_masses, mend_inertias
from skill_nodes.robots.loading.meshes import load_meshes
from skill_nodes.robots.loading.urdf_repairs import repair_urdf
from skill_nodes.robots.mimics import with_mimics
from skill_nodes.robots.model_xml import read_xml
from skill_nodes.robots.parts import Geometry, Link, Mimic, StatedFrame, Tool

_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def read_model(
    path: Path, arguments: Mapping[str, str] | None = None, repairs: list[str] | None = None
) -> mujoco.MjSpec:
    """The model in a file. Every link of a URDF stays a body of its own.

    Args:
        arguments: For a xacro file.
        repairs: Gets a sentence for each repair that the model needs.
    """
    root, repairs = read_xml(path, arguments), [] if repairs is None else repairs
    if root.tag == "robot":
        repair_urdf(root, path, repairs)
    with refusing(path), _noting(repairs):
        if any(element.tag in ("include", "model") for element in root.iter()):
            if path.suffix != ".xml":
                raise InputError(f"MuJoCo follows includes only in a .xml file; rename {path}")
            model = mujoco.MjSpec.from_file(str(path))
        else:  # As text it may have any suffix and any encoding.
            model = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
            model.modelfiledir = f"{path.resolve().parent}{os.sep}"
    if root.tag == "robot":
        model.compiler.fusestatic = model.compiler.discardvisual = model.strippath = False
        bound_masses(model, repairs)
    load_meshes(model, path.parent, repairs, all_required=root.tag == "robot")
    return model


def read_robot(path: Path, arguments: Mapping[str, str], repairs: list[str]) -> mujoco.MjSpec:
    """An arm or a gripper. Unlike a scene's, its inertias are seldom the user's own work."""
    model = read_model(path, arguments, repairs)
    mend_inertias(model, repairs)
    return model


class MjcfModel:
    """What MuJoCo makes of the file `source`. It answers as a `Urdf` does."""

    def __init__(self, spec: mujoco.MjSpec, source: Path) -> None:
        with refusing(source), attaching():
            self._model = spec.compile()

    @property
    def movable_joints(self) -> list[str]:
        return [self._model.joint(i).name for i in range(self._model.njnt)]

    def locate(self, place: StatedFrame) -> Tool:
        model = self._model
        if not place.site:
            require_choice("body", place.body, [model.body(i).name for i in range(1, model.nbody)])
            return place.in_body()
        sites = (model.site(i).name for i in range(model.nsite))
        require_choice("site", place.site, list(filter(None, sites)))
        site = model.site(place.site)
        body = model.body(site.bodyid[0])
        pose = compose([*site.pos.tolist(), *site.quat.tolist()], place.pose)
        while not body.name:
            if body.jntnum[0]:
                raise InputError(f"the body of the site {place.site!r} needs a name", ("site",))
            pose = compose([*body.pos.tolist(), *body.quat.tolist()], pose)
            body = model.body(body.parentid[0])
        return Tool.at(body.name, pose)

    def fixed_pose(self, body: str) -> Pose | None:
        """In the file's frame. None if a hinge or a slide moves it."""
        model, data = self._model, mujoco.MjData(self._model)
        joint = model.body_jntadr[model.body(body).weldid[0]]
        if joint >= 0 and model.jnt_type[joint] in (_HINGE, _SLIDE):
            return None
        mujoco.mj_kinematics(model, data)
        return *data.body(body).xpos.tolist(), *data.body(body).xquat.tolist()

    def measure(self, tool: str) -> Geometry:
        """The arm that carries the body `tool`. An MJCF states no speeds."""
        model = self._model
        joints = _joints_above(model, tool)
        names = tuple(joint.name for joint in joints)
        geometry = Geometry(
            names,
            _chain(model, joints, tool),
            range={joint.name: tuple(joint.range.tolist()) for joint in joints if joint.limited[0]},
            speed={},
            torque={joint.name: most for joint in joints if (most := _torque(model, joint.id)) > 0},
            other_joints=tuple(name for name in self.movable_joints if name not in names),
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


@contextmanager
def attaching() -> Iterator[None]:
    """Keep MuJoCo from warning that an attached model keeps its names, and how options merge."""
    with _noting([]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Attach")
        yield


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    """MuJoCo would print its warnings, and write them to a log file in the working folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(notes.append)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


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
