"""Lends the arm to the real JointTrajectoryController's action, and measures each hand-back.

The procedure is that action, a cloned skill and a service. It needs ros2_control on
AMENT_PREFIX_PATH. The stock mock joints ignore `--delay`.
"""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from std_srvs.srv import Trigger

import skill_nodes
import skill_nodes.cli
from skill_nodes.cli.output import table
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import OnHardware, plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from tests.hardware import ros2_control as real
from tests.hardware.lending import LendingCell, lending_procedure

ARM = Path(skill_nodes.cli.__file__).with_name("template") / "arm.yaml"
LOWER = """{option: {move_to: {position: [0.45, 0, 0.1]}}, learnable: true, action: cartesian,
    observe: {keep: tool_pose}, max_steps: 300,
    succeed_when: {threshold: {of: tool_pose, index: 2, below: 0.13}}}"""
FIRST_SEED = 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--delay", type=float, default=0.02, help="of the mock joints, in s")
    parser.add_argument("--model", type=Path, help="where the clone is kept between runs")
    request = parser.parse_args()
    if not real.program("ros2_control_node"):
        sys.exit("ros2_control is not on AMENT_PREFIX_PATH")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = request.model or folder / "lower.onnx"
        if not model.exists():
            _clone(folder, model)
        procedure, hardware = folder / "lend.yaml", folder / "cell.yaml"
        procedure.write_text(lending_procedure(real.HOME, LOWER))
        profile = real.PROFILE.replace("MODE", "gripper_command")
        hardware.write_text(profile.replace("{name: arm, tool: {body: hand}}", str(ARM)))
        plans = plan_nodes(procedure, use={"own": model}, hardware=OnHardware(hardware))
        with (
            real.mock_arm(folder, hardware={"delay": request.delay}) as domain,
            NodeStack(plans, domain) as stack,
            StackClient(stack) as client,
        ):
            client.wait_until_ready()
            cell = LendingCell(client, len(real.HOME))
            cell.until_ready()
            _episodes(cell, request.episodes)
            _interruptions(cell)


def _clone(folder: Path, model: Path) -> None:
    procedure, bag = folder / "lower.yaml", folder / "bag"
    procedure.write_text(f"version: 1\nrobot: {ARM}\nskills:\n  own: {LOWER}\nprocedure: own\n")
    skill_nodes.run(procedure, episodes=40, runtime="local", record=bag)
    skill_nodes.train(procedure, "own", bags=[bag], out=model, updates=1500)


def _episodes(cell: LendingCell, count: int) -> None:
    rows, home = [], np.array([*real.HOME.values()])
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        end = np.random.default_rng(seed).uniform(home - 0.05, home + 0.05)
        episode = cell.result(cell.move_to(end, 1.5)).result.episode
        cell.pause(0.4)
        times, positions, speeds = cell.history()
        # The arm has changed hands while its setpoint stood at the trajectory's end.
        there = np.flatnonzero(np.abs(positions - end).max(axis=1) < 1e-9)
        after = slice(there[0], None)
        accelerations = np.diff(speeds[after], axis=0) / np.diff(times[after])[:, None]
        rows.append(
            (
                str(seed),
                " ".join(f"{run.name}:{run.outcome.status}" for run in episode.skills),
                f"{1e3 * cell.largest_jump(after):.3f}",
                f"{np.abs(accelerations).max():.1f}",
                f"{times[there[-1]] - times[there[0]]:.2f}",
                f"{1e3 * cell.largest_jump(slice(there[0])):.3f}",
            )
        )
    heads = "jump from the hand-back on, mrad", f"rad/s² of {real.ACCELERATION}", "pause, s"
    print(table(("seed", "statuses (1 succeeded)", *heads, "jump before it, mrad"), rows))


def _interruptions(cell: LendingCell) -> None:
    def kill(node: str) -> None:
        cell.stack.processes.pop(node).send_signal(signal.SIGKILL)

    causes = {
        "cancel": lambda goal: goal.cancel_goal_async(),
        "bridge/stop": lambda goal: cell.call(Trigger, "bridge/stop"),
        "kill -9 of the sequencer": lambda goal: kill("sequencer"),
        "kill -9 of the skill": lambda goal: kill("skill_move"),
        "kill -9 of the bridge": lambda goal: kill("bridge"),
    }
    rows = []
    for cause, interrupt in causes.items():
        if cause.endswith("bridge"):
            cell.stack.start("skill_move")
            cell.pause(6)
        server = "sequencer" if "sequencer" in cell.stack.processes else "move"
        end = np.append(cell.setpoint[:-1], -1.5 * np.sign(cell.setpoint[-1]))
        goal = cell.move_to(end, 9, server)
        cell.pause(2)
        began = time.monotonic()
        interrupt(goal)
        cell.until_canceled()
        took = time.monotonic() - began
        cell.pause(0.5)
        speeds = np.abs(cell.history()[2]).max(axis=1)
        last = speeds[speeds > 0][-1]
        rows.append((cause, f"{took:.2f}", f"{last:.2f}", f"{1e3 * cell.largest_jump():.1f}"))
        if cause == "bridge/stop":
            cell.call(Trigger, "bridge/reset_stop")
    heads = "its goal is canceled after, s", "from rad/s", "the controller's jump, mrad"
    print(table(("during the trajectory", *heads), rows))


if __name__ == "__main__":
    main()
