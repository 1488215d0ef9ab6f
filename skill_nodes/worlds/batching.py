"""Chooses the fastest way to step many worlds of one kind."""

import os
from collections.abc import Callable

from skill_nodes.options.world import World
from skill_nodes.worlds.group import Worlds


def make_worlds(make: Callable[[], World], count: int, threads: int | None = None) -> Worlds:
    """`count` worlds like `make`'s. Batched physics runs on `threads`, by default one per core."""
    # They import MuJoCo, which a robot lacks.
    from skill_nodes.worlds.arm_batch import ArmBatch, can_be_copied
    from skill_nodes.worlds.arm_world import ArmWorld
    from skill_nodes.worlds.gymnasium_world import batch_like
    from skill_nodes.worlds.task_batch import TaskBatch

    first = make()
    threads = min(count, threads or len(os.sched_getaffinity(0)))
    if count > 1 and type(first) is ArmWorld and can_be_copied(first.task):
        return ArmBatch(first, count, threads)
    if task := batch_like(first, count, threads):
        first.close()
        return TaskBatch(task, first.spec)
    return Worlds([first, *(make() for _ in range(count - 1))])
