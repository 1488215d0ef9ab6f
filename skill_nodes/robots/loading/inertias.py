"""Mends the masses and inertias that no body can have. Planners do not mind them, so they ship."""

import math

import mujoco
import numpy as np

from skill_nodes.options.spec import Array

LEAST_MASS, LEAST_INERTIA = 1e-3, 1e-7
"""Of a URDF's link, in kg and kg m²."""
_DENSITY = 1000.0
"""In kg/m³, as MuJoCo assumes of a shape."""
_ROUNDING = 1e-14
"""MuJoCo takes a principal moment below this for zero, in kg m²."""


def mend_inertias(model: mujoco.MjSpec, repairs: list[str]) -> None:
    """Make each impossible inertia the same about every axis, as MuJoCo's `balanceinertia` does."""
    mended: dict[str, list[str]] = {}
    for body in model.bodies[1:]:
        least, middle, most = moments = _moments(body)
        point_mass = not moments.any() and not (body.joints and body.mass > 0)
        if point_mass or (least > _ROUNDING and least + middle >= most):
            continue
        moment, repair = moments.mean(), "averaged the impossible moments of inertia of"
        if moment <= _ROUNDING:
            mass, repair = max(body.mass, LEAST_MASS), "gave the inertia of a ball to"
            moment = 0.4 * mass * (3 * mass / (4 * math.pi * _DENSITY)) ** (2 / 3)
        body.fullinertia[0], body.inertia = math.nan, [moment] * 3
        mended.setdefault(repair, []).append(body.name)
    repairs += [f"{repair} {', '.join(names)}" for repair, names in mended.items()]


def bound_masses(model: mujoco.MjSpec, repairs: list[str]) -> None:
    """Give every link of a URDF some mass. Mere frames, such as `tool0`, go unreported."""
    compiler = model.compiler
    compiler.boundmass, compiler.boundinertia = LEAST_MASS, LEAST_INERTIA
    compiler.balanceinertia = True
    lacking = [body for body in model.bodies[1:] if not (body.explicitinertial and body.mass > 0)]
    shaped = [body.name for body in lacking if body.geoms and not body.explicitinertial]
    bare = [body.name for body in lacking if body.joints and body.name not in shaped]
    if shaped:
        repairs.append(f"took the mass of its shapes, as dense as water, for {', '.join(shaped)}")
    if bare:
        repairs.append(f"gave {1000 * LEAST_MASS:g} g to the massless {', '.join(bare)}")


def _moments(body: mujoco.MjsBody) -> Array:
    """The principal ones, from the least. MuJoCo marks an unset `fullinertia` with NaN."""
    xx, yy, zz, xy, xz, yz = body.fullinertia
    if math.isnan(xx):
        return np.sort(body.inertia)
    return np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
