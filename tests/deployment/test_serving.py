import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from skill_nodes.nodes.launching.graph import NodePlan, OnHardware, plan_nodes
from skill_nodes.nodes.process.environment import private_domain
from tests.support import REPOSITORY, refusal, spawn

ENDLESS_AT_SEED_6 = """
from tests.toys import Walk, skill, toy

class Wait(Walk):
    def termination(self, observation):
        return self.context.episode.seed != 6 and super().termination(observation)

procedure = toy(skill("wait", Wait(steps=10, speed=0)))
"""


def test_hardware_changes_the_bridge_and_nothing_else():
    bridge, *others = plan_nodes("pick_place", "jaco", hardware=OnHardware(Path("a.yaml"), True, 1))

    assert others == plan_nodes("pick_place", "jaco")[1:]
    assert (bridge.executable, bridge.name) == ("hardware_bridge", "bridge")
    assert {f'hardware:="{Path.cwd()}/a.yaml"', "dry_run:=true", "speed_scale:=1.0"} <= set(
        bridge.command()
    )


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["--dry-run"], "add --hardware"),
        (["--speed-scale", "0"], "add --hardware"),
        (["--hardware", "--speed-scale", "0"], "above 0"),
        (["--hardware", "--speed-scale", "nan"], "above 0"),
        (["--hardware", "--speed-scale", "1.5"], "at most 1"),
        (["--hardware", "--dry-run", "--record", "bag"], "nothing to record"),
        (["--hardware", "absent.yaml"], "absent.yaml"),
        (["--hardware", "--use", "align=absent.onnx"], "absent.onnx"),
    ],
)
def test_serve_refuses_bad_hardware_arguments(words, problem):
    assert problem in refusal("serve", "pick_place", *words)


def test_checking_for_hardware_imports_no_simulator_and_no_torch():
    code = """if True:
        import sys
        from skill_nodes.nodes.launching.serving import Job, OnHardware, check_and_plan
        check_and_plan(Job("pick_place"), OnHardware())
        print(*sys.modules)"""

    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "skill_nodes.robots.hardware" in imported
    assert not {"mujoco", "gymnasium", "torch"} & set(imported)


def test_clients_judge_a_served_stack_and_the_runner_cancels_when_stopped(tmp_path):
    (tmp_path / "brief.py").write_text(ENDLESS_AT_SEED_6)

    def start(executable, **parameters):
        command = NodePlan(executable, executable, parameters).command("cell")
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    with private_domain() as domain:
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), "PYTHONPATH": str(REPOSITORY)}
        server = spawn("serve", tmp_path / "brief.py", "--namespace", "cell", env=environment)
        clients = [
            start("health", node="skill_wait", patience=120.0),
            start("health", node="recorder", patience=1.0),
            runner := start("episode_runner", episodes=1000, seed=5),
        ]
        try:
            first = runner.stdout.readline()
            runner.send_signal(signal.SIGINT)
            statuses = [client.wait(60) for client in clients]
            # The sequencer would refuse this one if it were still busy with the other's goal.
            clients.append(successor := start("episode_runner"))
            output, _ = successor.communicate(timeout=120)
        finally:
            for process in (*clients, server):
                process.terminate()
                _, log = process.communicate(timeout=60)

    assert re.search(r"cycle 1 succeeded after [\d.]+ s \(seed 5\)", log), log
    assert first == "seed 5: success\n"
    assert statuses == [0, 1, 0]
    assert (successor.returncode, output.splitlines()[0]) == (0, "seed 0: success")


def test_ros2_run_offers_every_planned_node():
    build = (REPOSITORY / "ros_ws/src/skill_nodes_bringup/CMakeLists.txt").read_text()
    offered = set(re.search(r"set\(nodes ([^)]*)\)", build)[1].split())
    plans = plan_nodes("pick_place", record=Path("bag")) + plan_nodes(
        "pick_place", hardware=OnHardware()
    )

    assert {plan.executable for plan in plans} <= offered
    for name in offered:
        assert "run_node(" in (REPOSITORY / "skill_nodes" / "nodes" / f"{name}.py").read_text()
