"""Carries a skill's call to another program's action, service or topic."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from skill_nodes.nodes.protocol.foreign_goals import goal_id
from skill_nodes.options.answers import Answer, Failure, mismatch, reason_in
from skill_nodes.options.call import Call
from skill_nodes.robots.hardware.interfaces import interface, outgoing, plain_fields
from skill_nodes.skills.calls import CallAction, CallService, Publish, WaitForTopic

FINDING_TIME = 4.0
"""After so many s, a server counts as absent. Fast DDS announces a node every 3 s."""
_GRAPH_PERIOD = 0.2
_DEPTH = 10


class RosLine(ABC):
    """A `Line` from `node`. What it connects to is discovered while the node is idle."""

    def __init__(self, node: Node, call: Call) -> None:
        self.name: str = node.resolve_topic_name(call.name)
        self._node, self._call = node, call
        self._type = interface(call.type)
        self._sent = False

    @property
    def settled(self) -> bool:
        """Whether nothing that it has set off is still under way."""
        return True

    def open(self, values: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
        self._message, self._expected = outgoing(self._call, values), expected
        self._sent, self._began = False, time.monotonic()
        self._graph_due, self._seen_gone = -math.inf, False

    def send(self) -> None:
        if not self._sent and self._is_ready():
            self._sent = True
            self._send()

    def poll(self) -> Answer | None:
        now, timeout = time.monotonic(), self._call.timeout
        if not self._sent:
            patience = min(timeout, FINDING_TIME)
            return self._absence(patience) if now - self._began >= patience else None
        if answer := self._answer():
            return answer
        if now - self._began >= timeout:
            return self._lateness()
        if now >= self._graph_due:
            self._graph_due = now + _GRAPH_PERIOD
            return self._follow_graph()
        return None

    def close(self) -> None:  # noqa: B027
        pass

    @abstractmethod
    def _is_ready(self) -> bool:
        """Whether the other side is there."""

    @abstractmethod
    def _send(self) -> None: ...

    @abstractmethod
    def _answer(self) -> Answer | None: ...

    def _follow_graph(self) -> Answer | None:
        """Called now and then while the answer is awaited."""
        return None

    def _loss(self) -> Answer | None:
        """Only at the second look, since it may have answered just before it left."""
        seen_gone, self._seen_gone = self._seen_gone, True
        return Answer(Failure.LOST, f"the server of {self.name} has gone") if seen_gone else None

    def _absence(self, seconds: float) -> Answer:
        verb = "subscribed to" if self._call.kind == "msg" else "served"
        return Answer(
            Failure.ABSENT, f"no node {verb} {self.name} as {self._call.type} for {seconds:g} s"
        )

    def _lateness(self) -> Answer:
        return Answer(Failure.TIMED_OUT, f"{self.name} took over {self._call.timeout:g} s")


class ActionLine(RosLine):
    """A goal is sent once only, since a second might do the same thing again.

    Args:
        lease: Gives the ID of the skill's present lease.
    """

    def __init__(self, node: Node, call: Call, lease: Callable[[], int]) -> None:
        super().__init__(node, call)
        self._lease = lease
        self._client = ActionClient(node, self._type, call.name)
        self._goal: _SentGoal | None = None

    @property
    def settled(self) -> bool:
        return self._goal is None or self._goal.over

    def close(self) -> None:
        if self._goal:
            self._goal.cancel()

    def _is_ready(self) -> bool:
        self._servers = self._present_servers()
        return bool(self._servers and self._client.server_is_ready())

    def _send(self) -> None:
        if self._goal:
            self._goal.abandon()
        self._goal = _SentGoal(self._client, self._message, goal_id(self._lease()))

    def _answer(self) -> Answer | None:
        assert self._goal
        if not self._goal.over:
            return None
        if (reply := self._goal.reply) is None:
            return Answer(Failure.REJECTED, f"{self.name} did not accept the goal")
        if reply.status == GoalStatus.STATUS_UNKNOWN:
            return Answer(Failure.LOST, f"{self.name} does not know the goal; has it restarted?")
        result = plain_fields(reply.result)
        if reply.status == GoalStatus.STATUS_SUCCEEDED:
            return Answer(result=result)
        how = "canceled" if reply.status == GoalStatus.STATUS_CANCELED else "gave up"
        return Answer(Failure.ABORTED, f"{self.name} {how} the goal{reason_in(result)}", result)

    def _follow_graph(self) -> Answer | None:
        # A successor under the same name would not know the goal.
        return self._loss() if self._servers.isdisjoint(self._present_servers()) else None

    def _present_servers(self) -> set[bytes]:
        publishers = self._node.get_publishers_info_by_topic(f"{self.name}/_action/status")
        return {bytes(each.endpoint_gid) for each in publishers}


class _SentGoal:
    """It can be canceled before it is accepted. One that is `over` with no `reply` was rejected."""

    def __init__(self, client: Any, goal: Any, identity: Any) -> None:
        self.over = self._unwanted = False
        self.reply: Any = None
        self._handle: Any = None
        self._requests = [client.send_goal_async(goal, goal_uuid=identity)]
        self._requests[0].add_done_callback(self._on_response)

    def cancel(self) -> None:
        self._unwanted = True
        if self._handle and not self.over:
            self._requests.append(self._handle.cancel_goal_async())

    def abandon(self) -> None:
        """rclpy would keep unanswered requests, and be slowed by them, for ever."""
        for request in self._requests:
            request.cancel()

    def _on_response(self, request: Any) -> None:
        if request.cancelled():
            return
        if not request.result().accepted:
            self.over = True
            return
        self._handle = request.result()
        self._requests.append(result := self._handle.get_result_async())
        result.add_done_callback(self._on_result)
        if self._unwanted:
            self.cancel()

    def _on_result(self, request: Any) -> None:
        if not request.cancelled():
            self.over, self.reply = True, request.result()


class ServiceLine(RosLine):
    def __init__(self, node: Node, call: Call) -> None:
        super().__init__(node, call)
        self._client = node.create_client(self._type, call.name)

    def close(self) -> None:
        if self._sent:
            self._client.remove_pending_request(self._request)

    def _is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def _send(self) -> None:
        self._request = self._client.call_async(self._message)

    def _answer(self) -> Answer | None:
        return Answer(result=plain_fields(self._request.result())) if self._request.done() else None

    def _follow_graph(self) -> Answer | None:
        return None if self._is_ready() else self._loss()


class PublisherLine(RosLine):
    def __init__(self, node: Node, call: Publish) -> None:
        super().__init__(node, call)
        self._latched = call.latched
        self._publisher = node.create_publisher(self._type, call.name, _qos(call.latched))

    def _is_ready(self) -> bool:
        return self._latched or bool(self._publisher.get_subscription_count())

    def _send(self) -> None:
        self._publisher.publish(self._message)

    def _answer(self) -> Answer | None:
        return Answer() if self._publisher.wait_for_all_acked(Duration()) else None


class SubscriberLine(RosLine):
    """It subscribes for one call at a time, so that an idle skill costs nothing."""

    def __init__(self, node: Node, call: WaitForTopic) -> None:
        super().__init__(node, call)
        self._latched = call.latched
        self._subscriptions: dict[tuple[bool, bool], Any] = {}

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def _is_ready(self) -> bool:
        """Whoever will publish may not even be running yet."""
        return True

    def _send(self) -> None:
        self._heard: deque[Any] = deque(maxlen=_DEPTH)
        self._unmet, self._published = "", False
        self._follow_graph()

    def _answer(self) -> Answer | None:
        while self._heard:
            fields = plain_fields(self._heard.popleft())
            self._unmet = mismatch(fields, self._expected)
            if not self._unmet:
                return Answer(result=fields)
        return None

    def _follow_graph(self) -> None:
        """No one subscription suits every publisher, so it matches each kind that it finds."""
        found = self._node.get_publishers_info_by_topic(self.name)
        offers = [each.qos_profile for each in found if each.topic_type == self._call.type]
        self._published |= bool(offers)
        for offer in offers or [_qos(self._latched)]:
            latched = self._latched and offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
            reliable = offer.reliability == ReliabilityPolicy.RELIABLE
            if (latched, reliable) not in self._subscriptions:
                self._subscriptions[latched, reliable] = self._node.create_subscription(
                    self._type, self.name, self._on_message, _qos(latched, reliable)
                )

    def _on_message(self, message: Any) -> None:
        self._heard.append(message)

    def _lateness(self) -> Answer:
        waited = f"on {self.name} within {self._call.timeout:g} s"
        if self._unmet:
            return Answer(Failure.TIMED_OUT, f"in the last message {waited}, {self._unmet}")
        if self._published:
            return Answer(Failure.TIMED_OUT, f"no message came {waited}")
        return Answer(Failure.ABSENT, f"no node offered {self._call.type} {waited}")


def _qos(latched: bool, reliable: bool = True) -> QoSProfile:
    return QoSProfile(
        depth=1 if latched else _DEPTH,  # Of what was kept, only the newest still holds.
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def line_for(node: Node, call: Call, lease: Callable[[], int]) -> RosLine:
    if isinstance(call, CallAction):
        return ActionLine(node, call, lease)
    if isinstance(call, CallService):
        return ServiceLine(node, call)
    if isinstance(call, Publish):
        return PublisherLine(node, call)
    assert isinstance(call, WaitForTopic)
    return SubscriberLine(node, call)
