"""Parses the XML of an arm's model, which is MJCF or URDF."""

from pathlib import Path
from xml.etree import ElementTree

from skill_nodes.errors import InputError
from skill_nodes.files import read_file

MAX_BYTES = 16 << 20
"""Of the model itself, without its meshes and includes."""


def read_xml(path: Path) -> ElementTree.Element:
    try:
        if not path.is_file():
            raise InputError(f"there is no model file {path}", ("model",))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return parse_xml(read_file(path, MAX_BYTES), str(path))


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
    if any("xacro" in element.tag for element in root.iter()):
        raise InputError(f"{source} holds xacro macros; expand them with `xacro` first", ("model",))
    return root
