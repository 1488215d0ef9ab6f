"""Lets a user's file name the Python modules that lie beside it."""

import math
import sys
import time
from pathlib import Path

_user_folders: dict[Path, float] = {}
"""With the time at which each was last asked for."""


def import_from(folder: Path) -> None:
    """Let the modules and packages in `folder` win over namesakes beside other files, and no more.

    If one has been edited since the last call, all are imported anew, as a new process would.
    """
    modules = _imported_namesakes(folder)
    since = _user_folders.get(folder, math.inf)
    files = (folder / file.relative_to(home) for home, file in modules.values())
    edited = any(file.exists() and file.stat().st_mtime > since for file in files)
    stale = {
        _top(name)
        for name, (home, file) in modules.items()
        if (edited or home != folder) and _holds(folder, _top(name), file.relative_to(home))
    }
    for name in [name for name in sys.modules.copy() if _top(name) in stale] if stale else ():
        del sys.modules[name]
    _user_folders[folder] = time.time()
    places = [index for index, entry in enumerate(sys.path) if Path(entry) in _user_folders]
    if not places or Path(sys.path[places[0]]) != folder:
        sys.path.insert(places[0] if places else len(sys.path), str(folder))


def _imported_namesakes(folder: Path) -> dict[str, tuple[Path, Path]]:
    """The user's folder and the file of each imported module whose package `folder` has too."""
    beside = {path.stem for path in folder.glob("*") if path.suffix in ("", ".py")}
    packages = (beside & sys.modules.keys()) - {"__main__", "skill_nodes"}
    found = {}
    for name, module in sys.modules.copy().items() if packages else ():
        if _top(name) in packages and (text := getattr(module, "__file__", None)):
            file = Path(text)
            depth = name.count(".") + (file.name == "__init__.py")
            for home in _user_folders.keys() & file.parents[depth : depth + 1]:
                found[name] = home, file
    return found


def _holds(folder: Path, package: str, file: Path) -> bool:
    """A folder of data may bear a module's name, and is no namesake."""
    return any(
        (folder / each).exists() for each in (file, f"{package}.py", f"{package}/__init__.py")
    )


def _top(module: str) -> str:
    return module.partition(".")[0]


def is_users(module_file: Path) -> bool:
    """Whether a module or a package lies in one of those folders."""
    is_package = module_file.name == "__init__.py"
    return module_file.parents[1 if is_package else 0] in _user_folders
