import subprocess
import sys
import tomllib

from tests.support import REPOSITORY


def test_the_extra_all_is_what_the_commands_need():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]

    assert set(extras["all"]) == {*extras["sim"], *extras["train"], *extras["ros"], *extras["view"]}
    assert not any("ros-" in requirement for requirement in project["dependencies"])


def test_help_and_the_package_import_nothing_heavy():
    code = "import sys, skill_nodes.cli.main; print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"numpy", "rclpy", "torch", "mujoco"} & set(imported)
