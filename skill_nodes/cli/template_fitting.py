"""Rewrites the project of `skill-nodes new` for another arm, in plain numbers."""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.workspace import Workspace
from skill_nodes.robots.profile import load_profile, locate_robot, robot_names

_KNOB_CORNERS = (0.5, -0.08, 0), (0.58, 0.08, 0)
"""Where a full-size arm finds the knob, so that it is still in the workspace once pulled."""


def fitted(files: dict[str, str], robot: str, folder: Path) -> dict[str, str]:
    """The task of `files` in the workspace of `robot`, which takes the sample arm's place."""
    located = locate_robot(robot)
    profile = load_profile(located)
    if not profile.gripper.joints:
        raise InputError(f"{robot} has no gripper to pull a drawer with; give its profile one")
    workspace, scale = profile.workspace, profile.workspace.scale
    name = located if located in robot_names() else os.path.relpath(located, folder.resolve())
    corners = [workspace.point(corner)[:2] for corner in _KNOB_CORNERS]
    low, high = (_numbers(pick(corners, axis=0), ", ") for pick in (np.min, np.max))
    pull = -0.15 * scale * np.array([math.cos(workspace.heading), math.sin(workspace.heading)])
    return {
        "procedure.yaml": _edited(
            files["procedure.yaml"],
            ("robot: arm.yaml", f"robot: {json.dumps(name, ensure_ascii=False)}"),
            ("action: -0.15", f"action: [{_numbers(pull, ', ')}]"),
            ("names: vx}", "names: [vx, vy]}"),
        ),
        "drawer.py": _edited(
            files["drawer.py"],
            ("(0.45, -0.1), (0.55, 0.1)", f"({low}), ({high})"),
            ("> 0.1)", f"> {0.1 * scale:.3g})"),
            ("< 0.005", f"< {0.005 * workspace.size:.2g}"),
        ),
        "drawer.xml": _scene(files["drawer.xml"], workspace),
    }


def _scene(text: str, workspace: Workspace) -> str:
    """The cabinet faces the base. Its parts suit the gripper, and its travel the arm."""
    scene = ElementTree.fromstring(text)
    factors = dict.fromkeys(("pos", "size", "mass", "frictionloss"), workspace.size)
    for element in scene.iter():
        for name, factor in (factors | {"range": workspace.scale}).items():
            if values := element.get(name):
                element.set(name, _numbers((factor * float(it) for it in values.split()), " "))
        if element.get("mocap") and workspace.heading:
            element.set("euler", f"0 0 {math.degrees(workspace.heading):.4g}")
    return ElementTree.tostring(scene, encoding="unicode") + "\n"


def _edited(text: str, *changes: tuple[str, str]) -> str:
    # Last first, so that the user's path is never searched.
    for old, new in reversed(changes):
        assert text.count(old) == 1, f"the template has changed at {old!r}"
        text = text.replace(old, new)
    return text


def _numbers(values: Iterable[float], separator: str) -> str:
    return separator.join(f"{round(value, 4) + 0.0:g}" for value in values)
