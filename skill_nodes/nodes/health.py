"""A health check: ends with status 0 once a node is ready and its thread answers, or else 1."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import ListParameters
from rclpy.action import ActionClient
from skill_interfaces import action, msg
from std_msgs.msg import String

from skill_nodes.errors import FaultError, InputError
from skill_nodes.nodes.process.node import LATCHED, StackNode, run_node
from skill_nodes.nodes.protocol.lease import DESCRIPTION
from skill_nodes.nodes.protocol.recording import STATUS

_ASK_PERIOD = 0.5
"""A request is repeated this often, in s, because discovery can lose the first reply."""


class HealthCheck(StackNode):
    def __init__(self) -> None:
        # The underscore hides it from `ros2 node list`. Process IDs repeat across containers.
        super().__init__(f"_health_{secrets.token_hex(4)}")

    def work(self) -> None:
        name = self.setting("node", "sequencer", "bridge, recorder, sequencer or skill_<name>")
        self._give_up = time.monotonic() + self.patience
        self._expect(self._readiness(name), f"{name} is not running, or still waits for others")

        # DDS answers discovery from threads of its own, even for a node that hangs.
        client = self.create_client(ListParameters, f"{name}/list_parameters")
        asked: list[Any] = []
        due = 0.0

        def answered() -> bool:
            nonlocal due
            if client.service_is_ready() and time.monotonic() > due:
                asked.append(client.call_async(ListParameters.Request()))
                due = time.monotonic() + _ASK_PERIOD
            return any(future.done() for future in asked)

        self._expect(answered, f"{name} is running, but does not answer")

    def _readiness(self, name: str) -> Callable[[], object]:
        """Each node offers one thing only when it has found all that it needs."""
        skill = name.removeprefix("skill_")
        if name == "bridge":
            return self._heard(String, DESCRIPTION)
        if name == "recorder":
            return self._heard(msg.RecorderStatus, STATUS)
        if name == "sequencer":
            return self._offered(action.RunProcedure, "sequencer/run")
        if skill != name and skill.isascii() and skill.isidentifier():
            return self._offered(action.RunSkill, f"skills/{skill}/run")
        raise InputError(f"`node` takes bridge, recorder, sequencer or skill_<name>, not {name!r}")

    def _heard(self, message_type: Any, topic: str) -> Callable[[], object]:
        messages: list[Any] = []
        self.create_subscription(message_type, topic, messages.append, LATCHED)
        return lambda: messages

    def _offered(self, action_type: Any, name: str) -> Callable[[], object]:
        client = ActionClient(self, action_type, name)
        return lambda: client.server_is_ready()

    def _expect(self, check: Callable[[], object], problem: str) -> None:
        while not check():
            if self.stopping or time.monotonic() > self._give_up:
                raise FaultError(problem)
            self.spin_once()


def main() -> None:
    run_node(HealthCheck)


if __name__ == "__main__":
    main()
