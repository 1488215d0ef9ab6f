"""What lies on the table, how it is drawn at random, and what counts as success."""

# Users' modules import `Task`, and must load on a robot too, so MuJoCo is imported late.
from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.world import Verdict

if TYPE_CHECKING:
    import mujoco


class Task:
    """An empty table with nothing to achieve. Subclasses add objects and a judge.

    Each member that is made with `sensor` is one more observation.

    Attributes:
        scene_file: An MJCF file with the task's bodies, relative to the module of the subclass.
        objects: Bodies that skills observe, each as `<name>_pose`.
        sensors: Built-in ones to simulate and record even if no skill asks, such as `tool_wrench`.
    """

    scene_file: str | Path | None = None
    objects: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        module_file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        if cls.scene_file and module_file:
            cls.scene_file = Path(module_file).resolve().parent / cls.scene_file

    def build(self, scene: mujoco.MjSpec) -> None:
        """Add the task's bodies; by default, all that `scene_file` holds."""
        if self.scene_file:
            from skill_nodes.robots.model_file import read_model

            _attach_whole(scene, read_model(Path(self.scene_file)), self.scene_file)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        """Place them for a new episode."""

    def verdict(self, data: mujoco.MjData) -> Verdict:
        """Judge the state in which an episode ends."""
        return Verdict()


def _attach_whole(scene: mujoco.MjSpec, own: mujoco.MjSpec, file: str | Path) -> None:
    """MuJoCo would drop without a word whatever refers to a name that it cannot find."""
    kinds = "pairs", "excludes", "equalities", "tendons", "actuators", "sensors"
    expected = {kind: len(getattr(scene, kind)) + len(getattr(own, kind)) for kind in kinds}
    scene.attach(own, frame=scene.worldbody.add_frame(), prefix="")
    for kind, count in expected.items():
        if lost := count - len(getattr(scene, kind)):
            raise InputError(
                f"{lost} of the {kind} in {file} must name something that neither that file nor "
                "the arm has; correct the name"
            )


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
