"""Environments that are spread over workers, and that outlive the loss of one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from skill_nodes.environments.env_group import EnvGroup, GroupStep, Slots
from skill_nodes.environments.skill_env import SkillEnv
from skill_nodes.environments.skill_fleet import History, SkillFleet
from skill_nodes.errors import InputError
from skill_nodes.procedures.loading import portable
from skill_nodes.runtime.workers.pool import note_loss
from skill_nodes.runtime.workers.worker import Cluster, WorkerLostError


class RemoteGroup(EnvGroup):
    """Its environments are dealt out in order, a shard to each worker.

    Args:
        make: Makes a fleet of so many environments, in a worker.
        example: Stays here. A worker whose world differs from this one's refuses to start.
    """

    def __init__(
        self, make: Callable[[int], SkillFleet], count: int, cluster: Cluster, example: SkillEnv
    ) -> None:
        self.example, self._cluster = example, cluster
        workers = min(cluster.size, count)
        self._edges = [count * index // workers for index in range(workers + 1)]
        fingerprint = example.world.fingerprint()
        self._shards: dict[int, _Shard] = {}
        try:
            for first, end in pairwise(self._edges):
                recipe = portable(partial(_in_same_world, make, end - first, fingerprint))
                self._shards[first] = _Shard(cluster, recipe)
            _gather(self._shards)
        except BaseException:
            self.close()
            raise

    def reset(self, slots: Slots, seeds: Sequence[int | None]) -> GroupStep:
        return GroupStep.joined(self._call("reset", slots, seeds))

    def step(self, slots: Slots, actions: NDArray[Any]) -> GroupStep:
        return GroupStep.joined(self._call("step", slots, actions))

    def step_and_reset(
        self, slots: Slots, actions: NDArray[Any]
    ) -> tuple[GroupStep, GroupStep | None]:
        replies = self._call("step_and_reset", slots, actions).items()
        steps = {first: step for first, (step, _) in replies}
        resets = {first: reset for first, (_, reset) in replies if reset}
        return GroupStep.joined(steps), GroupStep.joined(resets) if resets else None

    def render(self) -> list[Any]:
        for shard in self._shards.values():
            shard.send("render")
        return [picture for pictures in _gather(self._shards).values() for picture in pictures]

    def close(self) -> None:
        for shard in self._shards.values():
            shard.worker.close()
        self._cluster.close()
        self.example.close()

    def _call(self, method: str, slots: Slots, values: Any) -> dict[int, Any]:
        rows = pairwise(slots.searchsorted(self._edges).tolist())
        asked = {}
        for (first, shard), (start, end) in zip(self._shards.items(), rows, strict=True):
            if start < end:
                shard.send(method, slots[start:end] - first, values[start:end])
                asked[first] = shard
        return _gather(asked)


def _in_same_world(
    make: Callable[[int], SkillFleet], count: int, fingerprint: Mapping[str, float]
) -> SkillFleet:
    fleet = make(count)
    fleet.example.world.require_same(fingerprint)
    return fleet


class _Shard:
    """The environments of one worker. A lost worker's successor replays the episodes under way."""

    def __init__(self, cluster: Cluster, recipe: bytes) -> None:
        self._start = partial(cluster.start, recipe)
        self._histories: dict[int, History] = {}
        self.worker = self._start()
        self._request: tuple[Any, ...] = ()
        self._awaiting = self._out_of_step = False

    def send(self, *request: Any) -> None:
        self._request = request
        # After Ctrl-C a reply, or half of one, is still in the pipe. Only a new worker is safe.
        self._out_of_step, self._awaiting = self._awaiting, True
        if not self._out_of_step:
            self.worker.send(*request)

    def receive(self) -> Any:
        reply = self._reply()
        match self._request:
            case "reset", slots, _:
                self._note_reset(slots, reply)
            case "step", slots, actions:
                self._note_step(slots, actions)
            case "step_and_reset", slots, actions:
                self._note_step(slots, actions)
                step, reset = reply
                if reset:
                    self._note_reset(slots[step.terminated | step.truncated], reset)
        return reply

    def _note_step(self, slots: Slots, actions: NDArray[Any]) -> None:
        for slot, action in zip(slots.tolist(), actions.tolist(), strict=True):
            self._histories[slot].actions.append(action)

    def _note_reset(self, slots: Slots, reset: GroupStep) -> None:
        for slot in slots.tolist():
            if slot in reset.origins:
                self._histories[slot] = History(reset.origins[slot], [])
            else:
                self._histories[slot].actions.append(None)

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
            except InputError:
                self._awaiting = False
                raise
            self._awaiting = False
            return reply

    def _redo(self) -> Any:
        self.worker.close()
        self.worker = self._start()
        reply = self.worker.receive()
        if self._request:
            for request in (("catch_up", self._histories), self._request):
                self.worker.send(*request)
                reply = self.worker.receive()
        return reply


def _gather(shards: Mapping[int, _Shard]) -> dict[int, Any]:
    """Hear every worker out, even after an error, so that no reply is left in a pipe."""
    replies, errors = {}, []
    for first, shard in shards.items():
        try:
            replies[first] = shard.receive()
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return replies
