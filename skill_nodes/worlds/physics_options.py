"""Joins the `<option>` of a task's scene with what the arm's servos and fingers need."""

import math

import mujoco

from skill_nodes.errors import InputError

PHYSICS_STEP = 0.005
"""The longest, in s. The Sawyer's servos become unstable at much longer steps."""
_SHORTEST_STEP = 1e-6
_DISABLE = mujoco.mjtDisableBit
_NEEDED_FLAGS = {
    "actuation": _DISABLE.mjDSBL_ACTUATION,
    "clampctrl": _DISABLE.mjDSBL_CLAMPCTRL,
    "constraint": _DISABLE.mjDSBL_CONSTRAINT,
    "damper": _DISABLE.mjDSBL_DAMPER,
    "equality": _DISABLE.mjDSBL_EQUALITY,
    "limit": _DISABLE.mjDSBL_LIMIT,
    "sensor": _DISABLE.mjDSBL_SENSOR,
}


def open_options(scene: mujoco.MjSpec) -> None:
    """From now on, `scene` takes over the options that an attached model states."""
    scene.compiler.conflict = mujoco.mjtConflict.mjCONFLICT_MERGE


def settle_options(scene: mujoco.MjSpec) -> None:
    """Keep what describes the task's physics, and choose the numerical methods for the arm."""
    option = scene.option
    for name, flag in _NEEDED_FLAGS.items():
        if option.disableflags & int(flag):
            raise InputError(f'the arm needs what `<flag {name}="disable"/>` turns off; remove it')
    if option.disableactuator & 1:
        raise InputError("`actuatorgroupdisable` turns off the arm's group 0; use another group")
    if not option.timestep >= _SHORTEST_STEP:
        raise InputError(f"`timestep` must be {_SHORTEST_STEP:g} or more, not {option.timestep:g}")
    # The longest step that is no longer than the scene's and fits a whole number of times.
    option.timestep = PHYSICS_STEP / math.ceil(PHYSICS_STEP / option.timestep - 1e-9)
    # An explicit integrator cannot hold the servos.
    if int(option.integrator) != int(mujoco.mjtIntegrator.mjINT_IMPLICIT):
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With MuJoCo's default cone a held block creeps out of the fingers.
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, max(option.impratio, 10)
    # Who sleeps is no part of a saved state, and without its reset MuJoCo computes on with NaN.
    option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    option.disableflags &= ~int(_DISABLE.mjDSBL_AUTORESET)
