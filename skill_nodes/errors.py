"""The errors that users see: each names its cause and the fix."""

import difflib
import os
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from types import FrameType

_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    f"{Path(__file__).parent}{os.sep}",
    "<frozen",
)
_EXTRA_MODULES = {
    "sim": ("mujoco", "metaworld", "gymnasium"),
    "train": ("torch", "onnx"),
    "view": ("av", "jinja2", "mjviser", "tensorboardX", "viser"),
    "ros": ("rclpy", "skill_interfaces"),
    "lerobot": ("av", "pyarrow"),
    "pretrained": ("huggingface_hub", "safetensors"),
    "ray": ("ray",),
    "wandb": ("wandb",),
}


class SkillNodesError(Exception):
    """The base of every error that this package raises on purpose."""

    exit_status = 1


class InputError(SkillNodesError):
    """A file, an argument or an option of the user's is wrong.

    Attributes:
        trail: Words that lead to the mistake in a YAML file, outermost first.
    """

    exit_status = 2

    def __init__(self, message: str, trail: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.trail = trail


class FaultError(SkillNodesError):
    """Something broke while running: a node died, the disk filled, the bridge fell silent."""


class DivergenceError(FaultError):
    """A simulation's state is no longer physics. Its episode is void, and a reset mends it."""

    @classmethod
    def of(cls, problem: str, seed: int | None = None) -> "DivergenceError":
        episode = "" if seed is None else f" with seed {seed}"
        return cls(f"the simulation diverged{episode}: {problem}")


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`."""
    valid = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), valid, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    listed = ", ".join(valid) or "none"
    return InputError(f"unknown {kind} {name!r}{hint}; valid choices: {listed}", (str(name),))


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """The one of `choices` that `name` spells, in any letter case."""
    valid = list(choices)
    matches = [name] if name in valid else [c for c in valid if c.lower() == name.lower()]
    if len(matches) != 1:
        raise unknown(kind, name, valid)
    return matches[0]


def require_choice(kind: str, name: object, choices: Collection[str]) -> None:
    if name not in choices:
        raise unknown(kind, name, choices)


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")


def within(what: str, error: Exception, *trail: str) -> InputError:
    """`error`, which may come from users' code, as a mistake in `what`."""
    return InputError(f"{what}: {describe(error)}", (*trail, *getattr(error, "trail", ())))


def describe(error: BaseException) -> str:
    """One line for an exception from users' code: what was raised, and where in their code."""
    if isinstance(error, SkillNodesError):
        return str(error)
    theirs = users_line(reversed(list(traceback.walk_tb(error.__traceback__))))
    where = f" ({theirs.filename}, line {theirs.lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"


def users_line(frames: Iterable[tuple[FrameType, int]]) -> traceback.FrameSummary | None:
    """The first of `frames`, each with its line number, that is neither ours nor a library's."""
    for frame, line in frames:
        file = frame.f_code.co_filename
        if file == "<dynamic-code>":  # As cloudpickle has it, in a worker.
            file = frame.f_globals.get("__file__", file)
        generated = (file, frame.f_code.co_name) == ("<string>", "__init__")  # By `dataclass`.
        if not (generated or file.startswith(_LIBRARY_FOLDERS)):
            return traceback.FrameSummary(file, line, frame.f_code.co_name, lookup_line=False)
    return None


def require_extra(extra: str) -> None:
    """Stop with the install command unless the optional dependencies `extra` are present."""
    missing = [module for module in _EXTRA_MODULES[extra] if find_spec(module) is None]
    if not missing:
        return
    fix = f'in the skill-nodes checkout, run: pip install ".[{extra}]"'
    fix += f" (after `make demo`: make install EXTRAS={extra})"
    if extra == "ros" and sys.version_info >= (3, 13):
        fix = "its wheels need Python 3.11 or 3.12"
    if extra == "ros":
        fix += "; with a system ROS 2, run `colcon build` in ros_ws and source it instead"
    raise InputError(f"{missing[0]} is not installed; {fix}")
