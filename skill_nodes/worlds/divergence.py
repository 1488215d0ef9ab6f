"""Notices that a MuJoCo simulation has gone wrong, and says where.

MuJoCo itself only counts a warning. It then resets the state or drops contacts, and goes on.
"""

from math import hypot
from typing import Any

import mujoco
import numpy as np

from skill_nodes.options.spec import Array

RUNAWAY_SPEED = 1e5
"""In m/s or rad/s. MuJoCo waits for 1e10, and an episode may end before it gets there."""
_WARNING = mujoco.mjtWarning
_NO_WARNINGS = bytes(4 * int(_WARNING.mjNWARNING))
_STEADIER = "shorten the scene's `timestep`, or give that part more mass or softer springs"
_OUT_OF_MEMORY = "give the scene more `<size memory>`, or fewer geoms that touch"


class Watchdog:
    """Cheap enough to ask on every tick."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._counts, self._velocities = data.warning.number, data.qvel

    def clear(self) -> None:
        """Forget the warnings of a state that has been replaced."""
        self._counts[:] = 0

    def problem(self) -> str | None:
        """What has gone wrong since the last reset, and the cure."""
        velocities = self._velocities
        if self._counts.tobytes() == _NO_WARNINGS and hypot(*velocities.tolist()) < RUNAWAY_SPEED:
            return None
        return diagnose(self._model, self._counts, self._data.warning.lastinfo, velocities)


def diagnose(model: mujoco.MjModel, counts: Any, places: Any, velocities: Array) -> str:
    """Of a simulation that has a warning or a runaway speed.

    Args:
        counts, places: `number` and `lastinfo` of each kind of warning.
    """
    warned = {_WARNING(kind): int(places[kind]) for kind in np.flatnonzero(counts).tolist()}
    if _WARNING.mjWARN_CONTACTFULL in warned or _WARNING.mjWARN_CNSTRFULL in warned:
        return f"the buffer for contacts is full{_crowded(model)}; {_OUT_OF_MEMORY}"
    if (control := warned.get(_WARNING.mjWARN_BADCTRL)) is not None:
        actuator = model.actuator(control).name or control
        return f"the control of actuator {actuator!r} is NaN or huge; mend what commands it"
    if (place := warned.get(_WARNING.mjWARN_BADQPOS)) is not None:
        joint = int(np.searchsorted(model.jnt_qposadr, place, "right")) - 1
        return f"the position of {_named(model, joint)} is NaN or huge; mend what sets it"
    if (dof := warned.get(_WARNING.mjWARN_INERTIA)) is not None:
        return f"{_named(model, model.dof_jntid[dof])} moves no mass; give it some, or `armature`"
    dof = next(iter(warned.values())) if warned else int(np.abs(velocities).argmax())
    return f"the motion of {_named(model, model.dof_jntid[dof])} is unstable; {_STEADIER}"


def fatal(model: mujoco.MjModel, message: str) -> str:
    """Of a simulation that MuJoCo has stopped with an error."""
    complaint = message.splitlines()[0]
    cure = f"{_crowded(model)}; {_OUT_OF_MEMORY}" if "memory" in complaint else ""
    return f"MuJoCo stopped with {complaint!r}{cure}"


def misplaced(model: mujoco.MjModel, data: mujoco.MjData) -> str | None:
    """MuJoCo does not check the poses of mocap bodies, which a task sets."""
    unsound = ~np.isfinite(data.mocap_pos.sum(axis=1) + data.mocap_quat.sum(axis=1))
    if not unsound.any():
        return None
    body = model.body(model.body_mocapid.tolist().index(unsound.argmax()))
    return f"the pose of body {body.name or body.id!r} is NaN or infinite; mend what sets it"


def _crowded(model: mujoco.MjModel) -> str:
    """Names the likeliest cause of too many contacts, since MuJoCo names none."""
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    shapes = np.bincount(model.geom_bodyid[solid], minlength=model.nbody)
    body = int(shapes.argmax())
    return f" (body {model.body(body).name or body!r} has the most geoms, {shapes[body]})"


def _named(model: mujoco.MjModel, joint: int) -> str:
    body = model.body(model.jnt_bodyid[joint])
    name = model.joint(joint).name
    return f"joint {name!r}" if name else f"body {body.name or body.id!r}"
