"""A real-time stack on the rail, with the means to do it harm."""

import json
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rclpy.action import ActionClient
from skill_interfaces import action, msg, srv

from benchmarks.faults.link import Link
from benchmarks.faults.rail import LOG_VARIABLE, Tick
from skill_nodes.nodes.client import StackClient
from skill_nodes.nodes.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.goals import GoalCall
from skill_nodes.nodes.graph import NodePlan, plan_nodes
from skill_nodes.nodes.stack import Stack

ENDLESS = 10**6
"""A distance that no goal reaches."""
_HANG = 30.0
"""A wait that takes longer than this has failed, in s."""


class Goal(NamedTuple):
    """`server` is `sequencer` or a skill."""

    server: str
    seed: int
    distance: int
    call: GoalCall


@dataclass(frozen=True)
class _Wrapped(NodePlan):
    prefix: Sequence[str] = ()

    def command(self, *names: str) -> list[str]:
        return [*self.prefix, *super().command(*names)]


class Bed:
    """Sends goals to a running stack, signals its nodes, and reads the world's log.

    Attributes:
        goals: Those sent since `forget`.
        applied: What the bridge has reported since `forget`.
    """

    def __init__(self, client: StackClient, log: Path, patience: float, link: Link | None) -> None:
        self.client, self.stack, self.patience, self.link = client, client.stack, patience, link
        self.goals: list[Goal] = []
        self.applied: list[msg.Applied] = []
        self._log, self._offset = log, 0
        self._ticks: list[Tick] = []
        self._seed = 0
        node = client.node
        node.create_subscription(msg.Applied, "bridge/applied", self.applied.append, 100)
        self._reset = node.create_client(srv.Reset, "bridge/reset")
        self._clients = {
            (server, rival): ActionClient(node, *_action(server))
            for server in ("sequencer", "out", "back")
            for rival in (False, True)
        }
        client.wait_until_ready()
        self.until(self._reset.service_is_ready)
        self.until(lambda: all(each.server_is_ready() for each in self._clients.values()))

    def send(self, server: str, distance: int, seed: int = 0, rival: bool = False, **more) -> Goal:
        """A `rival` goal comes from a second action client. `more` are the skills' arguments."""
        self._seed += 1
        seed, arguments = seed or self._seed, json.dumps({"distance": distance, **more})
        request = _action(server)[0].Goal(seed=seed, arguments=arguments)
        call = GoalCall(self._clients[server, rival], request)
        self.goals.append(Goal(server, seed, distance, call))
        return self.goals[-1]

    def result(self, goal: Goal):
        self.until(goal.call.poll, f"the result of {goal.server}")
        return goal.call.result

    def reset(self) -> None:
        answer = self._reset.call_async(srv.Reset.Request())
        self.until(answer.done, "the reset")

    def until(self, ready: Callable[[], object], what: str = "the stack") -> None:
        def ready_or_repeat() -> object:
            for goal in self.goals:
                goal.call.poll()
            return ready()

        self.client.wait_until(ready_or_repeat, what, _HANG)

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.client.spin_once(left)

    def until_moving(self) -> None:
        seen = len(self.ticks())
        self.until(lambda: any(tick.run for tick in self.ticks()[seen:]), "the carriage to move")

    def until_still(self) -> None:
        seen = len(self.ticks())
        self.until(lambda: self.ticks()[seen:] and not self._ticks[-1].run, "the carriage to stop")

    def ticks(self) -> list[Tick]:
        """The world's own log since `forget`."""
        with self._log.open("rb") as log:
            log.seek(self._offset)
            lines = [line for line in log if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        self._ticks += [Tick(*json.loads(line)) for line in lines]
        return self._ticks

    def forget(self) -> None:
        for memory in (self.goals, self.applied, self.ticks()):
            memory.clear()

    def end(self, node: str, number: int = 0) -> int:
        """End a node with a signal, or wait until it ends by itself. Returns its exit status."""
        process = self.stack.processes[node]
        process.send_signal(number)
        process.wait(_HANG)
        return self.stack.processes.pop(node).returncode

    def restart(self, node: str, prefix: Sequence[str] = ()) -> None:
        """Returns at the first moment at which a client can tell that the node is back."""
        plan = self.stack.plans[node]
        self.stack.plans[node] = replace(plan, prefix=[*prefix, *plan.prefix])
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
def open_bed(
    procedure: str, folder: Path, patience: float, far: Sequence[str] = (), seed: int = 0
) -> Iterator[Bed]:
    """The nodes named in `far` run across a `Link`. The log and the bag go into `folder`."""
    log = folder / "rail.log"
    log.touch()
    confine_to_localhost()
    with ExitStack() as owned:
        domain = owned.enter_context(private_domain())
        link = owned.enter_context(closing(Link(seed))) if far else None
        if link:  # The only subnet here is the link.
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        source = Path(__file__).with_name(f"{procedure}.yaml")
        plans = [
            _Wrapped(
                plan.executable,
                plan.name,
                {**plan.parameters, "patience": patience},
                ["env", f"{LOG_VARIABLE}={log}", *(link.far if plan.name in far else ())],
            )
            for plan in plan_nodes(source, record=folder / "bags" / "bag", realtime=True)
        ]
        stack = owned.enter_context(Stack(plans, domain, f"bed_{os.getpid()}", ["/clock:=clock"]))
        yield Bed(owned.enter_context(StackClient(stack)), log, patience, link)


def _action(server: str) -> tuple[type, str]:
    if server == "sequencer":
        return action.RunProcedure, "sequencer/run"
    return action.RunSkill, f"skills/{server}/run"
