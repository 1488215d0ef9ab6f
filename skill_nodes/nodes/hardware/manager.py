"""Asks a controller_manager about its controllers.

An inactive controller keeps its subscription and drops what it is sent, so the graph cannot tell.
"""

from typing import Any

from controller_manager_msgs.srv import ListControllers
from rclpy.node import Node

_ASK_PERIOD = 0.5
_GIVE_UP_AFTER = 2.0


class ControllerManager:
    """The one in `namespace`, if there is any.

    Attributes:
        controllers: Its last answer, as ControllerState messages by name. None before the first.
    """

    def __init__(self, node: Node, namespace: str) -> None:
        self.name = f"{namespace}/controller_manager"
        self.controllers: dict[str, Any] | None = None
        self._client = node.create_client(ListControllers, f"{self.name}/list_controllers")
        self._request: Any = None
        self._asked = 0.0

    def poll(self, now: float) -> None:
        """Take its answer and ask again, as is due at `now` in monotonic s."""
        if self._request and self._request.done():
            self.controllers = {each.name: each for each in self._request.result().controller}
            self._request = None
        if now - self._asked > (_GIVE_UP_AFTER if self._request else _ASK_PERIOD):
            if self._request:
                self._client.remove_pending_request(self._request)
                self._request = None
            if self._client.service_is_ready():
                self._request, self._asked = self._client.call_async(ListControllers.Request()), now

    def problem(self, controller: str) -> str | None:
        """Why `controller` is not ready. One that the manager does not list may be a plain node."""
        if self.controllers is None:
            return f"{self.name} has not answered yet" if self._request else None
        known = self.controllers.get(controller)
        if known is None or known.state == "active":
            return None
        return (
            f"the controller {controller} is not ready: it is {known.state}; run "
            f"`ros2 control switch_controllers -c {self.name} --activate {controller}`"
        )
