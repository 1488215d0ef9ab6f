"""Lets a user's file name the Python modules that lie beside it."""

import math
import sys
import time
from pathlib import Path

_user_folders: dict[Path, float] = {}
"""With the time at which each was last asked for."""


def import_from(folder: Path) -> None:
    """Let the modules in `folder` win over namesakes beside other files, and over no more.

    If one has been edited since the last call, all are imported anew, as a new process would.
    """
    files = {path.stem: path for path in folder.glob("*.py") if path.stem in sys.modules}
    since = _user_folders.get(folder, math.inf)
    edited = any(path.stat().st_mtime > since for path in files.values())
    outdated = _user_folders.keys() - (set() if edited else {folder})
    for name in files.keys() - {"__main__"}:
        file = getattr(sys.modules[name], "__file__", None)
        if file and Path(file).parent in outdated:
            del sys.modules[name]
    _user_folders[folder] = time.time()
    places = [index for index, entry in enumerate(sys.path) if Path(entry) in _user_folders]
    if not places or Path(sys.path[places[0]]) != folder:
        sys.path.insert(places[0] if places else len(sys.path), str(folder))


def is_users(module_file: Path) -> bool:
    """Whether a module or a package lies in one of those folders."""
    is_package = module_file.name == "__init__.py"
    return module_file.parents[1 if is_package else 0] in _user_folders
