"""Writes the profile of the arm in a model file, and marks what it had to guess."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.spec import Array
from skill_nodes.options.workspace import Workspace
from skill_nodes.profiling.flange import Flange, find_flange, frames_on
from skill_nodes.profiling.grasp import GraspGeometry, measure_grasp
from skill_nodes.profiling.hand import HandGeometry, find_hand
from skill_nodes.profiling.home import Home, find_home
from skill_nodes.profiling.mechanisms import tied_joints
from skill_nodes.profiling.posing import TABLE, Mannequin
from skill_nodes.profiling.servos import add_servos, finger_effort
from skill_nodes.profiling.sheet import Sheet
from skill_nodes.profiling.tree import end_links, is_free, joints_above
from skill_nodes.robots.loading.assembly import assemble
from skill_nodes.robots.loading.measuring import measure
from skill_nodes.robots.model_file import attaching, refusing
from skill_nodes.robots.parts import Assembly, GripperModel, StatedFrame, Tool
from skill_nodes.robots.profile import PROFILE_VERSION, measured_profile
from skill_nodes.worlds.jaws import split_jaws
from skill_nodes.worlds.solids import make_solid

_HALF_TURN = np.diag([-1, -1, 1])
"""About z. A gripper holds as well one way round as the other."""
_LARGEST = 30.0
"""In m. A larger part is most likely in mm."""
_WHAT_COUNTS = "fingers need collision shapes, and a joint with limits that closes them"


class ProfileDraft(Sheet):
    """The profile to be saved in `folder`.

    Args:
        gripper: The files of a gripper to attach.
        flange: The link or site that takes it, or the tool of an arm without one.

    Attributes:
        summary: What was found, in a sentence each.
    """

    def __init__(
        self, arm: Assembly, gripper: Assembly | None, flange: str | None, folder: Path
    ) -> None:
        super().__init__()
        self.summary: list[str] = []
        self._folder = folder
        self.comment("Written by `skill-nodes profile`. Check each GUESS, and look at the picture.")
        self.add("version", PROFILE_VERSION)
        for key, value in self._source(arm).items():
            self.add(key, value)
        self._files = arm
        self._load()
        if self._hand and not joints_above(self._model, self._hand.body):
            raise InputError(f"{arm.model} is a gripper alone; name an arm, and it as --gripper")
        if self._hand and (gripper or flange):
            finger = self._model.joint(self._hand.drive.joints[0]).name
            raise InputError(
                f"{arm.model} has a gripper, which {finger} drives; leave out --gripper and "
                "--flange, or name a model of the bare arm"
            )
        self._flange = None if self._hand else self._choose_flange(flange)
        if gripper:
            self._attach(gripper, guessed=not flange)

        # The opening of a jaw suits the workspace, which in turn depends a little on the tool.
        grasp, home = self._settle(scale=1)
        if grasp and home.workspace.scale < 1:
            grasp, home = self._settle(home.workspace.scale, home.posture)
        self._write(grasp, home)

    def _load(self) -> None:
        spec, _ = assemble(self._files)
        self._named = {body.name for body in spec.bodies}  # Compiling names the others.
        self._model = _compiled(spec, self._files)
        self._hand = hand = find_hand(self._model)
        fingers = hand.drive.joints + hand.drive.mirrored if hand else ()
        if not all(self._model.joint(finger).name for finger in fingers):
            raise InputError("a joint that drives a finger has no name; give it one in the model")
        # A simulation cuts concave jaws into pieces, which leave a wider gap.
        if hand and split_jaws(spec, [self._model.joint(it).name for it in hand.drive.joints]):
            with attaching():
                self._model = spec.compile()
            self._hand = find_hand(self._model)
        self._rest = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._rest)

    def _choose_flange(self, name: str | None) -> Flange:
        if name is None:
            return find_flange(self._model, self._rest)
        ends = (frames_on(self._model, self._rest, link) for link in end_links(self._model))
        named = {str(frame.marker): frame for frames in ends for frame in frames}
        require_choice("frame on the last link", name, named)
        return named[name]

    def _attach(self, gripper: Assembly, guessed: bool) -> None:
        flange = self._flange
        assert flange is not None
        if (alone := find_hand(_compiled(assemble(gripper)[0], gripper))) is None:
            raise InputError(f"{gripper.model} has no fingers that meet; {_WHAT_COUNTS}")
        outwards = Rotation.align_vectors([0, 0, 1], alone.axes[:, 2])[0].as_matrix()
        at = self._place(flange.body, flange.position, flange.axes @ outwards)
        mounted = GripperModel(model=gripper.model, arguments=gripper.arguments, at=at)
        self._files = replace(self._files, gripper=mounted)
        where = f"on {flange.marker}" if flange.marker else "on the face of the last link"
        guess = f"it sits {where}. If there is an adapter or a turn between them, change `at`."
        entry = {**self._source(gripper), "at": _stated(at)}
        self.add("gripper_model", entry, *[guess] * guessed)
        self._load()
        if self._hand is None:
            raise InputError(f"{gripper.model} does not point out of the arm; give --flange")

    def _settle(self, scale: float, near: Array | None = None) -> tuple[GraspGeometry | None, Home]:
        grasp = measure_grasp(self._hand, scale) if self._hand else None
        self._stated, tool = measure(self._files, self._tool(grasp, turned=False), ())
        self._profile = measured_profile("arm", self._stated, tool, rate=1)
        self._arm = Mannequin(self._model, self._profile, grasp.qpos if grasp else self._rest.qpos)
        return grasp, find_home(self._profile, self._arm, near)

    def _tool(self, grasp: GraspGeometry | None, turned: bool) -> StatedFrame:
        """In a link of the arm's own file, which its driver knows too."""
        hand, flange = self._hand, self._flange
        if hand and grasp:
            body, position, axes = flange.body if flange else hand.body, grasp.point, hand.axes
        else:
            assert flange is not None
            body, position, axes = flange.body, flange.position, flange.axes
        return self._place(body, position, axes @ _HALF_TURN if turned else axes)

    def _place(self, body: int, position: Array, axes: Array) -> StatedFrame:
        """A pose in the world, as seen from `body`."""
        if self._model.body(body).name not in self._named:
            raise InputError("the body at the end of the arm has no name; give it one in the model")
        back = self._rest.xmat[body].reshape(3, 3).T
        x, y, z, w = Rotation.from_matrix(back @ axes).as_quat(canonical=True).round(6)
        offset = (back @ (position - self._rest.xpos[body])).round(6)
        return StatedFrame(
            body=self._model.body(body).name, position=(*offset,), rotation=(w, x, y, z)
        )

    def _write(self, grasp: GraspGeometry | None, home: Home) -> None:
        workspace, joints = home.workspace, self._stated.joints
        turned = math.cos(workspace.yaw - workspace.heading) < -0.1
        yaw = math.remainder(workspace.yaw + math.pi * turned, math.tau)
        self.summary.append(f"{len(joints)} joints: {', '.join(joints)}")
        tool = _stated(self._tool(grasp, turned))
        if self._hand and grasp:
            depth = f"{1000 * grasp.depth:.0f} mm behind their tips"
            self.add("tool", tool, f"it holds things midway between the open fingers, {depth}.")
            self._write_gripper(self._hand, grasp)
        else:
            self.summary.append("no gripper; attach one with --gripper MODEL")
            self.add("tool", tool, f"this is the flange, as no gripper was found: {_WHAT_COUNTS}.")
        add_servos(self, self._profile, self._stated, self._arm)
        self.add("home", home.posture.round(3), *self._loose_joints())
        self._write_workspace(replace(workspace, yaw=yaw), grasp, home.turns)

    def _write_gripper(self, hand: HandGeometry, grasp: GraspGeometry) -> None:
        joints, mirrored = ([self._model.joint(it).name for it in ids] for ids in hand.drive)
        effort, force = finger_effort(self._model, hand, grasp)
        entry = {"joints": joints, "open": grasp.open, "closed": grasp.closed, "effort": effort}
        guesses = [f"with this `effort` the fingers press with about {force:.0f} N."]
        if len(joints + mirrored) > 1:
            guesses.append("the model does not tie the fingers together, but they move as one.")
        if not np.isclose(grasp.open, self._model.jnt_range[hand.drive.joints[0]]).any():
            guesses.append(
                "`open` stops short of the limit, so that the jaws stay near the object."
            )
        self.add("gripper", entry | ({"mirrored": mirrored} if mirrored else {}), *guesses)
        kind = "one moving jaw" if hand.fixed_jaw else "a gripper"
        self.summary.append(f"{kind} that {joints[0]} opens to {1000 * grasp.width:.0f} mm")

    def _write_workspace(
        self, workspace: Workspace, grasp: GraspGeometry | None, turns: bool
    ) -> None:
        entry = {key: value for key, value in asdict(workspace).items() if key != "grip"}
        guesses = ["the table is the model's plane z = 0, and the arm works on this side of it."]
        if not turns:
            guesses.append("the tool cannot take every yaw there, so some grasps are out of reach.")
        self.add("workspace", entry | ({"grip": grasp.width} if grasp else {}), *guesses)
        x, y = workspace.center
        self.summary.append(
            f"a workspace around ({x:g}, {y:g}) m, at a scale of {workspace.scale:g}"
        )

    def _loose_joints(self) -> list[str]:
        """A guess about those that nothing drives, such as a second arm's, if there are any."""
        model, groups = self._model, tied_joints(self._model)
        driven = joints_above(model, model.body(self._profile.tool.body).id)
        driven += [*self._hand.drive.joints, *self._hand.drive.mirrored] if self._hand else []
        loose = [
            model.joint(joint).name
            for joint in range(model.njnt)
            if not is_free(model, joint) and groups.subset(joint).isdisjoint(driven)
        ]
        guess = (
            f"these are no part of the arm or its gripper, and are not driven: {', '.join(loose)}."
        )
        return [guess] if loose else []

    def _source(self, files: Assembly) -> dict[str, object]:
        """The path is relative if both lie in one project, so that it can move."""
        path = files.model.parent.resolve() / files.model.name
        related = len(Path(os.path.commonpath([path, self._folder])).parts) > 1
        model = os.path.relpath(path, self._folder) if related else str(path)
        return {"model": model} | ({"arguments": files.arguments} if files.arguments else {})


