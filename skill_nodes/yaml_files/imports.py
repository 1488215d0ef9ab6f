"""Lets a user's file name the Python modules that lie beside it."""

import sys
from pathlib import Path

_user_folders: set[Path] = set()


def import_from(folder: Path) -> None:
    """Let the modules in `folder` win over namesakes beside other files, and over no more."""
    others = _user_folders - {folder}
    for name in (path.stem for path in folder.glob("*.py")):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).parent in others:
            del sys.modules[name]
    _user_folders.add(folder)
    places = [index for index, entry in enumerate(sys.path) if Path(entry) in _user_folders]
    if not places or Path(sys.path[places[0]]) != folder:
        sys.path.insert(places[0] if places else len(sys.path), str(folder))


def is_users(module_file: Path) -> bool:
    """Whether a module or a package lies in one of those folders."""
    is_package = module_file.name == "__init__.py"
    return module_file.parents[1 if is_package else 0] in _user_folders
