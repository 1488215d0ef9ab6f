"""An executor that is cheap enough for a hand-over to fit into one tick.

rclpy's own builds a new wait set twice for every message and once more for every task, which costs
more than the physics. Doing better takes private parts of rclpy. Every use of them is in this
module, and `lean_executor` tries them before it lets a node rely on them.
"""

import secrets
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from importlib import import_module
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor, await_or_execute
from rclpy.node import Node
from rclpy.task import Future
from rclpy.waitable import NumberOfEntities
from rosgraph_msgs.msg import Clock as TrialMessage

_Job = Coroutine[Any, Any, Any]
_TRIAL_TURNS = 50


class LeanExecutor(SingleThreadedExecutor):
    """An `Executor` for one thread. It keeps its wait sets, and treats all groups as reentrant."""

    def __init__(self, context: Context) -> None:
        super().__init__(context=context)
        self._bindings = import_module("rclpy.impl.implementation_singleton").rclpy_implementation
        self._lane = self._new_wait_set(NumberOfEntities(1))
        self._wait_set: Any = None
        self._due: deque[_Job] = deque()
        self._suspended: dict[_Job, Future | None] = {}

    def add_node(self, node: Node) -> bool:
        self.wake()
        return bool(super().add_node(node))

    def wake(self) -> None:
        """A node calls this whenever it gains or loses an entity."""
        self._wait_set = None

    def create_task(self, callback: Callable[..., Any], *arguments: Any) -> Future:
        async def job() -> None:
            done.set_result(await await_or_execute(callback, *arguments))

        done = Future()
        self._due.append(job())
        return done

    def turn(self, timeout: float) -> bool:
        worked = self._run_jobs()
        wait_set = self._wait_set or self._rebuild()
        wait_set.clear_entities()
        for _, entities, add, _ in self._kinds:
            for entity in entities:
                add(entity.handle)
        for waitable in self._waitables:
            waitable.add_to_wait_set(wait_set)
        wait_set.wait(0 if worked else int(timeout * 1e9))

        for kind, entities, _, take in self._kinds:
            if ready := wait_set.get_ready_entities(kind):
                for entity in entities:
                    if entity.handle.pointer in ready and (handler := take(entity)):
                        self._due.append(handler())
        for waitable in self._waitables:
            if waitable.is_ready(wait_set):
                self._due.append(waitable.execute(waitable.take_data()))
        return self._run_jobs() or worked

    def turn_for(self, subscription: Any, timeout: float) -> None:
        self._lane.clear_entities()
        self._lane.add_subscription(subscription.handle)
        self._lane.wait(int(timeout * 1e9))
        _deliver(subscription)

    def drain(self, subscriptions: Sequence[Any]) -> None:
        for subscription in subscriptions:
            for _ in range(subscription.qos_profile.depth):
                if not _deliver(subscription):
                    break

    def _run_jobs(self) -> bool:
        """Run every job until it waits or ends. Returns whether any was new or has ended."""
        worked = False
        while True:
            while self._due:
                self._step(self._due.popleft())
                worked = True
            # Since 7.1.9 a future yields itself, and must be over before its job goes on. Until
            # then it yielded None, and had to be polled.
            ended = [
                self._step(job)
                for job, awaited in list(self._suspended.items())
                if job in self._suspended and (not awaited or awaited.done() or awaited.cancelled())
            ]
            if not (any(ended) or self._due):
                return worked
            worked = True

    def _step(self, job: _Job) -> bool:
        """Returns whether `job` has ended. While it runs it is in no list, so it may spin."""
        self._suspended.pop(job, None)
        try:
            self._suspended[job] = job.send(None)
        except StopIteration:
            return True
        return False

    def _rebuild(self) -> Any:
        subscriptions, guards, timers, clients, services, self._waitables = (
            [entity for node in self.get_nodes() for entity in getattr(node, kind)]
            for kind in ("subscriptions", "guards", "timers", "clients", "services", "waitables")
        )
        own = NumberOfEntities(*map(len, (subscriptions, guards, timers, clients, services)))
        count = sum((waitable.get_num_entities() for waitable in self._waitables), own)
        self._wait_set = wait_set = self._new_wait_set(count)
        self._kinds = [
            ("subscription", subscriptions, wait_set.add_subscription, self._take_subscription),
            ("guard_condition", guards, wait_set.add_guard_condition, self._take_guard_condition),
            ("timer", timers, wait_set.add_timer, self._take_timer),
            ("client", clients, wait_set.add_client, self._take_client),
            ("service", services, wait_set.add_service, self._take_service),
        ]
        return wait_set

    def _new_wait_set(self, count: NumberOfEntities) -> Any:
        return self._bindings.WaitSet(
            count.num_subscriptions,
            count.num_guard_conditions,
            count.num_timers,
            count.num_clients,
            count.num_services,
            count.num_events,
            self.context.handle,
        )


def _deliver(subscription: Any) -> bool:
    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        with_info = subscription._callback_type is subscription.CallbackType.WithMessageInfo
        subscription.callback(*taken[: 1 + with_info])
    return taken is not None


def lean_executor(node: Node) -> LeanExecutor:
    """One that spins the new `node`, and has passed a trial on it. Raises anything if it fails."""
    executor = LeanExecutor(node.context)
    heard: list[Any] = []
    topic, rung = f"~/_trial_{secrets.token_hex(4)}", Future()

    async def on_guard() -> None:
        await rung
        for _ in range(3):
            publisher.publish(TrialMessage())
        heard.append(None)

    publisher = node.create_publisher(TrialMessage, topic, 3)
    subscription = node.create_subscription(TrialMessage, topic, heard.append, 3)
    guard = node.create_guard_condition(on_guard)
    steady = Clock(clock_type=ClockType.STEADY_TIME)
    timer = node.create_timer(0.001, lambda: rung.set_result(None), clock=steady)
    try:
        executor.add_node(node)
        guard.trigger()
        for _ in range(_TRIAL_TURNS):
            executor.turn(0.02)
            if len(heard) > 1:
                break
        executor.turn_for(subscription, 0.02)
        executor.drain([subscription])
        if heard != [None, *[TrialMessage()] * 3]:
            raise RuntimeError("its trial messages did not arrive")
    except Exception:
        executor.remove_node(node)
        raise
    finally:
        node.destroy_timer(timer)
        node.destroy_guard_condition(guard)
        node.destroy_subscription(subscription)
        node.destroy_publisher(publisher)
    return executor
