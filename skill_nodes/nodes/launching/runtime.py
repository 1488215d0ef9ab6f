"""The ROS runtime: a private stack that runs one job. This process makes no node of its own."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any, Self

from skill_nodes.errors import FaultError, SkillNodesError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.serving import plan_job
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.process.silence import Silence
from skill_nodes.options.result import EpisodeResult
from skill_nodes.procedures.loading import as_file
from skill_nodes.progress import beat
from skill_nodes.runtime.job import Job

START_PATIENCE = 120.0
"""How long the nodes get to start, in s."""
_FROZEN_PATIENCE = 15.0
_CHECK_PERIOD = 0.1
_RUNNER = "episode_runner"
_stack_numbers = count()


@contextmanager
def private_nodes(job: Job, *others: NodePlan) -> Iterator[NodeStack]:
    """Starts the nodes for `job`, and `others`, where no other stack and no robot can hear them."""
    environment = dict(os.environ)
    confine_to_localhost(environment)
    # The domain may be the user's own, so the names must be private as well.
    namespace = f"run_{os.getpid()}_{next(_stack_numbers)}"
    with as_file(job.procedure) as file, private_domain() as domain:
        plans = [*plan_job(job, file=file), *others]
        for plan in plans:
            if plan.executable == "sequencer":  # Its client sums the episodes up.
                plan.parameters["log_cycles"] = False
        with NodeStack(plans, domain, namespace, ["/clock:=clock"], environment) as stack:
            yield stack


class RosRuntime:
    """Runs a job's episodes on real nodes, which live until `close`.

    Their client is an `episode_runner`. Fast DDS reads its settings once in a process, so a node
    made here would either take those of the caller's own nodes or force ours on them.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._silence = Silence(_FROZEN_PATIENCE)
        parameters = {"on_request": True, "recorded": job.record is not None}
        self._runner = NodePlan(_RUNNER, _RUNNER, {**parameters})
        with ExitStack() as owned:
            self.stack = owned.enter_context(private_nodes(job, self._runner))
            self._ask("wait_until_ready", START_PATIENCE, job.view is not None)
            self._owned = owned.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(self, seeds: Iterable[int]) -> Iterator[EpisodeResult]:
        """Each result as it comes. At the end, all of them are in the bag."""
        for seed in seeds:
            yield self._ask("run", seed, dict(self._job.arguments))
        if self._job.record:
            self._ask("wait_until_recorded")

    def run_one(self, seed: int) -> EpisodeResult:
        (result,) = self.run([seed])
        return result

    def take_request(self, result: EpisodeResult) -> str:
        """The live page's button that ended the episode, if any."""
        return str(self._ask("take_request")) if result.interrupted else ""

    def show_end(self) -> None:
        """Returns once the live page has drawn the run's last frame."""
        with suppress(FaultError):  # A viewer that has failed must not cost the results.
            self._ask("show_end")

    def close(self) -> None:
        self._owned.close()

    def _ask(self, method: str, *arguments: object) -> Any:
        """What that method of the runner gives or raises. It bounds its own waits."""
        self.stack.send(_RUNNER, (method, *arguments))
        thawed = time.monotonic()
        while not (replies := self.stack.receive(_RUNNER, _CHECK_PERIOD)):
            beat()
            self.stack.check()
            if self._runner not in self.stack.frozen():
                thawed = time.monotonic()
            elif self._silence.since(thawed) > _FROZEN_PATIENCE:
                raise self.stack.fault(f"no answer for {_FROZEN_PATIENCE:g} s")
        (reply,) = replies
        if type(reply) is FaultError:
            self.stack.check()  # A node's own words say more than its silence.
            raise self.stack.fault(str(reply))
        if isinstance(reply, SkillNodesError):
            raise reply
        return reply
