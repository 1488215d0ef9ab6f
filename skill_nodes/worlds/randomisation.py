"""Draws each episode's friction, masses, gains and placements, on top of what its task sets."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import displaced
from skill_nodes.options.spec import Array
from skill_nodes.worlds.imperfections import (
    Imperfections,
    LinearAngular,
    Spread,
    about,
    each_of,
    require_plausible,
    stream,
)

_Rows = NDArray[np.intp]
_HALF_TURN = 3.2
"""In rad, rounded up."""
_SCALED = {"mass": ("body_mass", "body_inertia"), "gains": ("actuator_gainprm", "actuator_biasprm")}


class Friction(NamedTuple):
    """A factor on the friction of each contact that has one of `geoms`, which is a mask.

    MuJoCo gives a contact the larger friction of its two geoms, so to scale one geom's would often
    change nothing. With elliptic cones, the contact's own can be scaled once it is made.
    """

    geoms: NDArray[np.bool_]
    factor: float

    def apply(self, data: mujoco.MjData) -> None:
        """Once after each search for contacts."""
        contact = data.contact
        chosen = self.geoms[contact.geom].any(1)
        contact.friction[chosen] *= self.factor
        contact.mu[chosen] *= self.factor


class Randomisation:
    """It keeps nothing of an episode, so the worlds of a batch share one.

    Args:
        model: As it was built.
        groups: The actuators of `arm` and `gripper`.
    """

    def __init__(
        self, imperfections: Imperfections, model: mujoco.MjModel, groups: Mapping[str, slice]
    ) -> None:
        self._settings = imperfections
        self._rows = _find(imperfections, _choices(model, groups))
        self._spreads = {}
        for name, spread in imperfections.placement.items():
            with about("placement", name):
                self._spreads[name] = _largest_displacement(spread)
        changed = [
            (array, rows)
            for kind, arrays in _SCALED.items()
            for rows in self._rows[kind].values()
            for array in arrays
        ]
        for rows in self._rows["placement"].values():
            if not _is_loose(model.body(rows.item())):
                changed += [("body_pos", rows), ("body_quat", rows)]
        self._as_built = [(array, rows, getattr(model, array)[rows]) for array, rows in changed]
        self._scratch = mujoco.MjData(model) if imperfections.mass else None
        self._model = model

    def undo(self, data: mujoco.MjData) -> None:
        """Before the task's reset. A model that nothing here changes stays shared."""
        for array, rows, values in self._as_built:
            getattr(data.model, array)[rows] = values

    def draw(self, data: mujoco.MjData, seed: int) -> list[Friction]:
        """After the task's reset. The world must apply what it returns at every physics step."""
        for kind, arrays in _SCALED.items():
            for name, rows in self._rows[kind].items():
                factors = self._factors(seed, kind, name, len(rows) if kind == "gains" else 1)
                for array in arrays:
                    getattr(data.model, array).T[..., rows] *= factors
        if self._scratch:
            mujoco.mj_setConst(data.model, self._scratch)
        for name, rows in self._rows["placement"].items():
            motion = stream(seed, "placement", name).uniform(-1, 1, 6) * self._spreads[name]
            position, rotation = self._pose(data, rows.item())
            pose = displaced([*position, *rotation], motion.tolist())
            position[:], rotation[:] = pose[:3], pose[3:]
        # One more for the geom -1, which stands for a flex.
        geoms = np.arange(self._model.ngeom + 1)
        return [
            Friction(np.isin(geoms, rows), self._factors(seed, "friction", name, 1).item())
            for name, rows in self._rows["friction"].items()
        ]

    def _factors(self, seed: int, kind: str, name: str, count: int) -> Array:
        low, high = each_of(getattr(self._settings, kind)[name], 2)
        return stream(seed, kind, name).uniform(low, high, count)

    def _pose(self, data: mujoco.MjData, number: int) -> tuple[Array, Array]:
        """Views of what places a body."""
        body = self._model.body(number)
        if not _is_loose(body):
            return data.model.body_pos[number], data.model.body_quat[number]
        if (mocap := body.mocapid[0]) >= 0:
            return data.mocap_pos[mocap], data.mocap_quat[mocap]
        pose = data.joint(body.jntadr[0]).qpos
        return pose[:3], pose[3:]


def _choices(model: mujoco.MjModel, groups: Mapping[str, slice]) -> dict[str, dict[str, Any]]:
    """For each kind, the names on which it has an effect, with their rows in the model."""
    bodies = {model.body(body).name: body for body in range(model.nbody)}
    carried = {name: subtree(model, body) for name, body in bodies.items()}
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    geoms, moves = np.flatnonzero(solid), model.body_dofnum[model.body_weldid] > 0
    arm, actuators = model.body_rootid[model.site("tool").bodyid[0]], np.arange(model.nu)
    return {
        "friction": {model.geom(geom).name: [geom] for geom in geoms}
        | {name: geoms[np.isin(model.geom_bodyid[geoms], rows)] for name, rows in carried.items()},
        "mass": {name: rows[moves[rows]] for name, rows in carried.items()},
        "gains": {model.actuator(each).name: [each] for each in actuators}
        | {group: actuators[part] for group, part in groups.items()},
        "placement": {
            name: [body]
            for name, body in bodies.items()
            if body not in (0, arm) and not model.body_parentid[body]
        },
    }


def _find(
    imperfections: Imperfections, choices: Mapping[str, Mapping[str, Any]]
) -> dict[str, dict[str, _Rows]]:
    what = {
        "friction": "solid body or geom",
        "mass": "moving body",
        "gains": "actuator or group",
        "placement": "top-level body",
    }
    found: dict[str, dict[str, _Rows]] = {kind: {} for kind in choices}
    for kind, named in choices.items():
        valid = [name for name, rows in named.items() if name and len(rows)]
        for name in getattr(imperfections, kind):
            with about(kind, name):
                require_choice(what[kind], name, valid)
            found[kind][name] = np.array(named[name], np.intp)
    return found


def subtree(model: mujoco.MjModel, body: int) -> _Rows:
    """Bodies are numbered depth first."""
    end = body + 1
    while end < model.nbody and model.body_parentid[end] >= body:
        end += 1
    return np.arange(body, end)


def _is_loose(body: Any) -> bool:
    """Whether its pose is in the data, not in the model: it is a mocap body or has a free joint."""
    return bool(body.mocapid[0] >= 0 or (body.jntnum[0], body.dofnum[0]) == (1, 6))


def _largest_displacement(spread: Spread) -> Array:
    """Things lie on the table, so one number shifts along x and y, or turns about z."""
    halves = spread if isinstance(spread, LinearAngular) else LinearAngular(spread)
    linear, angular = each_of(halves.linear, 3), each_of(halves.angular, 3)
    require_plausible(linear, ("m",) * 3)
    if (turn := angular.max()) > _HALF_TURN:
        raise InputError(
            f"it is in rad and at most half a turn, not {turn:g}; for {turn:g} degrees write "
            f"{math.radians(turn):.3g}"
        )
    return np.concatenate(
        [
            linear * ((1, 1, 0) if isinstance(halves.linear, float) else 1),
            angular * ((0, 0, 1) if isinstance(halves.angular, float) else 1),
        ]
    )
