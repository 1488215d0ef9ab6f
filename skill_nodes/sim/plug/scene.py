"""The bodies of `plug`. Lengths are in m."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skill_nodes.skills.plug.dimensions import HALF_LENGTH, HALF_WIDTH, REACH
from skill_nodes.worlds.task import add_solid

if TYPE_CHECKING:
    import mujoco

FLOOR = 0.01
"""The thickness of the socket's and the holder's."""
_GRIP = (0.022, 0.012, 0.015)
"""Half its size. It is wide enough for all three of the Jaco's fingers."""
_WALL = 0.02


def add_plug(scene: mujoco.MjSpec) -> None:
    """A hard blade under a rubber grip."""
    plug = scene.worldbody.add_body(name="plug")
    plug.add_freejoint(name="plug")
    half = (REACH - _GRIP[2]) / 2
    blade = HALF_LENGTH, HALF_WIDTH, half
    _add_box(plug, (0, 0, -half), blade, name="blade", mass=0.02, rgba=(0.95, 0.65, 0.1, 1))
    grip = _add_box(plug, (0, 0, -REACH), _GRIP, name="grip", mass=0.03, rgba=(0.1, 0.4, 0.9, 1))
    # Rubber touches over a patch, so even a fingertip resists twisting and rolling.
    grip.priority, grip.condim, grip.friction = 1, 6, (1.5, 0.01, 0.01)
    grip.solimp[:2] = 0.99, 0.99


def add_receptacle(
    scene: mujoco.MjSpec, name: str, depth: float, clearance: float, rgba: Sequence[float]
) -> None:
    """A block with a hole for the plug, and no chamfer. Its frame is at the hole's mouth."""
    body = scene.worldbody.add_body(name=name, mocap=True)
    x, y = HALF_LENGTH + clearance, HALF_WIDTH + clearance
    outer_x, outer_y, bottom = x + _WALL, y + _WALL, depth + FLOOR
    dark = (*np.multiply(rgba[:3], 0.3), 1)
    # The walls overlap at the corners, so that a sliding plug finds no seam to catch on.
    for low, high, colour in (
        ((x, -outer_y, 0), (outer_x, outer_y, bottom), rgba),
        ((-outer_x, -outer_y, 0), (-x, outer_y, bottom), rgba),
        ((-outer_x, y, 0), (outer_x, outer_y, bottom), rgba),
        ((-outer_x, -outer_y, 0), (outer_x, -y, bottom), rgba),
        ((-x - _WALL / 2, -y - _WALL / 2, depth), (x + _WALL / 2, y + _WALL / 2, bottom), dark),
    ):
        box = _add_box(body, np.add(high, low) / 2, np.subtract(high, low) / 2, rgba=colour)
        box.priority, box.condim, box.friction[0] = 2, 3, 0.3
        # With the usual impedance, so light a plug would sink in by more than the clearance.
        box.solimp[:2] = 0.9995, 0.9995


def _add_box(body: Any, centre: Any, half_size: Any, **properties: Any) -> Any:
    import mujoco

    add_solid(body, type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=half_size, **properties)
    return body.geoms[-1]
