"""The harder Household (Guan et al., 2022): keys look alike to the model, but few of them fit."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from skill_nodes.sim.grids.grid import RIGHT, Cell, Colour, Ending, Grid, Look, beside, flags

KEYS, DOORS = "abcdefghij", "0123456789"
"""Each key opens the door at its own place."""
_ALL_KEYS = KEYS + "x"
_COLOURS: tuple[Colour, ...] = (
    *((230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (0, 114, 178)),
    *((213, 94, 0), (130, 80, 200), (170, 170, 0), (140, 86, 75), (0, 190, 190)),
)


class HouseholdState(NamedTuple):
    """`gone` holds the keys that have been taken and the doors that are unlocked."""

    position: Cell
    gone: frozenset[Cell] = frozenset()
    held: str = ""
    charged: bool = False


class Household(Grid[HouseholdState]):
    """Unlock every door, charge at `C`, and reach `G`. Either is fatal if it comes too early.

    Keys `a` to `j` open doors `0` to `9`, and `x` opens nothing. A key is taken on entry and never
    dropped, and while one is held the others block. Moving into a door from the west with its key
    unlocks it and uses the key up. `+` is an open door, and `>` can only be crossed eastward.
    """

    metadata = Grid.metadata | {"robot": "household"}
    MAP = """
        ###############
        #.a.#C..#..#.G#
        #...#...+..#..#
        #...#...#..#..#
        #b..#...####..#
        #...#...+..#..#
        #x..#...#..#..#
        #...##+##..#..#
        #...#...#..#..#
        #..A0...####..#
        #...#...1..#..#
        #...##+##..#..#
        #...#...#..>..#
        #...#...#..#..#
        ###############
    """
    LOOKS: ClassVar[dict[str, Look]] = {
        **Grid.LOOKS,
        **{key: ("key", colour) for key, colour in zip(KEYS, _COLOURS, strict=True)},
        **{door: ("block", colour) for door, colour in zip(DOORS, _COLOURS, strict=True)},
        "x": ("key", (150, 150, 165)),
        "+": ("block", (222, 212, 190)),
        ">": ("arrow", (70, 74, 84)),
        "C": ("rungs", (240, 200, 0)),
        "G": ("disc", (40, 180, 80)),
    }

    def __init__(self, *settings: Any, **named: Any) -> None:
        super().__init__(*settings, **named)
        self._keys = self.find(_ALL_KEYS)
        self._doors = sorted(self.find(DOORS), key=self.tile)
        start = HouseholdState(self.find("A")[0], charged=not self.find("C"))
        self._begin(start, "G", {"held": len(_ALL_KEYS), "keys_taken": len(self._keys)})

    def move(self, state: HouseholdState, direction: int) -> tuple[HouseholdState, Ending]:
        here, gone, held, charged = state
        there = beside(here, direction)
        tile = "." if there in gone else self.tile(there)
        if tile == ">" and direction == RIGHT:
            there = beside(there, RIGHT)
            tile = "." if there in gone else self.tile(there)
        if tile in "#>" or (tile in _ALL_KEYS and held):
            return state, None
        if tile in DOORS:
            fits = direction == RIGHT and held == KEYS[DOORS.index(tile)]
            return HouseholdState(here, gone | {there}, "", charged) if fits else state, None
        if tile in _ALL_KEYS:
            return HouseholdState(there, gone | {there}, tile, charged), None
        if (tile == "C" and not gone.issuperset(self._doors)) or (tile == "G" and not charged):
            return state, "lost"
        ending: Ending = "won" if tile == "G" else None
        return HouseholdState(there, gone, held, charged or tile == "C"), ending

    def describe(self, state: HouseholdState) -> dict[str, Sequence[int]]:
        taken = flags(self._keys, state.gone)
        return {
            "position": state.position,
            "held": [_ALL_KEYS.index(state.held) + 1 if state.held else 0],
            "keys": taken,
            "keys_taken": [sum(taken)],
            "unlocked": flags(self._doors, state.gone),
            "charged": [state.charged],
            "at_goal": [self.tile(state.position) == "G"],
        }

    def cleared(self, state: HouseholdState) -> dict[Cell, str]:
        return {cell: "+" if cell in self._doors else "." for cell in state.gone}
