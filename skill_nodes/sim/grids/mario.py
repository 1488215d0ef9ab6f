"""Mario (Guan et al., 2022): a ladder that bears one climb, and a key that no model mentions."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from skill_nodes.sim.grids.grid import DOWN, UP, Cell, Ending, Grid, Look, beside, flags


class MarioState(NamedTuple):
    """`gone` holds the keys that are collected and the rungs that are worn."""

    position: Cell
    gone: frozenset[Cell] = frozenset()


class Mario(Grid[MarioState]):
    """Reach the door `D` with every key, `k` and `h`. Without them it is fatal.

    A tube, `T`, allows only moves downward. A rung of a ladder, `L`, blocks once it has been left,
    and stepping back off the end by which one got on is fatal.
    """

    metadata = Grid.metadata | {"robot": "mario"}
    MAP = """
        ###########
        #A.......D#
        #####L#T###
        #####L#T###
        #####L#T###
        #k#h#L#T###
        #.........#
        ###########
    """
    LOOKS: ClassVar[dict[str, Look]] = {
        **Grid.LOOKS,
        "T": ("block", (120, 200, 130)),
        "L": ("rungs", (150, 100, 50)),
        "k": ("key", (230, 170, 0)),
        "h": ("key", (150, 150, 165)),
        "D": ("block", (60, 120, 216)),
    }

    def __init__(self, *settings: Any, **named: Any) -> None:
        super().__init__(*settings, **named)
        self._keys, self._hidden, self._rungs = map(self.find, "khL")
        self._begin(MarioState(self.find("A")[0]), "D", {})

    def move(self, state: MarioState, direction: int) -> tuple[MarioState, Ending]:
        here, gone = state
        there = beside(here, direction)
        leaving, entering = self.tile(here), self.tile(there)
        worn = entering == "L" and there in gone
        if entering == "#" or worn or ("T" in (leaving, entering) and direction != DOWN):
            return state, None
        if leaving == "L":
            ladder = {beside(here, UP), beside(here, DOWN)}.intersection(self._rungs)
            if entering != "L" and ladder - gone:
                return state, "lost"
            gone |= {here}
        if entering in "kh":
            gone |= {there}
        if entering != "D":
            return MarioState(there, gone), None
        if gone.issuperset(self._keys + self._hidden):
            return MarioState(there, gone), "won"
        return state, "lost"

    def describe(self, state: MarioState) -> dict[str, Sequence[int]]:
        return {
            "position": state.position,
            "keys": flags(self._keys, state.gone),
            "hidden_keys": flags(self._hidden, state.gone),
            "worn_rungs": flags(self._rungs, state.gone),
            "door_open": [self.tile(state.position) == "D"],
        }

    def cleared(self, state: MarioState) -> dict[Cell, str]:
        return dict.fromkeys(state.gone, ".")
