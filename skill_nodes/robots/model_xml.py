"""Parses the XML of an arm's model, which is MJCF, URDF or xacro."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from skill_nodes.errors import InputError
from skill_nodes.files import read_file
from skill_nodes.robots.loading.xacro_file import expand

MAX_BYTES = 16 << 20
"""Of the model itself, without its meshes and includes."""


def read_xml(path: Path, arguments: Mapping[str, str] | None = None) -> ElementTree.Element:
    """The file's tree. If it is xacro, that is expanded with `arguments`."""
    try:
        if not path.is_file():
            raise InputError(f"there is no model file {path}", ("model",))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    root = parse_xml(read_file(path, MAX_BYTES), str(path))
    if path.suffix.lower() == ".xacro" or any("xacro" in element.tag for element in root.iter()):
        root = parse_xml(expand(path, arguments or {}), str(path))
        if root.tag == "robot" and root.find("link") is None:
            problem = (
                f"{path} makes no link; if it only defines macros, name a file that calls them"
            )
            raise InputError(problem, ("model",))
    elif arguments:
        raise InputError(f"{path} is not xacro, so it takes no arguments", ("arguments",))
    return root


def parse_xml(content: bytes | str, source: str) -> ElementTree.Element:
    """`source` is what errors call it."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        problem = f"{source} is neither MJCF nor URDF: {error}"
        cure = "" if content.isascii() else "; if the XML looks right, save it as UTF-8"
        raise InputError(problem + cure, ("model",)) from error
    if root.tag.startswith("{"):  # Some files declare a default namespace, which ROS ignores.
        namespace = root.tag[: root.tag.index("}") + 1]
        for element in root.iter():
            element.tag = element.tag.removeprefix(namespace)
    return root
