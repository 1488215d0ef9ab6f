import re
import subprocess
import sys
import tomllib

from tests.support import REPOSITORY, refusal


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


def test_the_manual_gives_the_size_of_every_extra():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    page = (REPOSITORY / "docs/guides/installation.md").read_text()

    sized = re.findall(r"^\| `(\w+)` \|.*\| [\d,]+ \|$", page, re.M)

    assert set(sized) == set(project["optional-dependencies"])


def test_without_dm_control_the_jaco_is_refused_with_the_version_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "dm_control", None)

    message = refusal("run", "pick_place", "--runtime", "local", "--robot", "jaco")

    pinned = message.partition("pip install --no-deps ")[2].strip()
    assert f'"{pinned};' in (REPOSITORY / "pyproject.toml").read_text()
