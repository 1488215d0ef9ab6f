"""Draws how each episode looks to the cameras. The physics knows nothing of it."""

from collections.abc import Collection
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import IDENTITY, Pose, displaced, rotate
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
from skill_nodes.worlds.randomisation import subtree

SKY, PATTERN = "sky", "table_pattern"
"""The textures that `background` paints. The table bears the second only then."""
_TILE_SIDES = 0.03, 1.0
"""Between which sizes the table's pattern repeats, in m."""


class Look(NamedTuple):
    """One episode's.

    Attributes:
        camera_errors: By camera, its true pose in the optical frame that it should have.
        light: A factor on the red, green and blue of all light.
        light_turn: Of the scene's lights, as a quaternion.
        colours: What is added to the RGBA of each geom.
        textures: By number, their texels.
        tiles: How often the table's pattern repeats per m, along x and y.
    """

    camera_errors: dict[str, Pose]
    light: Array | None = None
    light_turn: tuple[float, ...] = IDENTITY[3:]
    colours: Array | None = None
    textures: dict[int, NDArray[np.uint8]] = {}  # noqa: RUF012
    tiles: Array | None = None

    def shine(self, scene: mujoco.MjvScene) -> None:
        """Every light counts as a distant one, so that a flat face needs only its corners lit."""
        for light in scene.lights[: scene.nlight]:
            light.type = int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
            if self.light is not None:
                for colour in light.ambient, light.diffuse, light.specular:
                    np.multiply(colour, self.light, out=colour)
                if not light.headlight:
                    light.dir = rotate(self.light_turn, light.dir.tolist())


AS_BUILT = Look({})


class Looks:
    """It keeps nothing of an episode, so the worlds of a batch share one.

    Args:
        cameras: The names of all that are declared.
    """

    def __init__(
        self, imperfections: Imperfections, model: mujoco.MjModel, cameras: Collection[str]
    ) -> None:
        self._settings, self._model, self._spreads = imperfections, model, {}
        if not cameras:
            kind = imperfections.of_looks[0]
            raise InputError(f"{kind} changes what cameras see, and none is declared", (kind,))
        for name, spread in imperfections.camera_pose.items():
            with about("camera_pose", name):
                require_choice("camera", name, cameras)
                self._spreads[name] = _largest_error(spread)
        geoms, self._painted = np.arange(model.ngeom), {}
        parts = {model.geom(geom).name: geoms[geom : geom + 1] for geom in geoms}
        for body in range(model.nbody):
            parts[model.body(body).name] = geoms[np.isin(model.geom_bodyid, subtree(model, body))]
        for name in imperfections.color:
            with about("color", name):
                require_choice("body or geom", name, [n for n in parts if n and len(parts[n])])
            self._painted[name] = parts[name]

    def seed_at(self, seed: int, seconds: float) -> int:
        """That of the look which the episode `seed` has after so many `seconds`."""
        period = self._settings.look_period
        return seed + (int(seconds / max(period, 1e-3)) << 64) if period else seed

    def draw(self, seed: int) -> Look:
        settings, model = self._settings, self._model
        errors = {
            name: displaced(IDENTITY, (_within(seed, "camera_pose", name, 6) * spread).tolist())
            for name, spread in self._spreads.items()
        }
        look = Look(errors)
        if light := settings.light:
            low, high = each_of(light.get("brightness", 1.0), 2)
            tint = 1 + _within(seed, "light", "tint", 3) * light.get("tint", 0.0)
            turn = _within(seed, "light", "direction", 3) * light.get("direction", 0.0)
            look = look._replace(
                light=stream(seed, "light", "brightness").uniform(low, high) * tint,
                light_turn=displaced(IDENTITY, [0, 0, 0, *turn.tolist()])[3:],
            )
        if self._painted:
            colours = np.zeros((model.ngeom, 4))
            for name, geoms in self._painted.items():
                # The geoms of one body are one part, so they change alike.
                _, parts = np.unique(model.geom_bodyid[geoms], return_inverse=True)
                shifts = _within(seed, "color", name, (len(geoms), 3))
                colours[geoms, :3] += shifts[parts] * settings.color[name]
            look = look._replace(colours=colours)
        if settings.background:
            own = map(model.texture, range(model.ntex))
            textures = {t.id: self._mottled(seed, t.name) for t in own if t.name in (SKY, PATTERN)}
            low, high = np.log(_TILE_SIDES)
            sides = np.exp(stream(seed, "background", "").uniform(low, high, 2))
            look = look._replace(textures=textures, tiles=1 / sides)
        return look

    def _mottled(self, seed: int, name: str) -> NDArray[np.uint8]:
        texels = self._model.texture(name).data
        darker = stream(seed, "background", name).random(texels.shape) * self._settings.background
        return np.asarray(texels * (1 - darker)).round().astype(np.uint8)


def _within(seed: int, kind: str, name: str, shape: int | tuple[int, int]) -> Array:
    return stream(seed, kind, name).uniform(-1, 1, shape)


def _largest_error(spread: Spread) -> Array:
    halves = spread if isinstance(spread, LinearAngular) else LinearAngular(spread)
    largest = np.concatenate([each_of(halves.linear, 3), each_of(halves.angular, 3)])
    require_plausible(largest, ("m",) * 3 + ("rad",) * 3)
    return largest
