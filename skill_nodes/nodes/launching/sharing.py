"""Decides which skills share a process."""

from collections import defaultdict
from itertools import permutations

from skill_nodes.options.concurrent import Concurrent
from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import skills_in

MOST_SKILLS_APART = 20
"""Discovery on one machine reaches 32 processes, and other nodes and tools need some of them."""
_MOST_SKILLS_TOGETHER = 16
"""Each adds a dozen services to those that its process waits on."""


def share_processes(root: Phase) -> list[list[str]]:
    """The names of the skills in each process. A few skills get one each, so they fail alone.

    A process runs one goal at a time, so skills that may run concurrently never share one.
    """
    names = list(skills_in(root))
    if len(names) <= MOST_SKILLS_APART:
        return [[name] for name in names]
    beside: dict[str, set[str]] = defaultdict(set)
    for phase in root.walk():
        if isinstance(phase, Concurrent):
            for own, others in permutations(map(skills_in, phase.children), 2):
                for name in own:
                    beside[name].update(others)
    processes: list[list[str]] = []
    for name in names:
        for process in processes:
            if len(process) < _MOST_SKILLS_TOGETHER and beside[name].isdisjoint(process):
                process.append(name)
                break
        else:
            processes.append([name])
    return processes
