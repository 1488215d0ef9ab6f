"""The ROS runtime: a private stack that runs one job."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from std_srvs.srv import Trigger

from skill_nodes.nodes.client import StackClient
from skill_nodes.nodes.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.page_link import TAKE_REQUEST
from skill_nodes.nodes.serving import plan_job
from skill_nodes.nodes.stack import Stack
from skill_nodes.options.outcome import Status
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.job import Job

_VIEWER_PATIENCE = 60.0


@contextmanager
def private_stack(job: Job, label: str = "run") -> Iterator[StackClient]:
    """Starts the nodes for `job` where no other stack, and no robot, can hear them."""
    confine_to_localhost()
    with ExitStack() as owned:
        domain = owned.enter_context(private_domain())
        # The domain may be the user's own, so the names must be private as well.
        stack = Stack(plan_job(job), domain, f"{label}_{os.getpid()}", ["/clock:=clock"])
        yield owned.enter_context(StackClient(owned.enter_context(stack)))


class RosRuntime:
    """Runs a job's episodes on real nodes, which live until `close`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._episodes = 0
        with ExitStack() as owned:
            self.client = owned.enter_context(private_stack(job))
            self.client.wait_until_ready()
            if job.view:
                self._viewer = viewer = self.client.node.create_client(Trigger, TAKE_REQUEST)
                self.client.wait_until(viewer.service_is_ready, "the live page", _VIEWER_PATIENCE)
            self._owned = owned.pop_all()

    def __enter__(self) -> "RosRuntime":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(self, seeds: Iterable[int]) -> Iterator[EpisodeResult]:
        """Each result as it comes. At the end, all of them are in the bag."""
        for seed in seeds:
            result = self.client.run(seed, self._job.arguments)
            self._episodes += 1
            yield result
        if self._job.record:
            self.client.wait_until_recorded(self._episodes, self.client.recordable_steps)

    def run_one(self, seed: int) -> EpisodeResult:
        (result,) = self.run([seed])
        return result

    def take_request(self, result: EpisodeResult) -> str:
        """The live page's button that ended the episode, if any."""
        if result.outcome.status is not Status.PREEMPTED:
            return ""
        answer = self._viewer.call_async(Trigger.Request())
        self.client.wait_until(answer.done, "the live page", _VIEWER_PATIENCE)
        return str(answer.result().message)

    def close(self) -> None:
        self._owned.close()
