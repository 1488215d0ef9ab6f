"""The cameras of one simulated arm.

A frame is taken in two halves. When it is due, its scene is noted, which is cheap. It is drawn
when something first looks at it, so it is the same whenever that is.
"""

import hashlib
import weakref
from collections import defaultdict, deque
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.poses import Pose, relative, rotate
from skill_nodes.options.requests import DEPTH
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
        graphics(for_sensors=True)  # If there is none, say so before anything moves.
        self.lenses, self._model = lenses, model
        self.looks: Looks | None = None
        saved = np.empty(mujoco.mj_sizeModel(model), np.uint8)
        mujoco.mj_saveModel(model, None, saved)
        self._assets = hashlib.sha256(saved.data).hexdigest()
        # A task may have deleted the table or the sky, and then that is -1.
        self._table = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, "table")
        self._sky = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXTURE, SKY)
        self._pattern = model.texture(PATTERN).id
        self._patterned = model.material(PATTERN).id
        self._by_material = np.flatnonzero(
            (model.geom_matid >= 0) & (model.geom_rgba == _UNPAINTED).all(1)
        )
        self._options, self._view = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.sitegroup[:] = 0  # A policy would learn to steer by such a mark.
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
        if self.looks and seed is not None:
            seed = self.looks.seed_at(seed, data.time)
            if seed != self._look[0]:
                self._look = seed, self.looks.draw(seed)
        lens, look, scene = self.lenses[name], self._look[1], self._free_scene(name)
        pose = lens.pose(data, look.camera_errors.get(lens.name))
        _aim(scene, pose, lens.slopes[1])
        scene.flags[_FLAGS.mjRND_SKYBOX] = self._shows_sky(lens, model, pose)
        with borrowed(rgba := model.geom_rgba):
            if look.colours is not None:
                if len(plain := self._by_material):
                    rgba[plain] = model.mat_rgba[model.geom_matid[plain]]
                np.minimum(np.maximum(rgba + look.colours, 0), 1, out=rgba)
            # OpenGL would go through every triangle of the arm. MuJoCo leaves out what is clear.
            rgba[lens.out_of_view(model, data, pose), 3] = 0
            mujoco.mjv_updateScene(
                model, data, self._options, None, self._view, _REAL_THINGS, scene
            )
        frame = LazyImage(partial(self._draw, name, scene, look))
        self._scenes[name].append((scene, weakref.ref(frame)))
        return frame

    def _shows_sky(self, lens: Lens, model: mujoco.MjModel, pose: Pose) -> bool:
        """To draw it behind the table would take as long as all the rest."""
        if (table := self._table) < 0 or model.geom_rgba[table, 3] < 1:
            return True
        frame = *model.geom_pos[table].tolist(), *model.geom_quat[table].tolist()
        position, turn = relative(pose, frame)
        return not lens.sees_only_plane(position + turn, *model.geom_size[table, :2].tolist())

    def _free_scene(self, name: str) -> mujoco.MjvScene:
        """To make one takes as long as to draw it."""
        if len(self._scenes[name]) == _UNDRAWN:
            scene, frame = self._scenes[name].popleft()
            if (wanted := frame()) is not None:
                wanted.pixels()
            return scene
        model = self._model
        scene = mujoco.MjvScene(model, model.ngeom + 32 * model.nwrap + _SPARE_GEOMS)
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
        if scene.flags[_FLAGS.mjRND_SKYBOX] and self._sky >= 0:
            canvas.use_texture(model, self._sky, look.textures.get(self._sky))
        if look.tiles is not None:
            canvas.use_texture(model, self._pattern, look.textures[self._pattern])
            for geom in scene.geoms[: min(self._table + 1, scene.ngeom)]:
                if geom.objid == self._table and geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                    geom.matid, geom.texid = self._patterned, self._pattern
                    geom.texuniform, geom.texrepeat = 1, 2 * look.tiles
        return canvas.draw(scene, depth=False)


def _aim(scene: mujoco.MjvScene, pose: Pose, slope: float) -> None:
    view = np.array([pose[:3], rotate(pose[3:], (0, 0, 1)), rotate(pose[3:], (0, -1, 0))], "f4")
    for eye in scene.camera:
        eye.pos[:], eye.forward[:], eye.up[:] = view
        eye.frustum_near, eye.frustum_far = NEAR, FAR
        eye.frustum_bottom, eye.frustum_top = -NEAR * slope, NEAR * slope


def _in_metres(buffer: NDArray[np.float32]) -> NDArray[np.float32]:
    """Along the optical axis, and 0 where there is nothing."""
    depth = NEAR * FAR / (NEAR + (FAR - NEAR) * buffer.astype(np.float64))
    return np.where(buffer > 0, depth, 0).astype(np.float32)
