"""An executor that is cheap enough for a hand-over to fit into one tick."""

from collections.abc import Callable, Coroutine
from typing import Any

from rclpy.executors import SingleThreadedExecutor, await_or_execute
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.waitable import NumberOfEntities


class LeanExecutor(SingleThreadedExecutor):
    """Spins one node from one thread, and handles all that is ready in each turn.

    rclpy's own executor builds a new wait set twice for every message and once more for every
    task. Over the twenty turns of a hand-over, that takes longer than a tick at 50 Hz.
    """

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self._node = node
        self._coroutines: list[Coroutine[Any, Any, Any]] = []
        self._wait_set: Any = None
        self.add_node(node)

    def wake(self) -> None:
        """The node calls this whenever it gains or loses an entity."""
        self._wait_set = None

    def create_task(self, callback: Callable[..., Any], *arguments: Any) -> None:
        self._coroutines.append(await_or_execute(callback, *arguments))

    def spin_once(self, timeout_sec: float) -> None:
        worked = self._resume()
        wait_set = self._wait_set or self._rebuild()
        wait_set.clear_entities()
        for _, entities, add, _ in self._kinds:
            for entity in entities:
                add(entity.handle)
        for waitable in self._waitables:
            waitable.add_to_wait_set(wait_set)
        wait_set.wait(0 if worked else int(timeout_sec * 1e9))

        for kind, entities, _, take in self._kinds:
            if ready := wait_set.get_ready_entities(kind):
                for entity in entities:
                    if entity.handle.pointer in ready and (handler := take(entity)):
                        self._coroutines.append(handler())
        for waitable in self._waitables:
            if waitable.is_ready(wait_set):
                self._coroutines.append(waitable.execute(waitable.take_data()))
        self._resume()

    def _resume(self) -> bool:
        """Run each coroutine until it waits or ends. Returns whether any has ended."""
        index, ended = 0, False
        while index < len(self._coroutines):  # They may add more.
            try:
                self._coroutines[index].send(None)
                index += 1
            except StopIteration:
                del self._coroutines[index]
                ended = True
        return ended

    def _rebuild(self) -> Any:
        node = self._node
        subscriptions, timers = list(node.subscriptions), list(node.timers)
        clients, services = list(node.clients), list(node.services)
        self._waitables = list(node.waitables)
        own = NumberOfEntities(len(subscriptions), 0, len(timers), len(clients), len(services))
        count = sum((waitable.get_num_entities() for waitable in self._waitables), own)
        self._wait_set = wait_set = rclpy_implementation.WaitSet(
            count.num_subscriptions,
            count.num_guard_conditions,
            count.num_timers,
            count.num_clients,
            count.num_services,
            count.num_events,
            node.context.handle,
        )
        self._kinds = [
            ("subscription", subscriptions, wait_set.add_subscription, self._take_subscription),
            ("timer", timers, wait_set.add_timer, self._take_timer),
            ("client", clients, wait_set.add_client, self._take_client),
            ("service", services, wait_set.add_service, self._take_service),
        ]
        return wait_set
