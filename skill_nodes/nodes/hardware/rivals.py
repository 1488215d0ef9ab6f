"""Makes sure that one program at a time commands the arm."""

import math
import secrets
import socket
import time
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from skill_nodes.nodes.hardware.discovery import controller_of, node_of
from skill_nodes.nodes.hardware.listening import listen, seconds, time_message
from skill_nodes.nodes.protocol.foreign_goals import ActionWatch
from skill_nodes.robots.hardware.clocks import Envelope

BRIDGE_MARK = "skill_nodes_bridge"
"""Stands in every command of a bridge, in a field that controllers ignore."""
_LAPSE = 0.5
"""How long a rival counts after its last claim or command, in s."""


class Rivals:
    """Watches who commands the controller behind `topic`. A silent publisher is no rival.

    Bridges claim the arm on `<topic>/claim` for as long as a goal holds it, moving or not, and the
    earlier claim wins. Any other program wins as soon as it sends a command or a goal.

    Attributes:
        goals: Of the controller's own action.
    """

    def __init__(self, node: Node, message_type: Any, topic: str) -> None:
        self._node = node
        self._topic = topic = node.resolve_topic_name(topic)
        self._name = f"{node.get_fully_qualified_name()} on {socket.gethostname()}"
        self._name += f" ({secrets.token_hex(3)})"
        self._since: float | None = None
        self._claimed = self._foreign_command = -math.inf
        self._claims: dict[str, tuple[float, float]] = {}
        self._publisher = node.create_publisher(Header, f"{topic}/claim", 1)
        listen(node, Header, f"{topic}/claim", 10, self._on_claim)
        listen(node, message_type, topic, 10, self._on_command, raw=True)
        self._action = "/".join([*controller_of(topic), "follow_joint_trajectory"])
        self.goals = ActionWatch(node, self._action.replace("//", "/"))

    def update(self, in_use: bool, controller_alive: bool) -> None:
        """Claim the arm while it is `in_use`, and give it up afterwards."""
        now = time.monotonic()
        if not controller_alive:
            self.goals.forget()
        if in_use:
            # A claim that has lapsed, as in a freeze, has lost its place in the queue.
            standing = self._since if now - self._claimed < _LAPSE else None
            self._since, self._claimed = standing or round(time.time(), 3), now
            self._publisher.publish(Header(stamp=time_message(self._since), frame_id=self._name))
        elif self._since:
            self._since = None
            self._publisher.publish(Header(frame_id=self._name))

    def rival(self, lent: bool = False) -> str | None:
        """While the arm is `lent`, only another stack is one."""
        now = time.monotonic()
        self._claims = {name: it for name, it in self._claims.items() if now - it[1] < _LAPSE}
        for name, (since, _) in self._claims.items():
            if self._since is None or (since, name) < (self._since, self._name):
                return f"another stack commands it: {name}"
        if lent:
            return None
        if self.goals.busy:
            return f"another program has a goal on {self._action}"
        if now - self._foreign_command < _LAPSE:
            senders = set(map(node_of, self._node.get_publishers_info_by_topic(self._topic)))
            others = " or ".join(sorted(senders - {self._node.get_fully_qualified_name()}))
            return f"{others or 'another program'} commands it on {self._topic}"
        return None

    def _on_claim(self, claim: Any, envelope: Envelope) -> None:
        if not (since := round(seconds(claim.stamp), 3)):
            self._claims.pop(claim.frame_id, None)
        elif claim.frame_id != self._name:
            self._claims[claim.frame_id] = since, envelope.departed

    def _on_command(self, data: bytes, envelope: Envelope) -> None:
        if BRIDGE_MARK.encode() not in data:
            self._foreign_command = envelope.departed
