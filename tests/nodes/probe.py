"""An outside client of a running stack, written against plain rclpy."""

import time

from rclpy.action import ActionClient
from skill_interfaces import action, msg, srv


class Probe:
    def __init__(self, client):
        self.client = client
        self.applied = self.listen(msg.Applied, "bridge/applied", 1000)
        self._actions = {}
        self._services = {}

    def listen(self, message_type, topic, qos=100):
        heard = []
        self.client.node.create_subscription(message_type, topic, heard.append, qos)
        return heard

    def until(self, ready, timeout=30):
        self.client.wait_until(ready, "the test's condition", timeout)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def call(self, kind, name, **fields):
        if name not in self._services:
            self._services[name] = self.client.node.create_client(kind, name)
        self.until(self._services[name].service_is_ready)
        return self.wait(self._services[name].call_async(kind.Request(**fields)))

    def reset(self, seed=0):
        self.call(srv.Reset, "bridge/reset", seed=seed)

    def send(self, name, feedback=None, **fields):
        """Send a goal to a skill, or to the sequencer, and return its handle."""
        kind = action.RunProcedure if name == "sequencer" else action.RunSkill
        if name not in self._actions:
            topic = "sequencer/run" if name == "sequencer" else f"skills/{name}/run"
            self._actions[name] = ActionClient(self.client.node, kind, topic)
        self.until(self._actions[name].server_is_ready)
        on_feedback = None if feedback is None else lambda sent: feedback.append(sent.feedback)
        return self.wait(self._actions[name].send_goal_async(kind.Goal(**fields), on_feedback))

    def result(self, handle):
        return self.wait(handle.get_result_async())

    def until_driven_by(self, skill):
        self.applied.clear()
        self.until(lambda: self.applied and f"skills/{skill}" in self.applied[-1].holders)
