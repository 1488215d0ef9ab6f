"""A node in this very process, to talk to a stack. It needs a process with no other ROS node."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import rclpy
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.runtime import START_PATIENCE, private_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost
from skill_nodes.nodes.process.node import POLL_PERIOD, start_ros
from skill_nodes.nodes.process.silence import Silence
from skill_nodes.nodes.process.transport import transport
from skill_nodes.nodes.protocol.sequencer_client import SequencerClient
from skill_nodes.runtime.job import Job

_PATIENCE = 15.0


class StackClient(SequencerClient):
    """A node in `stack`'s namespace. Every wait ends if one of the stack's processes does."""

    def __init__(self, stack: NodeStack) -> None:
        self.stack = stack
        self._context = rclpy.Context()
        start_ros(args=[], context=self._context, domain_id=stack.domain)
        with transport():
            self.node = rclpy.create_node(
                f"client_{os.getpid()}",
                context=self._context,
                namespace=f"/{stack.namespace}",
                start_parameter_services=False,
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        super().__init__(self.node, self.spin_once, Silence(_PATIENCE), _PATIENCE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._executor.shutdown()
        # The node does not destroy these, and they would keep it on the graph.
        for waitable in list(self.node.waitables):
            if isinstance(waitable, ActionClient | ActionServer):
                waitable.destroy()
        self.node.destroy_node()
        self._context.try_shutdown()

    def spin_once(self, timeout: float = POLL_PERIOD) -> None:
        self.stack.check()
        self._executor.spin_once(timeout_sec=timeout)

    def wait_until_ready(self) -> None:
        self.wait_until(self.is_ready, "the nodes to start", START_PATIENCE)
        if "recorder" in self.stack.plans:
            self.wait_until(lambda: self.recorded, "the recorder to start", START_PATIENCE)

    def _fault(self, problem: str) -> FaultError:
        return self.stack.fault(problem)


@contextmanager
def private_stack(job: Job) -> Iterator[StackClient]:
    """A client of `private_nodes`."""
    confine_to_localhost()
    with private_nodes(job) as stack, StackClient(stack) as client:
        yield client
