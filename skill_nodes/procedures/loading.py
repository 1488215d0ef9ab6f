"""Finds a procedure by its built-in name or its file."""

import copy
import runpy
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from skill_nodes.errors import InputError, choose, within
from skill_nodes.procedures.overrides import apply_overrides
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.yaml_format import read_procedure
from skill_nodes.yaml_files.document import file_path
from skill_nodes.yaml_files.imports import import_from, is_users

_BUILTIN = Path(__file__).parents[1] / "sim"
MAX_EXTENSIONS = 8
_ADVICE = "open files and connections in an option's `prepare`, not its constructor"
_UNPACKING = """\
import pathlib, pickle, sys

sys.path[:0] = {path!r}
procedure = pickle.loads(pathlib.Path(__file__).with_suffix(".pickle").read_bytes())
"""


def builtin_names() -> list[str]:
    return sorted(_builtin_files())


def _builtin_files() -> dict[str, Path]:
    return {path.stem: path for path in _BUILTIN.glob("*/*.yaml")}


def find_procedure(source: str | Path) -> Path:
    """The file that a built-in name or a path stands for."""
    path = Path(source).expanduser()
    if not path.suffix and len(path.parts) == 1 and not path.is_file():
        return _builtin_files()[choose("procedure", str(source), builtin_names())]
    if not path.is_file():
        builtin = ", ".join(builtin_names())
        raise InputError(f"there is no procedure file {path}; built-in procedures: {builtin}")
    return path


def load_procedure(
    source: str | Path | Procedure,
    transitions: bool = True,
    *,
    override: Mapping[str, Any] | None = None,
) -> Procedure:
    """A fresh procedure from a built-in name, a YAML file, or a Python file that sets `procedure`.

    Modules beside the file can be imported. Like any program, a procedure can run code: load only
    those you trust. A `Procedure` is copied, all but its observers.

    Args:
        transitions: False leaves them out.
        override: Settings of its world to replace, such as `{"task.size": 0.02}`.
    """
    procedure = _copied(source) if isinstance(source, Procedure) else _load(find_procedure(source))
    apply_overrides(procedure, {} if override is None else override)
    return procedure if transitions else procedure.with_transitions({})


def _load(path: Path, depth: int = 0) -> Procedure:
    def load_base(name: str) -> Procedure:
        if depth >= MAX_EXTENSIONS:
            raise InputError(f"`extends` goes round in a circle, or over {MAX_EXTENSIONS} files")
        builtin = name.lower() in builtin_names()
        base = find_procedure(name if builtin else path.parent / file_path(name))
        return _load(base, depth + 1)

    folder = path.resolve().parent
    if folder.parent != _BUILTIN.resolve():
        import_from(folder)
    if path.suffix.lower() != ".py":
        return read_procedure(path, load_base)
    try:
        procedure = runpy.run_path(str(path)).get("procedure")
    except SystemExit as error:
        raise InputError(f"{path} exits when it is loaded; it must set `procedure`") from error
    except Exception as error:
        raise within(str(path), error) from error
    if not isinstance(procedure, Procedure):
        raise InputError(f"{path} must set `procedure = Procedure(...)` at its top level")
    # Its parts may come from an imported module, and so be shared with every other load.
    return _copied(procedure)


def portable(value: object) -> bytes:
    """`value` pickled for a worker, with the code of modules that lie beside procedure files."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and module.__name__ not in ("__main__", "skill_nodes") and is_users(Path(file)):
            cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise within(
            f"the procedure cannot be sent to another process ({_ADVICE})", error
        ) from error


@contextmanager
def as_file(source: str | Procedure) -> Iterator[str | Path]:
    """What other processes can load for `source`. An object goes into a folder that only we use."""
    if not isinstance(source, Procedure):
        yield source
        return
    with TemporaryDirectory(prefix="skill-nodes-") as folder:
        file = Path(folder, "sent_procedure.py")
        file.with_suffix(".pickle").write_bytes(portable(source))
        search_path = [str(Path(entry).absolute()) for entry in sys.path]
        file.write_text(_UNPACKING.format(path=search_path), encoding="utf-8")
        yield file


def _copied(procedure: Procedure) -> Procedure:
    observers = (observer for skill in procedure.skills.values() for observer in skill.observers)
    try:
        return copy.deepcopy(procedure, {id(observer): observer for observer in observers})
    except TypeError as error:
        raise within(f"the procedure cannot be copied ({_ADVICE})", error) from error
