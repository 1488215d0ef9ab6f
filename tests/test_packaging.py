import subprocess
import sys
import tomllib

from tests.support import REPOSITORY


def test_the_extra_all_is_what_the_commands_need():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]

    needed = ("sim", "train", "ros", "view", "lerobot")
    assert set(extras["all"]) == {package for name in needed for package in extras[name]}
    assert not any("ros-" in requirement for requirement in project["dependencies"])


def test_help_and_the_package_import_nothing_heavy():
    code = "import sys, skill_nodes.cli.main; print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"numpy", "rclpy", "torch", "mujoco"} & set(imported)
