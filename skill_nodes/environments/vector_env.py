"""Many skill environments as one `VectorEnv`, in this process or spread over workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from skill_nodes.environments.skill_env import SkillEnv
from skill_nodes.errors import DivergenceError, InputError
from skill_nodes.procedures.loading import portable
from skill_nodes.runtime.workers.pool import note_loss
from skill_nodes.runtime.workers.worker import Cluster, WorkerLostError

Origin = tuple[int, int]


class _Reply(NamedTuple):
    """From one environment. `origin` is set when it has begun a new episode of the procedure."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    origin: Origin | None


class _Group:
    """The environments of one process."""

    def __init__(self, make: Callable[[], SkillEnv], size: int) -> None:
        self.envs = [make() for _ in range(size)]

    def reset(self, seeds: Sequence[int | None]) -> list[_Reply]:
        replies = []
        for env, seed in zip(self.envs, seeds, strict=True):
            observation, info = env.reset(seed=seed)
            replies.append(_Reply(observation, 0.0, False, False, info, env.origin))
        return replies

    def step(self, actions: Sequence[Any]) -> list[_Reply]:
        return list(map(_step, self.envs, actions))

    def catch_up(self, histories: Sequence[tuple[Origin, list[Any]] | None]) -> None:
        for env, history in zip(self.envs, histories, strict=True):
            if history is not None:
                env.resume(history[0])
                for action in history[1]:
                    _step(env, action)

    def close(self) -> None:
        for env in self.envs:
            env.close()


def _in_same_world(make: Callable[[], SkillEnv], fingerprint: dict[str, float]) -> SkillEnv:
    env = make()
    env.world.require_same(fingerprint)
    return env


def _step(env: SkillEnv, action: Any) -> _Reply:
    observation, reward, terminated, truncated, info = env.step(action)
    if not (terminated or truncated):
        return _Reply(observation, reward, False, False, info, None)
    before, final = env.origin, {"final_obs": observation, "final_info": info}
    observation, _ = env.reset()
    origin = env.origin if env.origin != before else None
    return _Reply(observation, reward, terminated, truncated, final, origin)


class _RemoteGroup:
    """A `_Group` in a worker. A lost worker's successor replays the episodes under way."""

    def __init__(self, cluster: Cluster, make: Callable[[], SkillEnv], size: int) -> None:
        self._start = partial(cluster.start, portable(partial(_Group, make, size)))
        self._histories: list[tuple[Origin, list[Any]] | None] = [None] * size
        self.worker = self._start()
        self._request: tuple[str, Sequence[Any]] | None = None
        self._awaiting = self._out_of_step = False

    def send(self, method: str, values: Sequence[Any]) -> None:
        self._request = method, values
        # After Ctrl-C a reply, or half of one, is still in the pipe. Only a new worker is safe.
        self._out_of_step, self._awaiting = self._awaiting, True
        if not self._out_of_step:
            self.worker.send(method, values)

    def receive(self) -> list[_Reply]:
        replies: list[_Reply] = self._reply()
        if self._request is None:
            return []
        for index, (reply, value) in enumerate(zip(replies, self._request[1], strict=True)):
            history = self._histories[index]
            if reply.origin is not None:
                self._histories[index] = reply.origin, []
            elif history is not None:
                history[1].append(value)
        return replies

    def _reply(self) -> Any:
        losses = 0
        while True:
            try:
                in_step = not (losses or self._out_of_step)
                reply = self.worker.receive() if in_step else self._redo()
            except WorkerLostError as error:
                losses += 1
                note_loss(error, losses)
                continue
            except (InputError, DivergenceError):
                self._awaiting = False
                raise
            self._awaiting = False
            return reply

    def _redo(self) -> Any:
        self.worker.close()
        self.worker = self._start()
        reply = self.worker.receive()
        if self._request is not None:
            for request in (("catch_up", self._histories), self._request):
                self.worker.send(*request)
                reply = self.worker.receive()
        return reply


class SkillVectorEnv(VectorEnv[Any, Any, Any]):
    """Environment i is seeded with `seed + i`, whichever worker holds it.

    An environment that ends is reset within the same step, and `info["final_obs"]` and
    `info["final_info"]` hold what it ended with.

    Attributes:
        skill_spec: Names the observations and actions.
    """

    def __init__(
        self, make: Callable[[], SkillEnv], num_envs: int, cluster: Cluster | None
    ) -> None:
        self._local = _Group(make, 1 if cluster else num_envs)
        self._remote: list[_RemoteGroup] = []
        example = self._local.envs[0]
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = num_envs
        self.skill_spec = example.skill.spec
        self.single_observation_space = example.observation_space
        self.single_action_space = example.action_space
        self.observation_space = batch_space(example.observation_space, num_envs)
        self.action_space = batch_space(example.action_space, num_envs)
        self._ready = False
        if cluster:
            shares = np.array_split(range(num_envs), min(cluster.size, num_envs))
            self._shares = [slice(share[0], share[-1] + 1) for share in shares]
            checked = partial(_in_same_world, make, example.world.fingerprint())
            self._remote = [_RemoteGroup(cluster, checked, len(share)) for share in shares]
            self._gather()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            raise InputError("reset takes no options here: environments reset themselves")
        if isinstance(seed, int | np.integer):
            seed = range(seed, seed + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else np.asarray(seed).tolist()
        observations, *_, info = self._call("reset", seeds)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._ready:
            raise ResetNeeded("call reset() first, and again after an error")
        # The copy keeps the history safe from a caller who reuses the array.
        return self._call("step", np.atleast_1d(np.array(actions)))

    def close_extras(self, **details: Any) -> None:
        self._local.close()
        for group in self._remote:
            group.worker.close()

    def _call(self, method: str, values: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if len(values) != self.num_envs:
            raise InputError(
                f"skill {self.skill_spec.skill!r}: {method} needs a row for each of "
                f"{self.num_envs} environments, not {len(values)}"
            )
        self._ready = False
        if self._remote:
            for group, share in zip(self._remote, self._shares, strict=True):
                group.send(method, values[share])
            replies = self._gather()
        else:
            replies = getattr(self._local, method)(values)
        self._ready = True
        observations, rewards, terminated, truncated, infos, _ = zip(*replies, strict=True)
        info: dict[str, Any] = {}
        for index, own in enumerate(infos):
            if own:
                info = self._add_info(info, own, index)
        batch: Any
        if isinstance(observations[0], dict):
            batch = {
                name: np.array([one[name] for one in observations]) for name in observations[0]
            }
        else:
            batch = np.array(observations)
        return batch, np.array(rewards), np.array(terminated), np.array(truncated), info

    def _gather(self) -> list[_Reply]:
        """Hear every worker out, even after an error, so that no reply is left in a pipe."""
        replies: list[_Reply] = []
        errors = []
        for group in self._remote:
            try:
                replies += group.receive()
            except (InputError, DivergenceError) as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return replies
