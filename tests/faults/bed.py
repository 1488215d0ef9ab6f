"""A real-time stack of processes, with the means to do it harm."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rclpy.action import ActionClient
from skill_interfaces import action

from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.nodes.protocol.goals import GoalCall
from skill_nodes.options.payload import encode_payload

_HANG = 30.0
"""A wait that takes longer than this has failed, in s."""


@dataclass
class Goal:
    """`server` is `sequencer` or a skill. `ended` is when its result came, in monotonic s."""

    server: str
    seed: int
    arguments: dict
    call: GoalCall
    ended: float | None = None

    def poll(self):
        if self.call.poll() is not None and self.ended is None:
            self.ended = time.monotonic()
        return self.call.result


@dataclass(frozen=True)
class _Wrapped(NodePlan):
    """`plan`, started behind the command `prefix`."""

    plan: NodePlan
    prefix: Sequence[str]

    def program(self) -> list[str]:
        return [*self.prefix, *self.plan.program()]


def _wrap(plan: NodePlan, prefix: Sequence[str], **parameters) -> NodePlan:
    return _Wrapped(plan.executable, plan.name, {**plan.parameters, **parameters}, plan, prefix)


class Bed:
    """Sends goals to a running stack, and signals its nodes.

    Attributes:
        goals: Those sent since `forget`.
    """

    def __init__(self, client: StackClient) -> None:
        self.client, self.stack = client, client.stack
        self.patience = self.stack.plans["bridge"].parameters["patience"]
        self.goals: list[Goal] = []
        self._seed = 0
        self._services = {}
        skills = [skill for plan in self.stack.plans.values() for skill in plan.skills]
        self._clients = {
            (server, rival): ActionClient(client.node, *_action(server))
            for server in ("sequencer", *skills)
            for rival in (False, True)
        }
        client.wait_until_ready()
        self.until(lambda: all(each.server_is_ready() for each in self._clients.values()))

    def send(self, server: str, seed: int = 0, rival: bool = False, **arguments) -> Goal:
        """A `rival` goal comes from a second action client."""
        self._seed += 1
        seed = seed or self._seed
        request = _action(server)[0].Goal(seed=seed, arguments=encode_payload(arguments))
        call = GoalCall(self._clients[server, rival], request)
        self.goals.append(Goal(server, seed, arguments, call))
        return self.goals[-1]

    def result(self, goal: Goal):
        self.until(goal.poll, f"the result of {goal.server}")
        return goal.call.result

    def call(self, kind: type, name: str, **fields):
        """The answer of a service. It asks again now and then, since a restart can lose one."""
        if name not in self._services:
            self._services[name] = self.client.node.create_client(kind, name)
        service, answers, due = self._services[name], [], 0.0

        def answered() -> list:
            nonlocal due
            if time.monotonic() > due and service.service_is_ready():
                answers.append(service.call_async(kind.Request(**fields)))
                due = time.monotonic() + self.patience
            return [answer for answer in answers if answer.done()]

        self.until(answered, name)
        return next(answer.result() for answer in answers if answer.done())

    def until(self, ready: Callable[[], object], what: str = "the stack") -> None:
        def ready_or_repeat() -> object:
            for goal in self.goals:
                goal.poll()
            return ready()

        self.client.wait_until(ready_or_repeat, what, _HANG)

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.client.spin_once(left)
            for goal in self.goals:
                goal.poll()

    def forget(self) -> None:
        self.goals.clear()

    def end(self, node: str, number: int = 0) -> int:
        """End a node with a signal, or wait until it ends by itself. Returns its exit status."""
        process = self.stack.processes.pop(node)
        process.send_signal(number)
        try:
            self.until(lambda: process.poll() is not None, f"{node} to end")
        finally:
            process.kill()
        return process.returncode

    def restart(self, node: str, prefix: Sequence[str] = ()) -> None:
        """Returns at the first moment at which a client can tell that the node is back."""
        self.stack.plans[node] = _wrap(self.stack.plans[node], prefix)
        topic = {"bridge": "bridge/description", "recorder": "recorder/status"}.get(node)
        topic = topic or f"{_action(node.removeprefix('skill_'))[1]}/_action/status"

        def publishers() -> set[bytes]:
            found = self.client.node.get_publishers_info_by_topic(topic)
            return {bytes(publisher.endpoint_gid) for publisher in found}

        before = publishers()
        self.stack.start(node)
        self.until(lambda: publishers() - before, f"{node} to come back")

    @contextmanager
    def frozen(self, node: str) -> Iterator[None]:
        process = self.stack.processes[node]
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)


@contextmanager
def running(
    plans: Sequence[NodePlan], patience: float, prefix: Callable[[str], Sequence[str]]
) -> Iterator[StackClient]:
    """Starts `plans` for a `Bed`, each behind the command that `prefix` gives for its name."""
    plans = [_wrap(plan, prefix(plan.name), patience=patience) for plan in plans]
    with (
        private_domain() as domain,
        NodeStack(plans, domain, f"bed_{os.getpid()}", ["/clock:=clock"]) as stack,
        StackClient(stack) as client,
    ):
        yield client


def _action(server: str) -> tuple[type, str]:
    if server == "sequencer":
        return action.RunProcedure, "sequencer/run"
    return action.RunSkill, f"skills/{server}/run"
