"""How long a call takes to fail when its server is absent, rejects, hangs, exits or is killed.

Each server is a process of its own, and the skills are served in a simulation with live calls.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import rclpy
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer, GoalResponse
from rclpy.task import Future
from std_srvs.srv import Trigger

from skill_nodes.cli.output import table
from skill_nodes.nodes.hosting.lines import FINDING_TIME
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain
from tests.nodes.probe import Probe

TIMEOUT = 25
PROCEDURE = f"""
version: 1
skills:
  action:
    option: {{call_action: {{name: grip, type: control_msgs/GripperCommand, timeout: {TIMEOUT}}}}}
  service:
    option: {{call_service: {{name: valve, type: std_srvs/Trigger, timeout: {TIMEOUT}}}}}
procedure: {{concurrent: [action, service]}}
"""
SIGNALS = {"hangs": 0, "exits": signal.SIGINT, "is killed": signal.SIGKILL}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", help=argparse.SUPPRESS)
    if fault := parser.parse_args().server:
        _serve(fault)
        return
    confine_to_localhost()
    with tempfile.TemporaryDirectory() as folder, private_domain() as domain:
        procedure = Path(folder, "calls.yaml")
        procedure.write_text(PROCEDURE)
        plans = plan_nodes(procedure, realtime=True, live_calls=True)
        with NodeStack(plans, domain) as stack, StackClient(stack) as client:
            client.wait_until_ready()
            probe, faults = Probe(client), ("is absent", "rejects", *SIGNALS)
            rows = [row for fault in faults for row in _measure(probe, domain, fault)]
    print(table(("the server", "of the", "s from the goal, or the signal", "outcome"), rows))


def _measure(probe: Probe, domain: int, fault: str) -> list[tuple[str, ...]]:
    server, rows = None, []
    if fault != "is absent":
        command = [sys.executable, "-m", __spec__.name, "--server", fault]
        server = subprocess.Popen(command, env={**os.environ, "ROS_DOMAIN_ID": str(domain)})
        probe.until(lambda: "failing" in probe.client.node.get_node_names())
        probe.pause(FINDING_TIME)  # So the skills have found it too.
    began = time.monotonic()
    results = {skill: probe.send(skill).get_result_async() for skill in ("action", "service")}
    if server and SIGNALS.get(fault):
        probe.pause(2)
        began = time.monotonic()
        server.send_signal(SIGNALS[fault])
    while results:
        probe.until(lambda: any(result.done() for result in results.values()), 2 * TIMEOUT)
        for skill in [skill for skill, result in results.items() if result.done()]:
            text = results.pop(skill).result().result.outcome.text
            rows.append((fault, skill, f"{time.monotonic() - began:.2f}", text))
    if server:
        server.send_signal(signal.SIGINT)
        server.wait()
        probe.until(lambda: "failing" not in probe.client.node.get_node_names())
    return rows


def _serve(fault: str) -> None:
    async def never(*request: object) -> None:
        await Future()

    rejects = fault == "rejects"
    rclpy.init()
    node = rclpy.create_node("failing")
    answer = GoalResponse.REJECT if rejects else GoalResponse.ACCEPT
    hooks = {"goal_callback": lambda goal: answer, "handle_accepted_callback": lambda goal: None}
    action = ActionServer(node, GripperCommand, "grip", never, **hooks)
    node.create_service(Trigger, "valve", (lambda _, refusal: refusal) if rejects else never)
    with suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        while True:
            rclpy.spin_once(node, timeout_sec=0.1)
            time.sleep(0.02)  # rclpy would poll the waiting callback at full speed.
    action.destroy()
    node.destroy_node()


if __name__ == "__main__":
    main()
