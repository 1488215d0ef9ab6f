"""Finds the ROS packages and the meshes that a model names, with or without a built workspace."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from skill_nodes.errors import InputError

_IN_PACKAGE = re.compile(r"(?:package://|model://|\$\(find +|^/.*/share/)([^/)]+)\)?/(.*)")
"""The last form is a path in a workspace, which xacro writes into the URDF files that it makes."""
_NEAR = 3
"""How many folders, from the model's upwards, may be the root of its package."""
HOW_TO_PROVIDE = "put it beside the model's own package, or source the workspace that has it"


def find_package(name: str, folder: Path) -> Path | None:
    """The package `name`, for a model in `folder`."""
    return next(_candidates(name, folder), None)


def unnamed_package(folder: Path) -> Path | None:
    """The root of a model's package that was copied without its `package.xml`, if it was."""
    around = _around(folder)
    if any(_package_name(place) for place in around):
        return None
    return next((place.parent for place in around[:_NEAR] if place.name == "urdf"), around[0])


def find_mesh(name: str, folder: Path, repairs: list[str]) -> Path:
    """The file that a model in `folder` calls `name`."""
    path = name.strip().replace("\\", "/").removeprefix("file://")
    places, package = iter([folder / path]), ""
    if in_package := _IN_PACKAGE.search(path):
        package, path = in_package.groups()
        places = chain(places, (root / path for root in _candidates(package, folder)))
    if found := next(filter(os.path.isfile, places), None):
        return found.resolve()
    # The package was renamed, or the path is one of its author's machine.
    parts = PurePosixPath(path.lstrip("/")).parts
    near = _around(folder)[:_NEAR]
    tails = (root.joinpath(*parts[cut:]) for cut in range(len(parts)) for root in near)
    if found := next(filter(os.path.isfile, tails), None):
        repairs.append(f"took {found} for a mesh that is not where the model says")
        return found.resolve()
    if root := find_package(package, folder) if package else folder:
        fix = f"put it at {root / path}"
    else:
        fix = f"it is in the package {package}, so {HOW_TO_PROVIDE}"
    raise InputError(f"the mesh {name} is not there; {fix}", ("model",))


def require_one_package(first: str, second: str, found: Path) -> None:
    """Of two meshes that were both `found` there. Many packages have a meshes/base_link.stl."""
    packages = sorted({match[1] for match in map(_IN_PACKAGE.search, (first, second)) if match})
    if len(packages) > 1:
        raise InputError(
            f"{first} and {second} cannot both be {found}; the package "
            f"{' or '.join(packages)} is missing, so {HOW_TO_PROVIDE}",
            ("model",),
        )


def _candidates(name: str, folder: Path) -> Iterator[Path]:
    """Around the model first, as in a workspace's `src`, and then in the sourced workspaces."""
    for place in _around(folder):
        if _package_name(place) == name:
            yield place
        if os.path.isdir(place / name):  # noqa: PTH112 - `Path` raises where it may not look.
            yield place / name
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (share := Path(prefix, "share", name)).is_dir():
            yield share
    # A repository is often named otherwise than its package, or holds several.
    own = next((place for place in _around(folder) if _package_name(place)), None)
    for workspace in _around(own.parent)[:2] if own else ():
        for pattern in ("*/package.xml", f"*/{name}/package.xml"):
            packages = (manifest.parent for manifest in sorted(workspace.glob(pattern)))
            yield from (package for package in packages if _package_name(package) == name)


def _around(folder: Path) -> list[Path]:
    return [folder.resolve(), *folder.resolve().parents]


def _package_name(folder: Path) -> str:
    with suppress(OSError, ElementTree.ParseError):
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    return ""
