import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from skill_nodes.doctor.discovery import check_discovery
from skill_nodes.doctor.installation import check_part, check_ros_source
from tests.released.conftest import FILES
from tests.support import cli, refusal

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["mujoco", "gymnasium", "torch", "onnx", "rclpy"]))
from skill_nodes.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def test_a_healthy_installation_passes_every_check():
    finished = cli("doctor", "--json")

    statuses = {each["check"]: each["status"] for each in json.loads(finished.out)["findings"]}
    assert finished.status == 0, finished.out
    assert set(statuses.values()) == {"ok"}
    assert {"python", "core", "sim", "train", "view", "ros", "discovery"} <= statuses.keys()


def test_without_extras_it_says_how_to_install_them_and_still_checks_a_model():
    words = "doctor", "pick_place", "--use", f"align={FILES / 'align.onnx'}", "--hardware"
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *words]

    child = subprocess.run(command, capture_output=True, text=True, timeout=150)

    assert (child.returncode, child.stderr) == (1, "")
    for extra in ("sim", "train", "ros"):
        assert f'fix: in the skill-nodes checkout, run: pip install ".[{extra}]"' in child.stdout
    assert "align.onnx fits" in child.stdout
    assert "cannot be heard without ROS 2" in child.stdout
    assert "errors: 1," in child.stdout


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("raise ImportError('libfoo.so: not found\\n\\nSee the FAQ')", "libfoo.so: not found"),
        ("import os; os._exit(7)", "status 7"),
    ],
)
def test_an_extra_that_does_not_load_is_an_error(tmp_path, monkeypatch, source, problem):
    (tmp_path / "mujoco.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    finding = check_part("sim")

    assert finding.status == "error"
    assert problem in finding.text


def test_rclpy_without_our_interfaces_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "skill_interfaces", None)

    finding = check_part("ros")

    assert finding.status == "error"
    assert "colcon build" in finding.fix


@pytest.mark.skipif(not find_spec("ros_wheels_bootstrapper"), reason="ROS 2 is not from wheels")
def test_wheels_clash_with_a_sourced_ros_but_not_with_a_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", os.pathsep.join([str(tmp_path), sys.prefix]))
    [with_workspace] = check_ros_source()
    (tmp_path / "share" / "rclpy").mkdir(parents=True)
    [with_system] = check_ros_source()

    assert (with_workspace.status, with_system.status) == ("ok", "error")
    assert str(tmp_path) in with_system.text


@pytest.mark.parametrize(("name", "value"), [("RMW_IMPLEMENTATION", "x"), ("ROS_DOMAIN_ID", "x")])
def test_a_setting_that_stops_nodes_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    [finding] = check_discovery()

    assert finding.status == "error"
    assert name in finding.text + finding.fix


@pytest.mark.parametrize("words", [("--use", "a=b"), ("--network",), ("--robot", "jaco")])
def test_an_option_that_would_check_nothing_is_refused(words):
    assert words[0] in refusal("doctor", *words)
