"""The ROS runtime: a private stack that runs one job."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from skill_nodes.nodes.client import StackClient
from skill_nodes.nodes.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.graph import plan_nodes
from skill_nodes.nodes.stack import Stack
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.job import Job
from skill_nodes.procedures.loading import load_procedure


@contextmanager
def private_stack(job: Job, label: str = "run") -> Iterator[StackClient]:
    """Starts the nodes for `job` where no other stack, and no robot, can hear them."""
    confine_to_localhost()
    plans = plan_nodes(
        job.procedure, job.robot, use=job.use, record=job.record, realtime=job.realtime
    )
    with ExitStack() as owned:
        domain = owned.enter_context(private_domain())
        # The domain may be the user's own, so the names must be private as well.
        stack = Stack(plans, domain, f"{label}_{os.getpid()}", ["/clock:=clock"])
        yield owned.enter_context(StackClient(owned.enter_context(stack)))


class RosRuntime:
    """Runs a job's episodes on real nodes, from entering to leaving the context."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._owned = ExitStack()

    def __enter__(self) -> "RosRuntime":
        with ExitStack() as owned:
            self.client = owned.enter_context(private_stack(self._job))
            self.client.wait_until_ready()
            self._owned = owned.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._owned.close()

    def run(self, seeds: Iterable[int]) -> Iterator[EpisodeResult]:
        skills = load_procedure(self._job.procedure).skills
        episodes = steps = 0
        for seed in seeds:
            result = self.client.run(seed, self._job.arguments)
            episodes += 1
            steps += sum(run.ticks for run in result.skills if skills[run.name].learnable)
            yield result
        if self._job.record:
            self.client.wait_until_recorded(episodes, steps)
