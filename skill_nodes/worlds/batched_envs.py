"""A batched task as a Gymnasium environment."""

import os
import pkgutil
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.worlds.batched import BatchedTask
from skill_nodes.worlds.physics import Physics

_PICTURE_SIZE = 640, 360


class TaskEnv(gymnasium.Env[dict[str, Array], Any]):
    """`info` holds `score`, the count of successes, `is_success` and, on a failure, `end_reason`.

    Args:
        task: A `BatchedTask` subclass, or its name as `module:Class`.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 125}  # noqa: RUF012

    def __init__(self, task: str | type[BatchedTask], render_mode: str | None = None) -> None:
        self.task = _make(task, 1, 1)
        self.model, self.dt, self.frame_skip = self.task.model, self.task.dt, self.task.frame_skip
        self.metadata = {
            **self.metadata,
            "robot": self.task.robot,
            "observation_specs": self.task.types(),
        }
        self.render_mode = render_mode
        self.observation_space, self.action_space = _spaces(self.task)
        self._data = mujoco.MjData(self.model)
        self._renderer: Any = None

    @property
    def data(self) -> mujoco.MjData:
        """A copy of the simulation as it is now."""
        self.task.sims.get_data(0, self._data)
        mujoco.mj_forward(self.model, self._data)
        return self._data

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        super().reset(seed=seed)
        self.task.reset(0, self.np_random)
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.task.step(
            checked_actions(action, (self.model.nu,))[None]
        )
        if self.task.diverged:
            raise self.task.diverged[0]
        info = self._info()
        if failure := self.task.failure(0):
            info["end_reason"] = failure
        return self._observation(), reward.item(), terminated.item(), truncated.item(), info

    def make_batch(self, count: int, threads: int | None) -> BatchedTask:
        return _make(type(self.task), count, threads)

    def render(self) -> Any:
        from skill_nodes.worlds.camera import SceneCamera

        self._renderer = self._renderer or SceneCamera(_PICTURE_SIZE)
        return self._renderer.draw(Physics(self.model, self.data))

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def _observation(self) -> dict[str, Array]:
        return {name: values[0] for name, values in self.task.observe().items()}

    def _info(self) -> dict[str, Any]:
        score = self.task.successes.item()
        return {"score": score, "is_success": score >= self.task.goal}


def _make(task: str | type[BatchedTask], count: int, threads: int | None) -> BatchedTask:
    kind: type[BatchedTask] = pkgutil.resolve_name(task) if isinstance(task, str) else task
    return kind(count, threads or len(os.sched_getaffinity(0)))


def _spaces(task: BatchedTask) -> tuple[gymnasium.Space[Any], spaces.Box]:
    seen = [
        (name, spaces.Box(-np.inf, np.inf, values.shape[1:], np.float64))
        for name, values in task.observe().items()
    ]
    return spaces.Dict(seen), spaces.Box(-1, 1, (task.model.nu,), np.float32)


def checked_actions(action: Any, shape: tuple[int, ...] | None) -> Array:
    values = np.asarray(action, np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"an action must be finite numbers of shape {shape}, not {action}")
    return values
