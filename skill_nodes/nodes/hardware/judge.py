"""Asks a user's service whether the task is achieved."""

import math
import time
from typing import Any

from rclpy.task import Future
from std_srvs.srv import Trigger

from skill_nodes.errors import FaultError
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.options.world import Verdict

_SHARE_OF_PATIENCE = 0.6
"""The sequencer waits `patience` for the verdict, and must hear in time that there is none."""


class ServiceJudge:
    """A service that is absent or slow is a fault."""

    def __init__(self, node: StackNode, service: str) -> None:
        self._node = node
        self._client = node.create_client(Trigger, service)
        self._request: Any = None
        self._over = Future()
        self._deadline = math.inf

    async def verdict(self) -> Verdict:
        self._end_wait()  # An earlier question is about an episode that is over.
        self._request = request = self._client.call_async(Trigger.Request())
        self._over = Future()
        self._deadline = time.monotonic() + _SHARE_OF_PATIENCE * self._node.patience
        await self._over
        if request.done():
            return Verdict(request.result().success)
        self._client.remove_pending_request(request)
        raise FaultError(f"{self._client.srv_name} did not answer in time; is its node running?")

    def poll(self) -> None:
        if self._request and (self._request.done() or time.monotonic() > self._deadline):
            self._end_wait()

    def _end_wait(self) -> None:
        if self._request:
            self._request = None
            self._over.set_result(None)
