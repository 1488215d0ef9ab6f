"""The sensors that a procedure has only if it asks for them: two of every arm, and cameras."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec

TOOL_WRENCH = "tool_wrench"
JOINT_EFFORTS = "joint_efforts"
ON_REQUEST = (TOOL_WRENCH, JOINT_EFFORTS)
TARE = "tare"
"""The actuator group that comes with `tool_wrench`, and tares it while its command is 1."""
IMAGE, DEPTH = "_image", "_depth"
"""Added to a camera's name, they name its observations."""
_DEEPEST = 32


def is_camera_reading(name: str, kind: ObservationSpec) -> bool:
    """A skill sees one only if it names it, whether it is simulated or real."""
    return name.endswith((IMAGE, DEPTH)) and len(kind.shape) > 1


def requested_by(*parts: Any) -> set[str]:
    """Those that the settings of `parts` name, or that one of them lists in its `sensors`.

    A name that might be a camera's is among them, whether or not there is such a camera.
    """
    found, level = set[str](), list(parts)
    for _ in range(_DEEPEST):
        found.update(part for part in level if isinstance(part, str) and _on_request(part))
        # By identity, since a user's parts may refer to each other.
        level = list({id(each): each for part in level for each in _settings(part)}.values())
    return found


def explain_missing(error: Exception) -> Exception:
    """`error` with the cure, if a user's code has missed a sensor that it did not ask for."""
    for name in error.args if isinstance(error, KeyError) else ():
        if isinstance(name, str) and _on_request(name):
            return InputError(
                f"it reads {name!r}, which is only there on request; add `sensors: [{name}]` to "
                "the skill, and keep it in its `observe`"
            )
    return error


def _on_request(name: str) -> bool:
    return name in ON_REQUEST or name.endswith((IMAGE, DEPTH))


def _settings(part: Any) -> list[Any]:
    if isinstance(part, Mapping):
        return list(part)
    if isinstance(part, list | tuple):
        return list(part)
    names = [field.name for field in fields(part) if field.init] if is_dataclass(part) else []
    return [getattr(part, name) for name in (*names, "sensors") if hasattr(part, name)]
