"""The OpenGL context that all pictures of a thread share, and what is loaded into it."""

import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, describe

_MOST_CANVASES = 8
_SAMPLES = 4
"""Per pixel, so that an edge shows where within the pixel it lies."""


class Canvas:
    """A model's meshes and textures in OpenGL, with a buffer of one size to draw into.

    Args:
        smooth: Multisample. Depths are not, since they belong to the centres of the pixels.
    """

    def __init__(self, model: mujoco.MjModel, width: int, height: int, smooth: bool) -> None:
        self._viewport, self._shape = mujoco.MjrRect(0, 0, width, height), (height, width)
        # By default each face of a box is 784 quads, which only a nearby lamp would show.
        quality = {"offsamples": _SAMPLES * smooth, "shadowsize": 0, "numquads": 1}
        with (
            _changed(model.vis.global_, offwidth=width, offheight=height),
            _changed(model.vis.quality, **quality),
        ):
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._textures: dict[int, NDArray[np.uint8] | None] = {}

    def free(self) -> None:
        self._context.free()

    def use_texture(self, model: mujoco.MjModel, number: int, texels: Any) -> None:
        """Draw the texture `number` with `texels` from now on, or with its own if that is None."""
        if self._textures.get(number) is not texels:
            self._textures[number], own = texels, model.texture(number).data
            with borrowed(own):
                own[:] = own if texels is None else texels
                mujoco.mjr_uploadTexture(model, self._context, number)

    def draw(self, scene: mujoco.MjvScene, depth: bool) -> NDArray[Any]:
        """RGB, or the depth buffer, which is 1 at the near plane and 0 at the far one."""
        pixels = np.empty(self._shape, np.float32) if depth else np.empty((*self._shape, 3), "u1")
        buffers = (None, pixels) if depth else (pixels, None)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(self._viewport, scene, self._context)
        mujoco.mjr_readPixels(*buffers, self._viewport, self._context)
        return pixels[::-1].copy()


class Graphics:
    """An OpenGL context. Get it from `graphics`."""

    def __init__(self, backend: str) -> None:
        try:
            module = import_module(f"mujoco.{backend}") if backend in ("egl", "osmesa") else mujoco
            self._context = module.GLContext(1, 1)
            self.make_current()
        except Exception as error:  # The backends' errors share no narrower base.
            raise _unavailable(error) from error
        self.process = os.getpid()
        self._canvases: dict[tuple[object, ...], Canvas] = {}
        closing = weakref.finalize(self, _close, self._context, self._canvases, self.process)
        # Another thread's is closed when that ends, and may still be drawing at exit.
        closing.atexit = threading.current_thread() is threading.main_thread()

    def make_current(self) -> None:
        """Before each use, since an environment may have drawn with a context of its own."""
        self._context.make_current()

    def canvas(self, model: mujoco.MjModel, assets: str, *form: Any) -> Canvas:
        """A `Canvas(model, *form)`, which models with the same digest `assets` share."""
        self.make_current()
        canvases, key = self._canvases, (assets, *form)
        try:
            canvases[key] = canvases.pop(key) if key in canvases else Canvas(model, *form)
        except mujoco.FatalError as error:
            raise _unavailable(error) from error
        if len(canvases) > _MOST_CANVASES:
            canvases.pop(next(iter(canvases))).free()
        return canvases[key]


def _close(context: Any, canvases: dict[Any, Canvas], process: int) -> None:
    """Left to itself, MuJoCo would free the canvases in whichever context is current."""
    if process == os.getpid():
        context.make_current()
        for canvas in canvases.values():
            canvas.free()
        context.free()


def _unavailable(error: Exception) -> InputError:
    cure = "run `sudo apt install libosmesa6`"
    cure += ", and unset MUJOCO_GL" * ("MUJOCO_GL" in os.environ)
    return InputError(f"OpenGL did not start ({describe(error)}); {cure}")


_own = threading.local()
_backends: list[str] = []
"""A process can use only the one that it started with."""


def graphics(for_sensors: bool = False) -> Graphics:
    """This thread's. A context serves neither another thread nor a forked process.

    Args:
        for_sensors: Prefer OSMesa even where there is a screen, so that a desktop and a server
            give the same pixels. And use one core, since threads only slow small images.
    """
    own: Graphics | None = getattr(_own, "graphics", None)
    if own is None or own.process != os.getpid():
        if for_sensors:
            os.environ.setdefault("LP_NUM_THREADS", "0")
        backend = _backends[0] if _backends else _best_backend(for_sensors)
        own = _own.graphics = Graphics(backend)
        _backends[:] = [backend]
    return own


def _best_backend(for_sensors: bool) -> str:
    """MuJoCo's own choice is made when it is imported, and needs a screen unless told otherwise."""
    asked, screen = os.environ.get("MUJOCO_GL", "").strip().lower(), os.environ.get("DISPLAY")
    if asked or sys.platform != "linux":
        return asked
    if (for_sensors or not screen) and find_library("OSMesa"):
        return "osmesa"
    return "glfw" if screen else "egl"


@contextmanager
def borrowed(array: NDArray[Any]) -> Iterator[None]:
    """Put back what a part of a model holds now."""
    kept = array.copy()
    try:
        yield
    finally:
        array[:] = kept


@contextmanager
def _changed(settings: Any, **values: int) -> Iterator[None]:
    kept = {name: getattr(settings, name) for name in values}
    try:
        for name, value in values.items():
            setattr(settings, name, value)
        yield
    finally:
        for name, value in kept.items():
            setattr(settings, name, value)
