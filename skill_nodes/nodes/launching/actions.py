"""Turns a job into launch actions: its nodes, and what happens when each of them ends."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

from launch.actions import (
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnShutdown
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from launch import Action, LaunchContext
from skill_nodes.errors import FaultError, InputError
from skill_nodes.nodes.launching import serving
from skill_nodes.nodes.launching.arguments import Arguments
from skill_nodes.nodes.launching.graph import NodePlan, Parameters
from skill_nodes.nodes.launching.stack import BRAKING_GRACE
from skill_nodes.nodes.process import environment

_START_PATIENCE = 120.0
_TIME_TO_BRAKE = {"sigkill_timeout": str(BRAKING_GRACE)}
"""Whatever timeouts the launch is given, it must not kill a bridge that still brakes."""
Then = Callable[[], list[Action]]
"""Gives the actions that follow."""
OnExit = Callable[[Any, LaunchContext], list[Action]]


class LaunchedStack:
    """The nodes of `plans`. If one ends before it is told to, the whole launch ends with status 1.

    Args:
        stage: Goes below the namespace, to keep apart stacks that one file starts.
    """

    def __init__(self, plans: Sequence[NodePlan], arguments: Arguments, stage: str = "") -> None:
        self._plans = plans
        self._namespace = _namespace(arguments, stage)
        self._network = arguments.flag("network")
        self._use_sim_time = arguments.flag("use_sim_time")
        self._domain = environment.configured_domain() or 0
        self._lock = serving.reserve_names(self._domain, self._namespace, "a namespace:=NS")
        self._running: dict[str, Node] = {}
        self._afterwards: Then | None = None

    def serve(self) -> list[Action]:
        """Wait for goals until the launch is shut down."""
        text = serving.ready_text(self._plans, self._domain, self._namespace)
        check = NodePlan("health", "_start_check", {"patience": _START_PATIENCE})
        return self._start(check, lambda: [LogInfo(msg=text)])

    def run(self, seeds: range, then: Then = list) -> list[Action]:
        """Run an episode for each seed, end the nodes, and only then go on."""
        parameters: Parameters = {
            "episodes": len(seeds),
            "seed": seeds.start,
            "recorded": any(plan.executable == "recorder" for plan in self._plans),
        }

        def finish() -> list[Action]:
            self._afterwards = then
            return [
                EmitEvent(event=ShutdownProcess(process_matcher=matches_action(node)))
                for node in self._running.values()
            ]

        return self._start(NodePlan("episode_runner", "episode_runner", parameters), finish)

    def _start(self, client: NodePlan, then: Then) -> list[Action]:
        self._running = {plan.name: self._member(plan) for plan in self._plans}
        nodes = [*self._running.values(), self._node(client, _on_success(client.name, then))]
        release = OnShutdown(on_shutdown=lambda *_: self._lock.close())
        # The group undoes the changes to the environment, which are not for an includer's nodes.
        group = GroupAction([OpaqueFunction(function=self._set_environment), *nodes])
        return [RegisterEventHandler(release), group]

    def _set_environment(self, context: LaunchContext) -> None:
        if self._network:
            environment.open_to_network()
        else:
            environment.confine_to_localhost()
        context.environment["OPENBLAS_NUM_THREADS"] = "1"
        # Under a prefix such as gdb, the launch process is not the nodes' parent.
        if not context.launch_configurations.get("launch-prefix"):
            context.environment[environment.PARENT_VARIABLE] = str(os.getpid())

    def _node(self, plan: NodePlan, on_exit: OnExit) -> Node:
        python, *module = plan.program()
        rules = serving.clock_remappings(self._plans, self._namespace)
        # Unlike `parameters=`, these keep text such as 1e3 from being read as a number.
        settings = plan.parameter_arguments() + ["-p", "use_sim_time:=true"] * self._use_sim_time
        return Node(
            executable=python,
            arguments=module,
            ros_arguments=settings,
            name=plan.name,
            exec_name=plan.name,
            namespace=self._namespace,
            remappings=[tuple(rule.split(":=")) for rule in rules],
            output="screen",
            on_exit=on_exit,
            **_TIME_TO_BRAKE if plan.executable == "hardware_bridge" else {},
        )

    def _member(self, plan: NodePlan) -> Node:
        def leave() -> list[Action]:
            if self._afterwards is None:
                raise FaultError(f"{plan} ended unasked, so every other node is ended too")
            del self._running[plan.name]
            return [] if self._running else self._afterwards()

        # A node handles SIGTERM until its work is done, so it dies of one only while Python exits.
        return self._node(plan, _on_success(str(plan), leave, (0, -signal.SIGTERM)))


def run_command(words: Sequence[object], then: Then = list) -> list[Action]:
    """Run `skill-nodes` with `words`, and go on if it succeeds."""
    name = str(words[0])
    command = [sys.executable, "-P", "-m", "skill_nodes", *map(str, words)]
    return [
        ExecuteProcess(cmd=command, name=name, output="screen", on_exit=_on_success(name, then))
    ]


def _on_success(name: str, then: Then, statuses: Sequence[int] = (0,)) -> OnExit:
    def on_exit(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode not in statuses:
            # Launch ends with a status other than 0 only for an exception.
            raise FaultError(f"{name} ended with status {event.returncode}; see its lines above")
        return then()

    return on_exit


def _namespace(arguments: Arguments, stage: str) -> str:
    own = arguments.text("namespace")
    outer: str = prefix_namespace(arguments.outer_namespace or None, own or None) or ""
    namespace: str = make_namespace_absolute(f"{outer.rstrip('/')}/{stage}".rstrip("/") or "/")
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException:
        raise InputError(f"{own!r} is not a ROS namespace; write one like cell_1/left") from None
    return namespace
