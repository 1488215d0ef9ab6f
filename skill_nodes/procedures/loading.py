"""Finds a procedure by its built-in name or its file."""

import copy
import runpy
import sys
from pathlib import Path

import cloudpickle

from skill_nodes.errors import InputError, choose, within
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.yaml_format import read_procedure

_BUILTIN = Path(__file__).with_name("builtin")
_user_folders: set[Path] = set()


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


def load_procedure(source: str | Path | Procedure) -> Procedure:
    """A fresh procedure from a built-in name, a YAML file, or a Python file that sets `procedure`.

    Modules beside the file can be imported. Like any program, a procedure can run code: load only
    those you trust. A `Procedure` is copied, all but its observers.
    """
    if isinstance(source, Procedure):
        observers = (observer for skill in source.skills.values() for observer in skill.observers)
        return copy.deepcopy(source, {id(observer): observer for observer in observers})
    path = find_procedure(source)
    folder = path.resolve().parent
    if folder != _BUILTIN.resolve():
        _user_folders.add(folder)
        if str(folder) not in sys.path:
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


def portable(value: object) -> bytes:
    """`value` pickled for a worker, with the code of modules that lie beside procedure files."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and module.__name__ != "__main__" and Path(file).parent in _user_folders:
            cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        advice = "open files and connections in an option's `prepare`, not its constructor"
        raise within(f"the procedure cannot be sent to a worker ({advice})", error) from error
