"""The cameras of one simulated arm.

A frame is taken in two halves. When it is due, its scene is noted, which is cheap. It is drawn
when something first looks at it, so it is the same whenever that is.
"""

import hashlib
import os
import weakref
from collections import defaultdict, deque
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.poses import IDENTITY
from skill_nodes.options.requests import DEPTH
from skill_nodes.options.spec import Array
from skill_nodes.worlds.lazy_image import LazyImage
from skill_nodes.worlds.lens import FAR, NEAR, Lens
from skill_nodes.worlds.looks import AS_BUILT, PATTERN, SKY, Look, Looks
from skill_nodes.worlds.opengl import borrowed, graphics

_UNDRAWN = 2
"""Of each observation. An older frame that is still wanted is drawn, to free its scene."""
_SPARE_GEOMS = 100
_REAL_THINGS = int(mujoco.mjtCatBit.mjCAT_STATIC) | int(mujoco.mjtCatBit.mjCAT_DYNAMIC)
_FLAGS = mujoco.mjtRndFlag
_UNPAINTED = (0.5, 0.5, 0.5, 1)
"""A geom with this RGBA has its material's."""


class CameraRig:
    """Takes the frames of `lenses`, which are by observation.

    Attributes:
        looks: How they vary from one episode to the next, if they do.
    """

    def __init__(self, model: mujoco.MjModel, lenses: Mapping[str, Lens]) -> None:
        # Threads only slow small images, and workers have a core each.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        graphics()  # If there is none, say so before anything moves.
        self.lenses, self._model = lenses, model
        self.looks: Looks | None = None
        saved = np.empty(mujoco.mj_sizeModel(model), np.uint8)
        mujoco.mj_saveModel(model, None, saved)
        self._assets = hashlib.sha256(saved.data).hexdigest()
        self._table, self._half_side = model.geom("table").id, model.geom("table").size[:2].min()
        self._sky, self._pattern = model.texture(SKY).id, model.texture(PATTERN).id
        self._patterned = model.material(PATTERN).id
        self._by_material = np.flatnonzero(
            (model.geom_matid >= 0) & (model.geom_rgba == _UNPAINTED).all(1)
        )
        self._options, self._view = mujoco.MjvOption(), mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_USER
        self._start()

    def __copy__(self) -> Self:
        """For another world of the same model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._start()
        return twin

    def _start(self) -> None:
        self._look: tuple[int | None, Look] = None, AS_BUILT
        self._scenes: dict[str, deque[tuple[mujoco.MjvScene, Any]]] = defaultdict(deque)

    def take(
        self, name: str, model: mujoco.MjModel, data: mujoco.MjData, seed: int | None
    ) -> LazyImage:
        """The observation `name`, as things stand in the episode `seed`."""
        if self.looks and seed is not None and seed != self._look[0]:
            self._look = seed, self.looks.draw(seed)
        lens, look, scene = self.lenses[name], self._look[1], self._free_scene(name)
        position, axes = lens.place(data, look.camera_errors.get(lens.name, IDENTITY))
        _aim(scene, position, axes, lens.slopes[1])
        scene.flags[_FLAGS.mjRND_SKYBOX] = not lens.sees_only_table(position, axes, self._half_side)
        with borrowed(rgba := model.geom_rgba):
            if look.colours is not None:
                rgba[self._by_material] = model.mat_rgba[model.geom_matid[self._by_material]]
                rgba[:] = (rgba + look.colours).clip(0, 1)
            # OpenGL would go through every triangle of the arm. MuJoCo leaves out what is clear.
            rgba[lens.out_of_view(model, data, position, axes), 3] = 0
            mujoco.mjv_updateScene(
                model, data, self._options, None, self._view, _REAL_THINGS, scene
            )
        frame = LazyImage(partial(self._draw, name, scene, look))
        self._scenes[name].append((scene, weakref.ref(frame)))
        return frame

    def _free_scene(self, name: str) -> mujoco.MjvScene:
        """To make one takes as long as to draw it."""
        if len(self._scenes[name]) == _UNDRAWN:
            scene, frame = self._scenes[name].popleft()
            if (wanted := frame()) is not None:
                wanted.pixels()
            return scene
        model = self._model
        scene = mujoco.MjvScene(model, model.ngeom + model.nsite + 32 * model.nwrap + _SPARE_GEOMS)
        scene.flags[:] = False
        scene.flags[_FLAGS.mjRND_CULL_FACE] = True
        return scene

    def _draw(self, name: str, scene: mujoco.MjvScene, look: Look) -> NDArray[Any]:
        lens, model, depth = self.lenses[name].calibration, self._model, name.endswith(DEPTH)
        canvas = graphics().canvas(model, self._assets, lens.width, lens.height, not depth)
        if depth:
            scene.flags[_FLAGS.mjRND_SKYBOX] = False
            return _in_metres(canvas.draw(scene, depth=True))
        look.shine(scene)
        if scene.flags[_FLAGS.mjRND_SKYBOX]:
            canvas.use_texture(model, self._sky, look.textures.get(self._sky))
        if look.tiles is not None:
            canvas.use_texture(model, self._pattern, look.textures[self._pattern])
            for geom in scene.geoms[: min(self._table + 1, scene.ngeom)]:
                if geom.objid == self._table and geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                    geom.matid, geom.texid = self._patterned, self._pattern
                    geom.texuniform, geom.texrepeat = 1, 2 * look.tiles
        return canvas.draw(scene, depth=False)


def _aim(scene: mujoco.MjvScene, position: Array, axes: Array, slope: float) -> None:
    for eye in scene.camera:
        eye.pos, eye.forward, eye.up = position, axes[:, 2], -axes[:, 1]
        eye.frustum_near, eye.frustum_far = NEAR, FAR
        eye.frustum_bottom, eye.frustum_top = -NEAR * slope, NEAR * slope


def _in_metres(buffer: NDArray[np.float32]) -> NDArray[np.float32]:
    """Along the optical axis, and 0 where there is nothing."""
    depth = NEAR * FAR / (NEAR + (FAR - NEAR) * buffer.astype(np.float64))
    return np.where(buffer > 0, depth, 0).astype(np.float32)
