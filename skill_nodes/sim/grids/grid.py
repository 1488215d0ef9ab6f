"""What the grid games share: maps, moves, slipping and drawing."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.observation_spec import ObservationSpec

Cell: TypeAlias = tuple[int, int]
"""A row and a column, from 0."""
Ending: TypeAlias = Literal["won", "lost"] | None
Colour: TypeAlias = tuple[int, int, int]
Look: TypeAlias = tuple[Literal["block", "disc", "key", "rungs", "arrow"], Colour]
State = TypeVar("State", bound=Hashable)

UP, DOWN, LEFT, RIGHT = range(4)
MAX_SIDE = 200
_STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))
_FLOOR: Colour = (244, 241, 234)
_PIXELS = 16
_Y, _X = np.mgrid[-1 : 1 : _PIXELS * 1j, -1 : 1 : _PIXELS * 1j]
_SHAPES = {
    "block": np.ones_like(_X, bool),
    "disc": np.hypot(_X, _Y) < 0.8,
    "key": (np.hypot(_X + 0.45, _Y) < 0.5)
    | (abs(_Y) < 0.15)
    | (np.hypot(_X - 0.7, _Y - 0.3) < 0.25),
    "rungs": (abs(abs(_X) - 0.7) < 0.15) | ((abs(_X) < 0.7) & (abs(abs(_Y) - 0.5) < 0.15)),
    "arrow": abs(_Y) < (0.8 - _X) / 2,
}


class Grid(gymnasium.Env[dict[str, Any], Any], ABC, Generic[State]):
    """Actions 0 to 3 move up, down, left and right. Winning pays 1. There is no step limit.

    Args:
        map: A row of tiles per line: `#` is a wall, `.` floor and `A` the start.
        slip: The chance that a move goes in one of the other three directions.

    Attributes:
        start: The state that every episode begins in.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 10}  # noqa: RUF012
    MAP: ClassVar[str]
    LOOKS: ClassVar[dict[str, Look]] = {"#": ("block", (70, 74, 84)), "A": ("disc", (214, 48, 49))}
    """The tiles that a map may hold besides floor."""
    start: State

    def __init__(
        self, map: str | None = None, slip: float = 0.0, render_mode: str | None = None
    ) -> None:
        if not isinstance(slip, int | float) or not 0 <= slip <= 1:
            raise InputError(f"slip must be a chance from 0 to 1, not {slip!r}", ("slip",))
        if render_mode is not None:
            require_choice("render mode", render_mode, self.metadata["render_modes"])
        self.slip, self.render_mode = slip, render_mode
        self.rows = _read_map(self.MAP if map is None else map, "." + "".join(self.LOOKS))
        self.action_space = spaces.Discrete(4)

    @abstractmethod
    def move(self, state: State, direction: int) -> tuple[State, Ending]:
        """The rules: where a move that does not slip leads."""

    @abstractmethod
    def describe(self, state: State) -> dict[str, Sequence[int]]:
        """The observation, which tells all states apart. It includes `position`."""

    @abstractmethod
    def cleared(self, state: State) -> dict[Cell, str]:
        """The tiles that are no longer as on the map."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.start
        return self._observe(), {"is_success": False}

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        if not 0 <= action <= RIGHT:
            raise InputError(f"an action is 0 (up), 1 (down), 2 (left) or 3 (right), not {action}")
        self.state, ending = self.move(self.state, self.slipped(int(action)))
        won = ending == "won"
        return self._observe(), float(won), ending is not None, False, {"is_success": won}

    def slipped(self, direction: int) -> int:
        """The direction that a move really takes."""
        if self.slip and (draw := self.np_random.random()) < self.slip:
            return (direction + 1 + int(3 * draw / self.slip)) % 4
        return direction

    def render(self) -> Any:
        tiles = [list(row.replace("A", ".")) for row in self.rows]
        row, column = self.describe(self.state)["position"]
        for (y, x), tile in {**self.cleared(self.state), (row, column): "A"}.items():
            tiles[y][x] = tile
        if self.render_mode == "rgb_array":
            sprites = {tile: self._sprite(tile) for tile in (".", *self.LOOKS)}
            return np.vstack([np.hstack([sprites[tile] for tile in line]) for line in tiles])
        return "".join("".join(line) + "\n" for line in tiles) if self.render_mode else None

    def tile(self, cell: Cell) -> str:
        """As on the map. Beyond its edges all is wall."""
        row, column = cell
        inside = 0 <= row < len(self.rows) and 0 <= column < len(self.rows[0])
        return self.rows[row][column] if inside else "#"

    def find(self, tiles: str) -> list[Cell]:
        """Where any of `tiles` lie, in reading order."""
        cells = np.ndindex(len(self.rows), len(self.rows[0]))
        return [(row, column) for row, column in cells if self.rows[row][column] in tiles]

    def _begin(self, start: State, goal: str, highest: dict[str, int]) -> None:
        """Finish a constructor. `highest` bounds the observations that are not 0 or 1."""
        if not self.find(goal):
            raise InputError(f"the map has no goal; put a {goal} on it", ("map",))
        self.start = self.state = start
        bounds = {"position": max(len(self.rows), len(self.rows[0])) - 1, **highest}
        self.observation_space = spaces.Dict(
            {
                name: spaces.Box(0, max(1, bounds.get(name, 1)), (len(values),), np.int64)
                for name, values in self.describe(start).items()
            }
        )
        types = {
            name: ObservationSpec((len(values),), unit="1")
            for name, values in self.describe(start).items()
        }
        types["position"] = ObservationSpec((2,), unit="cell", names=("row", "column"))
        self.metadata = {**self.metadata, "observation_specs": types}

    def _observe(self) -> dict[str, Any]:
        return {name: np.array(part, np.int64) for name, part in self.describe(self.state).items()}

    def _sprite(self, tile: str) -> NDArray[np.uint8]:
        shape, colour = self.LOOKS.get(tile, ("block", _FLOOR))
        return np.where(_SHAPES[shape][..., None], colour, _FLOOR).astype(np.uint8)


def beside(cell: Cell, direction: int) -> Cell:
    down, right = _STEPS[direction]
    return cell[0] + down, cell[1] + right


def flags(cells: Sequence[Cell], chosen: frozenset[Cell]) -> list[int]:
    """1 for each of `cells` that is `chosen`. Never empty, because a space must not be."""
    return [cell in chosen for cell in cells] or [0]


def _read_map(text: str, tiles: str) -> list[str]:
    def mistake(problem: str) -> InputError:
        return InputError(problem, ("map",))

    rows = [line.strip() for line in str(text).lstrip("\ufeff").strip().splitlines()]
    if len(rows) == 1 and rows[0].lower().endswith(".txt"):
        raise mistake("`map` is the map's text, not a file's name; in YAML, put it after `map: |`")
    if len(rows) > MAX_SIDE or any(len(row) > MAX_SIDE for row in rows):
        raise mistake(f"a map may have {MAX_SIDE} rows and columns at most")
    for number, row in enumerate(rows, 1):
        if strange := [tile for tile in row if tile not in tiles]:
            raise mistake(f"line {number} of the map has {strange[0]!r}; use only {tiles}")
        if len(row) != len(rows[0]):
            raise mistake(
                f"the map is ragged: its line {number} has {len(row)} tiles and its first has "
                f"{len(rows[0])}; make them equally long"
            )
    if (starts := "".join(rows).count("A")) != 1:
        raise mistake(f"the map needs one start, A, but has {starts}")
    return rows
