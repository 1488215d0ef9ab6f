"""A py_trees behaviour tree that runs served skills, with no sequencer.

    python examples/skill_in_a_tree.py approach align grasp place

It runs the skills in that order, tries each twice, and exits with 0 if all succeeded.
"""

import json
import sys
import time

import py_trees
import rclpy
from action_msgs.msg import GoalStatus
from py_trees.common import Status
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from skill_interfaces.action import RunSkill

PATIENCE = 10.0
"""A server that is silent for so many s is absent or dead. A live one sends feedback at 10 Hz."""


class ServedSkill(py_trees.behaviour.Behaviour):
    """Runs the skill `name`, scripted or learned. Interrupting it cancels the goal."""

    def __init__(self, node, name, **arguments):
        super().__init__(name)
        self._client = ActionClient(node, RunSkill, f"skills/{name}/run")
        self._goal = RunSkill.Goal(arguments=json.dumps(arguments))
        self._sent = None

    def initialise(self):
        self._sent = self._result = None
        self._hear()

    def update(self):
        if self._sent is None and self._client.server_is_ready():
            self._sent = self._client.send_goal_async(self._goal, self._hear)
        elif self._result is None and self._sent and self._sent.done():
            self._result = self._sent.result().get_result_async()
        elif self._result and self._result.done():
            reply = self._result.result()
            result = reply.result
            said = result.error.text or result.outcome.text or "done"
            self.feedback_message = f"{said} ({result.model_file or 'scripted'})"
            return Status.SUCCESS if reply.status == GoalStatus.STATUS_SUCCEEDED else Status.FAILURE
        if time.monotonic() - self._heard > PATIENCE:
            self.feedback_message = "its server is silent"
            return Status.FAILURE
        return Status.RUNNING

    def terminate(self, new_status):
        if self._sent and not (self._result and self._result.done()):
            # This also reaches a goal that has yet to be accepted.
            self._sent.add_done_callback(lambda sent: sent.result().cancel_goal_async())

    def _hear(self, feedback=None):
        self._heard = time.monotonic()


def main():
    # rclpy's own handler of Ctrl-C would shut ROS down before the cancel is sent.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node("tree"), SingleThreadedExecutor()
    executor.add_node(node)
    names = rclpy.utilities.remove_ros_args()[1:]
    tries = [py_trees.decorators.Retry("twice", ServedSkill(node, name), 2) for name in names]
    root = py_trees.composites.Sequence("skills", memory=True, children=tries)
    try:
        while root.status not in (Status.SUCCESS, Status.FAILURE):
            executor.spin_once(timeout_sec=0.05)
            root.tick_once()
    except KeyboardInterrupt:
        root.stop(Status.INVALID)
        until = time.monotonic() + 0.5
        while time.monotonic() < until:
            executor.spin_once(timeout_sec=0.05)
    print(py_trees.display.ascii_tree(root, show_status=True))
    return 0 if root.status == Status.SUCCESS else 1


if __name__ == "__main__":
    sys.exit(main())
