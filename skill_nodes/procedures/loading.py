"""Finds a procedure by its built-in name or its file."""

import runpy
import sys
from pathlib import Path

from skill_nodes.errors import InputError, choose, within
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.yaml_format import read_procedure

_BUILTIN = Path(__file__).with_name("builtin")


def builtin_names() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.yaml"))


def find_procedure(source: str | Path) -> Path:
    """The file that a built-in name or a path stands for."""
    path = Path(source).expanduser()
    if not path.suffix and len(path.parts) == 1 and not path.is_file():
        return _BUILTIN / f"{choose('procedure', str(source), builtin_names())}.yaml"
    if not path.is_file():
        builtin = ", ".join(builtin_names())
        raise InputError(f"there is no procedure file {path}; built-in procedures: {builtin}")
    return path


def load_procedure(source: str | Path) -> Procedure:
    """A fresh procedure from a built-in name, a YAML file, or a Python file that sets `procedure`.

    Modules beside the file can be imported. Like any program, a procedure can run code: load only
    those you trust.
    """
    path = find_procedure(source)
    folder = path.resolve().parent
    if folder != _BUILTIN.resolve() and str(folder) not in sys.path:
        sys.path.append(str(folder))
    if path.suffix.lower() != ".py":
        return read_procedure(path)
    try:
        procedure = runpy.run_path(str(path)).get("procedure")
    except Exception as error:
        raise within(str(path), error) from error
    if not isinstance(procedure, Procedure):
        raise InputError(f"{path} must set `procedure = Procedure(...)` at its top level")
    return procedure
