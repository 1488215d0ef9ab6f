"""Pictures of a world, with or without a screen."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from skill_nodes.errors import InputError, describe
from skill_nodes.options.world import World
from skill_nodes.worlds.opengl import graphics
from skill_nodes.worlds.physics import (
    TRACKING_CAMERA,
    Physics,
    environment_of,
    framing,
    physics_of,
)

SIZE = (480, 360)
"""In pixels. Without a GPU, the time that a picture takes grows with its area."""
_MAX_GEOMS = 10_000


class Camera:
    """Draws a MuJoCo world itself, and asks any other environment to `render`."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._scene = SceneCamera(SIZE) if physics_of(world) else None

    def picture(self) -> Image.Image:
        physics = physics_of(self._world)
        if self._scene and physics:
            return Image.fromarray(self._scene.draw(physics))
        return self._ask_environment()

    def close(self) -> None:
        if self._scene:
            self._scene.close()

    def _ask_environment(self) -> Image.Image:
        environment = environment_of(self._world)
        name = self._world.spec.robot
        if "rgb_array" not in environment.metadata.get("render_modes", ()):
            raise InputError(
                f"environment {name!r} cannot be filmed; give it the render mode rgb_array"
            )
        environment.render_mode = "rgb_array"
        try:
            picture = Image.fromarray(np.asarray(environment.render(), np.uint8))
        except Exception as error:  # A user's environment may raise anything.
            raise InputError(f"environment {name!r} did not render: {describe(error)}") from error
        return ImageOps.pad(picture.convert("RGB"), SIZE)


class SceneCamera:
    """Draws MuJoCo simulations, `size` pixels wide and high."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._graphics = size, graphics()
        self._model: Any = None
        self._context: Any = None

    def close(self) -> None:
        if self._context is not None:
            self._graphics.make_current()
            self._context.free()

    def draw(self, physics: Physics) -> NDArray[np.uint8]:
        self._graphics.make_current()  # Another camera may have drawn since.
        if physics.model is not self._model:  # An environment may build a new one at each reset.
            self._set_up(physics)
        everything, viewport = mujoco.mjtCatBit.mjCAT_ALL, mujoco.MjrRect(0, 0, *self._size)
        mujoco.mjv_updateScene(
            *physics, mujoco.MjvOption(), None, self._view, everything, self._scene
        )
        pixels = np.empty((*self._size[::-1], 3), np.uint8)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return pixels[::-1].copy()

    def _set_up(self, physics: Physics) -> None:
        model = self._model = physics.model
        model.vis.global_.offwidth, model.vis.global_.offheight = self._size
        model.vis.quality.shadowsize, model.vis.quality.offsamples = 1024, 0
        if self._context is not None:
            self._context.free()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False

        view = self._view = mujoco.MjvCamera()
        view.fixedcamid = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, TRACKING_CAMERA)
        if view.fixedcamid >= 0:
            view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        else:
            view.lookat, view.distance = framing(physics)
            view.azimuth, view.elevation = 135, -22
