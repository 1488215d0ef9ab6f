"""Procedures that press on the table, which is rigid."""

import tempfile
from pathlib import Path

from skill_nodes.procedures.loading import load_procedure

TOUCHES_AT = {"sawyer": 0.016, "jaco": -0.008}
"""The height of the grasp point at which the open fingers meet the table, in m."""


def procedure_text(skills, flow, robot="sawyer", top="", gap=0.003):
    """`skills` and one more, `hover`, which ends `gap` m above the table. Each is a YAML line."""
    height = TOUCHES_AT[robot] + gap
    hover = f"{{move_to: {{position: [0.45, -0.2, {height}], tolerance: 0.0005}}}}"
    lines = [f"hover: {{option: {hover}, action: cartesian}}", *skills]
    entries = "".join(f"  {line}\n" for line in lines)
    return f"version: 1\nrobot: {robot}\n{top}\nskills:\n{entries}procedure: {flow}\n"


def procedure_of(*parts, **settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "press.yaml")
        path.write_text(procedure_text(*parts, **settings))
        return load_procedure(str(path))


def moving(name, speed, seconds, action="cartesian"):
    """A skill that moves up at `speed` m/s."""
    option = f"{{constant: {{action: [0, 0, {speed}, 0, 0, 0], seconds: {seconds}}}}}"
    return f"{name}: {{option: {option}, action: {action}}}"