def _compiled(spec: mujoco.MjSpec, files: Assembly) -> mujoco.MjModel:
    """With the collision shapes that a simulation would give it, on a table."""
    make_solid(spec)
    spec.worldbody.add_geom(name=TABLE, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    with attaching(), refusing(files.model):
        model = spec.compile()
    _require_metres(model)
    return model


def _require_metres(model: mujoco.MjModel) -> None:
    """CAD programs export in mm, and the search would take such an arm's wrist for a gripper."""
    offsets = np.linalg.norm(model.body_pos, axis=1)
    if offsets.max() > _LARGEST:
        where = f"{model.body(offsets.argmax()).name} lies {offsets.max():.0f} m from its parent"
        raise InputError(f"{where}; write the model's lengths in m")
    sizes = 2 * model.geom_rbound * (model.geom_contype > 0)
    if sizes.max() > _LARGEST:
        body = model.body(model.geom_bodyid[sizes.argmax()]).name
        raise InputError(
            f"a shape of {body} is {sizes.max():.0f} m across; write its size in m, or give a mesh "
            'in mm scale="0.001 0.001 0.001"'
        )


def _stated(place: StatedFrame) -> Mapping[str, object]:
    usual = Tool(body="")
    parts = {"body": place.body, "position": place.position, "rotation": place.rotation}
    return {key: value for key, value in parts.items() if value != getattr(usual, key)}
