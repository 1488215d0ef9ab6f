"""What can be checked of the Docker images without building them."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

from tests.deployment.containers import COMPOSE_FILE
from tests.support import REPOSITORY

DOCKERFILE = (REPOSITORY / "docker/Dockerfile").read_text()
RULES = re.findall(r"^(!?)([^#\n].*)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE)


def reaches_the_builder(path):
    """By Docker's rule: the last pattern that matches the path, or a folder above it, decides."""
    wildcards = {r"\*\*/": "(.*/)?", r"\*": "[^/]*"}
    for exception, pattern in reversed(RULES):
        expression = re.sub(r"\\\*\\\*/|\\\*", lambda at: wildcards[at[0]], re.escape(pattern))
        if re.fullmatch(f"{expression}(/.*)?", str(path)):
            return bool(exception)
    return True


def test_the_builder_gets_the_sources_and_all_that_they_link_to():
    folders = (REPOSITORY / name for name in ("skill_nodes", "launch", "ros_ws/src"))
    sources = [
        file for folder in folders for file in folder.rglob("*") if "__pycache__" not in file.parts
    ]
    needed = {file.resolve(strict=True).relative_to(REPOSITORY.resolve()) for file in sources}
    needed |= set(map(Path, ["pyproject.toml", "README.md", "LICENSE", "constraints.txt"]))

    assert any(file.is_symlink() for file in sources)
    assert [file for file in sorted(needed) if not reaches_the_builder(file)] == []


@pytest.mark.parametrize(
    "path", [".git/config", ".env", "runs/align.onnx", "skill_nodes/cli/__pycache__/main.pyc"]
)
def test_the_builder_gets_nothing_else(path):
    assert not reaches_the_builder(path)


def test_the_images_and_rosdep_install_what_the_wheel_build_declares_itself():
    declared = {file.parent.name for file in REPOSITORY.glob("ros_ws/wheels/*/package.xml")}
    bringup = ElementTree.parse(REPOSITORY / "ros_ws/src/skill_nodes_bringup/package.xml")
    from_apt = {name.replace("-", "_") for name in re.findall(r"ros-jazzy-([\w-]+)", DOCKERFILE)}

    assert declared
    assert declared <= from_apt & {entry.text for entry in bringup.iter("exec_depend")}
    assert (REPOSITORY / "ros_ws/wheels/COLCON_IGNORE").exists()


def test_the_robot_keeps_its_stops_in_a_named_volume_that_its_user_owns():
    compose = YAML(typ="safe").load(COMPOSE_FILE)
    volumes = dict(entry.split(":")[::-1] for entry in compose["services"]["robot"]["volumes"])
    state = re.search(r"ROS_HOME=(\S+)", DOCKERFILE)[1] + "/skill_nodes"
    owned = re.search(r"install --directory --owner skills(.*\\\n)*.*", DOCKERFILE)[0].split()

    assert volumes[state] in compose["volumes"]
    assert set(volumes) <= set(owned)
