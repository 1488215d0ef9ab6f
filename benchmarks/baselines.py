"""What the machine does with none of this project in the way."""

import subprocess
import sys
import time
from array import array
from contextlib import ExitStack

import mujoco
import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import Float64MultiArray

from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain
from skill_nodes.worlds.arm_world import ArmWorld

_MESSAGE_VALUES = 80
"""About as many as an observation has."""


class Replay:
    """Notes the states and controls that `world` goes through, to step them again bare."""

    def __init__(self, world: ArmWorld) -> None:
        self._world = world
        self._segments: list[tuple[object, list[object]]] = []

    def __enter__(self) -> "Replay":
        world, step = self._world, self._world.step

        def noting_step(command):
            if not self._segments or world.data.time != self._time:
                self._segments.append((world.save(), []))
            observation = step(command)
            self._segments[-1][1].append(world.data.ctrl.copy())
            self._time = world.data.time
            return observation

        world.step = noting_step
        return self

    def __exit__(self, *error: object) -> None:
        del self._world.step

    def bare_seconds(self) -> float:
        """The CPU time of `mj_step` alone, through the same contacts as the real run."""
        world, seconds = self._world, 0.0
        model, data, frame_skip, ctrl = world.model, world.data, world.frame_skip, world.data.ctrl
        for state, controls in self._segments:
            world.restore(state)
            began = time.thread_time()
            for control in controls:
                ctrl[:] = control
                mujoco.mj_step(model, data, frame_skip)
            seconds += time.thread_time() - began
        return seconds


def ping_pongs_per_second(seconds: float = 5.0) -> float:
    """Round trips between two processes with default rclpy nodes, executors, QoS and transport."""
    confine_to_localhost()
    with ExitStack() as owned:
        # Stock shared memory can be stuck on what killed processes left, so try other domains.
        for _ in range(3):
            domain = owned.enter_context(private_domain())
            command = [sys.executable, "-m", __name__, str(domain), str(seconds)]
            pong = subprocess.Popen([*command, "pong", "ping"], stdout=subprocess.DEVNULL)
            owned.enter_context(pong)
            try:
                return float(
                    subprocess.check_output([*command, "ping", "pong"], timeout=seconds + 10)
                )
            except subprocess.TimeoutExpired:
                pong.kill()
    raise TimeoutError("the ping-pong did not start; try `fastdds shm clean`")


def _volley(domain: int, seconds: float, says: str, hears: str) -> None:
    rclpy.init(domain_id=domain)
    node, executor = rclpy.create_node(says), SingleThreadedExecutor()
    executor.add_node(node)
    message = Float64MultiArray(data=array("d", [0.0] * _MESSAGE_VALUES))
    publisher, arrivals = node.create_publisher(Float64MultiArray, says, 10), []

    def answer(_: object) -> None:
        arrivals.append(time.perf_counter())
        publisher.publish(message)

    node.create_subscription(Float64MultiArray, hears, answer, 10)
    give_up = time.perf_counter() + seconds + 15
    while time.perf_counter() < (arrivals[0] + seconds if arrivals else give_up):
        if says == "ping" and not arrivals:
            time.sleep(1)
            publisher.publish(message)
        executor.spin_once(timeout_sec=0.5)
    print((len(arrivals) - 1) / (arrivals[-1] - arrivals[0]))


if __name__ == "__main__":
    _volley(int(sys.argv[1]), float(sys.argv[2]), *sys.argv[3:])
