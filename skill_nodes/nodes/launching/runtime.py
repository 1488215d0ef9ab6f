"""The ROS runtime: a private stack that runs one job."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from std_srvs.srv import Trigger

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.serving import plan_job
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.protocol.page_link import FINISH, TAKE_REQUEST
from skill_nodes.options.result import EpisodeResult
from skill_nodes.runtime.job import Job
from skill_nodes.runtime.state import FRAME_PERIOD

_VIEWER_PATIENCE = 60.0


@contextmanager
def private_stack(job: Job, label: str = "run") -> Iterator[StackClient]:
    """Starts the nodes for `job` where no other stack, and no robot, can hear them."""
    confine_to_localhost()
    with ExitStack() as owned:
        domain = owned.enter_context(private_domain())
        # The domain may be the user's own, so the names must be private as well.
        stack = NodeStack(plan_job(job), domain, f"{label}_{os.getpid()}", ["/clock:=clock"])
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
                self._take_request = self._viewers_service(TAKE_REQUEST)
                self._finish = self._viewers_service(FINISH)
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
        return str(self._ask(self._take_request).message) if result.interrupted else ""

    def show_end(self) -> None:
        """Returns once the live page has drawn the run's last frame."""
        with suppress(FaultError):  # A viewer that has failed must not cost the results.
            while not self._ask(self._finish).success:
                time.sleep(FRAME_PERIOD)

    def close(self) -> None:
        self._owned.close()

    def _viewers_service(self, name: str) -> Any:
        service = self.client.node.create_client(Trigger, name)
        self.client.wait_until(service.service_is_ready, "the live page", _VIEWER_PATIENCE)
        return service

    def _ask(self, service: Any) -> Any:
        answer = service.call_async(Trigger.Request())
        self.client.wait_until(answer.done, "the live page", _VIEWER_PATIENCE)
        return answer.result()
