"""Checks Python, the dependencies and the source of ROS 2. It imports none of them itself."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from skill_nodes.doctor.findings import Finding, caught, error, ok, warning
from skill_nodes.errors import InputError, require_extra

_IMPORT_TIMEOUT = 120
_DISTRO = "jazzy"
_PARTS = {
    "core": (
        "running ONNX skills and reading bags",
        "numpy, scipy, onnxruntime, mcap, rosbags, msgspec",
    ),
    "sim": ("simulation", "mujoco, gymnasium"),
    "train": ("training", "torch, onnx"),
    "view": ("the live page, videos and reports", "av, jinja2, viser"),
    "ros": (
        "the ROS 2 nodes",
        "rclpy.node, skill_interfaces.action, diagnostic_msgs.msg, geometry_msgs.msg, "
        "rosgraph_msgs.msg, sensor_msgs.msg, std_srvs.srv, trajectory_msgs.msg",
    ),
}
"""What each is for, and the modules whose import shows that it works."""


def check_installation() -> Iterator[Finding]:
    yield _python()
    with ThreadPoolExecutor() as pool:
        graphics = pool.submit(_graphics) if find_spec("mujoco") else None
        yield from pool.map(check_part, _PARTS)
        if graphics:
            yield graphics.result()
    yield from check_ros_source()


def check_part(name: str) -> Finding:
    """A missing extra is a choice, and so a warning. A broken one is an error."""
    purpose, modules = _PARTS[name]
    requirement = "." if name == "core" else f".[{name}]"
    fix = f'in the skill-nodes checkout, run: pip install --force-reinstall "{requirement}"'
    if name == "ros":
        fix += "; with a system ROS 2, run `rosdep install --from-paths src` and `colcon build` "
        fix += "in ros_ws, and source it instead"
    try:
        if name != "core":
            require_extra(name)
    except InputError as missing:
        half_there = name == "ros" and find_spec("rclpy") is not None
        return caught(name, missing, fix, "error" if half_there else "warning")
    if problem := _import_problem(modules):
        return error(name, f"not fit for {purpose}: {problem}", fix)
    return ok(name, f"ready for {purpose}")


def check_ros_source() -> Iterator[Finding]:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    system = [
        prefix
        for prefix in prefixes
        if Path(prefix, "share", "rclpy").is_dir()
        and Path(prefix).resolve() != Path(sys.prefix).resolve()
    ]
    wheels = find_spec("ros_wheels_bootstrapper") is not None
    distro = os.environ.get("ROS_DISTRO", _DISTRO)
    if wheels and system:
        yield error(
            "ros source",
            f"the ROS 2 wheels in {sys.prefix} are mixed with the ROS 2 in {system[0]}",
            "use a shell that has not sourced it, or a new environment without the extras `ros` "
            "and `all`",
        )
    elif system and distro != _DISTRO:
        text = f"ROS 2 {distro} is sourced, but skill-nodes is written for {_DISTRO}"
        yield warning("ros source", text, f"if nodes fail, source /opt/ros/{_DISTRO}/setup.bash")
    elif wheels or system:
        yield ok("ros source", f"the installation in {system[0]}" if system else "wheels alone")


def _graphics() -> Finding:
    if problem := _import_problem("skill_nodes.worlds.opengl as gl", "gl.graphics(True)"):
        cause = problem.removeprefix("skill_nodes.errors.InputError: ").partition("; run `")[0]
        fix = "run `sudo apt install libosmesa6`, and leave MUJOCO_GL unset"
        return warning("opengl", f"not fit for simulated cameras and videos: {cause}", fix)
    return ok("opengl", "ready for simulated cameras and videos")


def _python() -> Finding:
    text = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    has_wheels = sys.version_info < (3, 13) and text.endswith("Linux x86_64")
    if has_wheels or find_spec("rclpy"):
        return ok("python", f"{text}, in {sys.prefix}")
    fix = "for the ROS 2 nodes, use Python 3.11 or 3.12 on x86-64 Linux, or a system ROS 2"
    return warning("python", f"{text} has no ROS 2 wheels", fix)


def _import_problem(modules: str, then: str = "") -> str | None:
    command = [sys.executable, "-P", "-c", f"import {modules}\n{then}"]
    try:
        child = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_IMPORT_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return f"importing {modules} takes over {_IMPORT_TIMEOUT} s"
    if child.returncode == 0:
        return None
    # Some libraries follow the exception with paragraphs of advice.
    raised = [line for line in child.stderr.splitlines() if line.split(":")[0].endswith("Error")]
    return raised[-1] if raised else f"importing {modules} ends with status {child.returncode}"
