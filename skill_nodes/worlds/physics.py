"""Finds the MuJoCo simulation behind a world."""

from typing import TYPE_CHECKING, Any, NamedTuple

from skill_nodes.options.world import World

if TYPE_CHECKING:
    import mujoco

TRACKING_CAMERA = "track"
"""The name that Gymnasium's models give to a camera that follows the robot."""


class Physics(NamedTuple):
    model: "mujoco.MjModel"
    data: "mujoco.MjData"


def environment_of(world: World) -> Any:
    """The Gymnasium environment of `world` without its wrappers, or None for an arm."""
    environment = getattr(world, "env", None)
    return None if environment is None else environment.unwrapped


def physics_of(world: World) -> Physics | None:
    import mujoco

    owner = environment_of(world) or world
    model, data = getattr(owner, "model", None), getattr(owner, "data", None)
    simulated = isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)
    return Physics(model, data) if simulated else None


def framing(physics: Physics) -> tuple[Any, float]:
    """The middle of what there is to see, and the distance in m from which all of it shows."""
    import mujoco
    import numpy as np

    model, data = physics
    bounded = model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
    moving = bounded & (model.body_weldid[model.geom_bodyid] > 0)
    points = data.geom_xpos[moving] if moving.any() else np.zeros((1, 3))
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, max(1.5 * float(np.linalg.norm(high - low)), 1.0)
