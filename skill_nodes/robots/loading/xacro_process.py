"""Runs xacro on the file and the JSON arguments of its command line, and prints an `Expansion`.

xacro keeps its state in globals, evaluates expressions and asks the ament index for packages, which
knows only built ones. So it gets a process of its own, in which `$(find)` is ours to answer.
"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from skill_nodes.robots.loading.packages import find_package, unnamed_package


class Expansion(NamedTuple):
    """Either `xml` or `error` is empty.

    Attributes:
        arguments: The names of those that the file declares or reads.
        missing: The packages that it names, and that were not found.
        files: Those that were included.
    """

    xml: str
    error: str
    arguments: list[str]
    missing: list[str]
    files: list[str]


class _WatchedArguments(dict[str, str]):
    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class _PackageIndex(ModuleType):
    def __init__(self, folder: Path) -> None:
        super().__init__("ament_index_python.packages")
        self._folder = folder
        self.missing: set[str] = set()

    def get_package_share_directory(self, name: str) -> str:
        if found := find_package(name, self._folder):
            return str(found)
        # No error yet: most such paths are for a driver or for Gazebo, and are never opened.
        self.missing.add(name)
        return str(unnamed_package(self._folder) or f"package://{name}")


def _expand(path: Path, given: dict[str, str]) -> Expansion:
    import xacro

    arguments, index = _WatchedArguments(given), _PackageIndex(path.parent)
    sys.modules[index.__name__] = index
    xml = problem = ""
    try:
        with redirect_stdout(sys.stderr):
            xml = xacro.process_file(str(path), mappings=arguments).toxml()
    except Exception as error:
        problem = " ".join(str(error).split()) or type(error).__name__
        problem += "".join(f" (in {file})" for file in xacro.filestack[1:][-1:])
    files = list(map(str, xacro.all_includes))
    return Expansion(xml, problem, sorted(arguments.asked), sorted(index.missing), files)


if __name__ == "__main__":
    json.dump(_expand(Path(sys.argv[1]), json.loads(sys.argv[2])), sys.stdout)
