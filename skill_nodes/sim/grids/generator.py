"""Larger households, drawn from a seed."""

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.sim.grids.household import DOORS, KEYS, Household

_HEIGHT = 7
_WIDTHS = (5, 6, 7)
_FITTING_KEYS = 2


def household_map(layout: int = 0, doors: int = 4) -> str:
    """A row of furnished rooms with a locked door between each and the next. It can be solved.

    A room has a key in each corner: two for its door, and two that open nothing. Which were used
    stays part of the state, so every door more than doubles the number of states.

    Args:
        layout: The seed.
    """
    if not (isinstance(doors, int) and 1 <= doors <= len(DOORS)):
        raise InputError(f"doors must be from 1 to {len(DOORS)}, not {doors!r}", ("doors",))
    if not (isinstance(layout, int) and layout >= 0):
        raise InputError(f"layout must be a whole number from 0, not {layout!r}", ("layout",))
    rng = np.random.default_rng(layout)
    contents = [KEYS[door] * _FITTING_KEYS + "x" * (4 - _FITTING_KEYS) for door in range(doors)]
    columns = [np.full((_HEIGHT, 1), "#")]
    for corners, door in zip([*contents, "CG.."], [*DOORS[:doors], "#"], strict=True):
        room = np.full((_HEIGHT, rng.choice(_WIDTHS)), ".")
        # Furniture touches neither the walls nor other furniture, so it cuts nothing off.
        furniture = room[1:-1:2, 1:-1:2]
        furniture[rng.random(furniture.shape) < 0.5] = "#"
        room[[0, 0, -1, -1], [0, -1, 0, -1]] = rng.permutation(list(corners))
        wall = np.full((_HEIGHT, 1), "#")
        wall[rng.integers(2, _HEIGHT - 2)] = door
        columns += [room, wall]
    tiles = np.pad(np.hstack(columns), ((1, 1), (0, 0)), constant_values="#")
    tiles[_HEIGHT // 2 + 1, 1] = "A"
    return "".join("".join(row) + "\n" for row in tiles)


def generated_household(
    layout: int = 0, doors: int = 4, slip: float = 0.0, render_mode: str | None = None
) -> Household:
    return Household(household_map(layout, doors), slip, render_mode)
