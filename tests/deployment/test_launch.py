"""The launch files under the real `ros2 launch`, by path."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import urlopen

import psutil
import pytest

from skill_nodes.nodes.launching.graph import plan_nodes
from skill_nodes.nodes.process.environment import private_domain
from tests.support import REPOSITORY, cli_json, eventually, is_gone

# Not `launch`: in the checkout, that name finds the folder of launch files.
for module in ("launch_ros", "ros2launch"):
    pytest.importorskip(module, reason="launch_ros comes with a system ROS 2, not with the wheels")

pytestmark = pytest.mark.timeout(600)
ROS2 = [sys.executable, "-P", "-c", "from ros2cli.cli import main; raise SystemExit(main())"]


class Launch(subprocess.Popen):
    def read_until(self, text):
        lines = []
        for line in self.stdout:
            lines.append(line)
            if text in line:
                return "".join(lines)
        pytest.fail("".join(lines))

    def finish(self):
        output = self.stdout.read()
        return self.wait(), output

    def nodes(self):
        """The processes, by node name."""
        children = psutil.Process(self.pid).children()
        return {re.search(r"__node:=(\w+)", " ".join(c.cmdline()))[1]: c for c in children}


@pytest.fixture
def launch(tmp_path):
    @contextmanager
    def start(file, *arguments):
        path = file if "/" in str(file) else REPOSITORY / "launch" / f"{file}.launch.py"
        own = {"ROS_DOMAIN_ID": str(domain), "ROS_LOG_DIR": str(tmp_path), "PYTHONUNBUFFERED": "1"}
        with Launch(
            # On a loaded machine, ending can take longer than the usual 5 s.
            [*ROS2, "launch", "--noninteractive", path, *arguments, "sigterm_timeout:=60"],
            # A peer that confinement must remove, though it is on this machine anyway.
            env={**os.environ, **own, "ROS_STATIC_PEERS": "127.0.0.1"},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    with private_domain() as domain:
        yield start


def test_sim_starts_what_serve_does_refuses_a_twin_and_stops_cleanly(launch):
    with launch("sim") as process:
        process.read_until("/skills/place/run")
        nodes = process.nodes()
        commands = {name: " ".join(node.cmdline()) for name, node in nodes.items()}
        environment = nodes["bridge"].environ()
        with launch("sim") as twin:
            twin_status, refusal = twin.finish()
        process.send_signal(signal.SIGINT)
        status, output = process.finish()

    plans = plan_nodes("pick_place", realtime=True)
    assert set(commands) == {plan.name for plan in plans}
    for plan in plans:
        assert (
            " ".join([*plan.program(), "--ros-args", *plan.parameter_arguments()])
            in commands[plan.name]
        )
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert "ROS_STATIC_PEERS" not in environment
    assert (twin_status, "namespace:=" in refusal) == (1, True)
    assert (status, output.count("finished cleanly")) == (0, len(plans)), output


@pytest.mark.parametrize("transitions", [True, False])
def test_sim_serves_the_page_and_the_transitions_that_are_asked_for(launch, transitions):
    words = "procedure:=walker_hurdle", f"transitions:={transitions}", "view:=true", "port:=0"
    with launch("sim", *words) as process:
        with urlopen(process.read_until("The live page is at").split()[-1]) as page:
            assert page.status == 200
        skills = {name for name in process.nodes() if name.startswith("skill_")}

    assert ("skill_jump" in skills, "skill_to_jump" in skills) == (True, transitions)


def test_a_misspelt_dry_run_is_refused_in_an_including_file_too(launch, tmp_path):
    cell = tmp_path / "cell.launch.xml"
    cell.write_text(f'<launch><include file="{REPOSITORY}/launch/robot.launch.py"/></launch>')

    with launch(cell, "dryrun:=true") as process:
        status, output = process.finish()

    assert (status, "launch argument 'dryrun'" in output) == (1, True), output


def test_an_including_file_keeps_its_arguments_and_a_dead_node_ends_all(launch, tmp_path):
    cell = tmp_path / "cell.launch.xml"
    cell.write_text(
        f"""<launch><arg name="robot_ip"/><group><push-ros-namespace namespace="cell"/>
        <include file="{REPOSITORY}/launch/sim.launch.py"/></group></launch>"""
    )
    with launch(cell, "robot_ip:=none", "namespace:=left", "use_sim_time:=True") as process:
        process.read_until(" /cell/left/skills/place/run")
        nodes = process.nodes()
        words = nodes["sequencer"].cmdline()
        nodes["skill_grasp"].kill()
        status, output = process.finish()

    assert {"__ns:=/cell/left", "/clock:=clock", "use_sim_time:=true"} <= set(words)
    assert (status, "skill_grasp ended with" in output) == (1, True), output
    assert all(map(is_gone, nodes.values()))


def test_robot_starts_the_hardware_bridge_and_no_node_outlives_the_launch(launch):
    with launch("robot", "robot:=jaco", "dry_run:=true", "speed_scale:=25e-2") as process:
        process.read_until("/skills/place/run")
        nodes = process.nodes()
        words = nodes["bridge"].cmdline()

    assert {"skill_nodes.nodes.hardware_bridge", "dry_run:=true", "speed_scale:=0.25"} <= set(words)
    eventually(lambda: all(map(is_gone, nodes.values())))


def test_record_ends_with_a_whole_bag(launch, tmp_path):
    with launch("record", "record:=my: bag #1", "episodes:=2", "seed:=7") as process:
        status, output = process.finish()

    assert (status, "seed 8: success" in output) == (0, True), output
    assert cli_json("bag", "info", tmp_path / "my: bag #1")["topics"]["/sequencer/episodes"] == 2


def test_learn_judges_the_model_that_it_trained_on_unseen_seeds(launch, tmp_path):
    with launch(
        "learn", "out:=o", "episodes:=3", "updates:=0", "evaluation_episodes:=1"
    ) as process:
        status, output = process.finish()

    assert status == 0, output
    assert (tmp_path / "o" / "align.onnx").is_file()
    # The scripted skill would succeed; the untrained model cannot.
    assert re.findall(r"success (\d+/\d+)", output) == ["3/3", "0/1"]
    assert "seed 3: failure" in output


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["robot", "dryrun:=true"], "did you mean 'dry_run'"),
        (["robot", "dry_run:=maybe"], "true or false"),
        (["sim", "namespace:=1st cell"], "not a ROS namespace"),
        (["sim", "use:=align=absent.onnx"], "absent.onnx"),
        (["record", "record:=bag", "episodes:=0"], "whole number"),
        (["learn", "out:=o", "skill:=grasp"], "learnable: true"),
    ],
)
def test_a_bad_argument_starts_nothing(launch, words, problem):
    with launch(*words) as process:
        status, output = process.finish()

    assert (status, problem in output) == (1, True), output
    assert "process started" not in output
    assert "Traceback" not in output
