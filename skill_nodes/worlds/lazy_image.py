"""A camera's frame, which is drawn only if something looks at it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray


class LazyImage(NDArrayOperatorsMixin):
    """Acts as the read-only array that `draw` returns, and is copied and pickled as that."""

    def __init__(self, draw: Callable[[], NDArray[Any]]) -> None:
        self._draw: Callable[[], NDArray[Any]] | None = draw
        self._pixels: NDArray[Any] = np.empty(0)

    def pixels(self) -> NDArray[Any]:
        if self._draw:
            self._pixels, self._draw = self._draw(), None
            self._pixels.setflags(write=False)
        return self._pixels

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.pixels(), dtype) if copy else np.asarray(self.pixels(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
        arrays = (each.pixels() if isinstance(each, LazyImage) else each for each in inputs)
        if "out" in named:
            named["out"] = tuple(map(np.asarray, named["out"]))
        return getattr(ufunc, method)(*arrays, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # With `__array_struct__`, each `asarray` would be a new view.
            raise AttributeError(name)
        return getattr(self.pixels(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.pixels()[index]

    def __len__(self) -> int:
        return len(self.pixels())

    def __repr__(self) -> str:
        return repr(self.pixels())

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.pixels(),)
