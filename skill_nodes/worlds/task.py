"""What lies on the table, how it is drawn at random, and what counts as success."""

# Users' modules import `Task`, and must load on a robot too, so MuJoCo is imported late.
from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.workspace import FULL_SIZE, Workspace
from skill_nodes.options.world import Verdict

if TYPE_CHECKING:
    import mujoco

MAX_METRICS = 100


class Task:
    """An empty table with nothing to achieve. Subclasses add objects and a judge.

    Its settings are its constructor's arguments.
    Each member that is made with `sensor` is one more observation.

    Attributes:
        scene_file: An MJCF file with the task's bodies, relative to the module of the subclass.
        fitted: That file is for a full-size arm, and is shrunk and moved into `workspace`.
        objects: Bodies that skills observe, each as `<name>_pose`.
        sensors: Built-in ones to simulate and record even if no skill asks, such as `tool_wrench`.
        workspace: Where the arm works and what it can hold. It is set before `build`.
    """

    scene_file: str | Path | None = None
    fitted: bool = False
    objects: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    workspace: Workspace = FULL_SIZE

    def __init_subclass__(cls) -> None:
        module_file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        if cls.scene_file and module_file:
            cls.scene_file = Path(module_file).resolve().parent / cls.scene_file

    def build(self, scene: mujoco.MjSpec) -> None:
        """Add the task's bodies; by default, all that `scene_file` holds."""
        if self.scene_file:
            from skill_nodes.robots.model_file import read_model

            own = read_model(Path(self.scene_file))
            workspace = self.workspace if self.fitted else FULL_SIZE
            if workspace.scale != 1:
                _shrink_whole(own, workspace.scale, self.scene_file)
            _attach_whole(scene, own, self.scene_file, workspace)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        """Place them for a new episode."""

    def after_physics_step(self, data: mujoco.MjData) -> None:
        """Note on `self` what the verdict or the metrics need of this step's contacts and forces.

        With this method, the task's attributes are part of the world's state: each episode begins
        with them as `build` left them, and they are saved and restored with the world.
        """

    def verdict(self, data: mujoco.MjData) -> Verdict:
        """Judge the state in which an episode ends."""
        return Verdict()

    def metrics(self, data: mujoco.MjData) -> Mapping[str, float]:
        """Numbers to report with the verdict, such as a peak force."""
        return {}

    @staticmethod
    def fulfils(arguments: Mapping[str, Any], metrics: Mapping[str, float]) -> bool:
        """Whether a success with these `metrics` is what the goal's `arguments` asked for."""
        return True


def fit(task: Task, workspace: Workspace) -> None:
    """Tell `task` the arm's workspace, unless it uses that name for something of its own."""
    if isinstance(task.workspace, Workspace) and task.workspace != workspace:
        object.__setattr__(task, "workspace", workspace)  # It may be a frozen dataclass.


def judge(task: Task, data: mujoco.MjData) -> Verdict:
    """Its verdict and metrics, checked. NumPy's numbers would fit in neither JSON nor a message."""
    verdict = task.verdict(data)
    if not isinstance(verdict, Verdict):
        raise InputError(f"`verdict` must return Verdict(success), not {verdict!r}")
    if verdict.success is not None and math.isnan(verdict.success):
        raise InputError("its success is NaN, not true or false")
    success = None if verdict.success is None else bool(verdict.success)
    score = None if verdict.score is None else float(verdict.score)
    if not math.isfinite(score or 0):
        raise InputError(f"its score is {score}, not a finite number")
    return Verdict(success, score, _numbers(verdict.metrics) | _numbers(task.metrics(data)))


def _numbers(metrics: object) -> dict[str, float]:
    if not isinstance(metrics, Mapping) or not all(isinstance(name, str) for name in metrics):
        raise InputError(f"`metrics` must return numbers by name, not {metrics!r}")
    if len(metrics) > MAX_METRICS:
        raise InputError(f"it reports {len(metrics)} metrics, and {MAX_METRICS} is the limit")
    numbers = {}
    for name, given in metrics.items():
        single = isinstance(given, np.ndarray | np.generic) and given.size == 1
        value = given.item() if single else given
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(
                f"its metric {name!r} is {given!r}, not a finite number; leave out what an episode "
                "does not have"
            )
        numbers[name] = float(value)
    return numbers


def _attach_whole(
    scene: mujoco.MjSpec, own: mujoco.MjSpec, file: str | Path, workspace: Workspace
) -> None:
    """MuJoCo would drop without a word whatever refers to a name that it cannot find."""
    kinds = "pairs", "excludes", "equalities", "tendons", "actuators", "sensors"
    expected = {kind: len(getattr(scene, kind)) + len(getattr(own, kind)) for kind in kinds}
    turn = math.cos(workspace.heading / 2), 0, 0, math.sin(workspace.heading / 2)
    frame = scene.worldbody.add_frame(pos=workspace.point((0, 0, 0)), quat=turn)
    scene.attach(own, frame=frame, prefix="")
    for kind, count in expected.items():
        if lost := count - len(getattr(scene, kind)):
            raise InputError(
                f"{lost} of the {kind} in {file} must name something that neither that file nor "
                "the arm has; correct the name"
            )


def _shrink_whole(own: mujoco.MjSpec, scale: float, file: str | Path) -> None:
    for kind in ("equalities", "tendons", "actuators", "flexes", "hfields"):
        if getattr(own, kind):
            raise InputError(
                f"the {kind} in {file} cannot be shrunk for this arm; leave out `fitted`, and "
                "size the scene in `build` by `self.workspace`"
            )
    shrink(own.worldbody, scale)
    for mesh in own.meshes:
        mesh.scale *= scale


def shrink(body: mujoco.MjsBody, scale: float) -> None:
    """Multiply the lengths in and below `body`. The masses and forces that it states stay."""
    import mujoco

    for each in (body, *body.find_all("body")):
        each.ipos *= scale
    for kind in ("body", "frame", "joint", "geom", "site", "camera"):
        for part in body.find_all(kind):
            part.pos *= scale
    for shape in (*body.find_all("geom"), *body.find_all("site")):
        shape.size *= scale
        shape.fromto *= scale
    for joint in body.find_all("joint"):
        if int(joint.type) == int(mujoco.mjtJoint.mjJNT_SLIDE):
            joint.range *= scale
            joint.ref *= scale
            joint.springref *= scale


def add_solid(body: Any, **properties: Any) -> None:
    """Add a geom whose contacts do not depend on the defaults in the arm's own files."""
    geom = body.add_geom(contype=3, conaffinity=3, condim=4, solref=(0.01, 1), **properties)
    geom.solimp[:3] = 0.95, 0.99, 0.001
    geom.material = ""


def add_camera(scene: mujoco.MjSpec, eye: Sequence[float], looking_at: Sequence[float]) -> None:
    """Add the upright camera through which videos and the live page show the scene."""
    back = np.subtract(eye, looking_at)
    right = np.cross((0, 0, 1), back)
    scene.worldbody.add_camera(name="track", pos=eye, xyaxes=(*right, *np.cross(back, right)))
