"""Chooses the fastest way to step many worlds of one kind."""

import os
from collections.abc import Callable
from typing import cast

from skill_nodes.options.world import World
from skill_nodes.worlds.group import Worlds
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld, batch_like
from skill_nodes.worlds.imperfect_world import ImperfectWorld, ImperfectWorlds


def make_worlds(make: Callable[[], World], count: int, threads: int | None = None) -> Worlds:
    """`count` worlds like `make`'s. Batched physics runs on `threads`, by default one per core."""
    first = make()
    threads = min(count, threads or len(os.sched_getaffinity(0)))
    if not isinstance(first, ImperfectWorld):
        return _like(first, make, count, threads)
    perfect = _like(first.perfect, lambda: cast(ImperfectWorld, make()).perfect, count, threads)
    return ImperfectWorlds(first, perfect)


def _like(first: World, make: Callable[[], World], count: int, threads: int) -> Worlds:
    # The batches import our MuJoCo. A robot has none, and an environment may need another.
    if task := batch_like(first, count, threads):
        from skill_nodes.worlds.task_batch import TaskBatch

        first.close()
        return TaskBatch(task, first.spec)
    if count > 1 and not isinstance(first, GymnasiumWorld):
        from skill_nodes.worlds.arm_batch import ArmBatch, can_be_copied
        from skill_nodes.worlds.arm_world import ArmWorld

        if type(first) is ArmWorld and can_be_copied(first.task):
            return ArmBatch(first, count, threads)
    return Worlds([first, *(make() for _ in range(count - 1))])
