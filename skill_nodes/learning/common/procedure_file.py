"""The procedure files that commands write. Their first line tells them from a user's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from skill_nodes.files import read_file, replacing
from skill_nodes.procedures.yaml_format import FORMAT_VERSION
from skill_nodes.yaml_files.document import MAX_BYTES

_HEADER = "# Written by `skill-nodes {}`"


def write_procedure_file(path: Path, command: str, entries: Mapping[str, Any]) -> None:
    content = {"version": FORMAT_VERSION, **entries}
    walk_tree(content)  # Text of several lines, such as a map, stays a block.
    writer = YAML()
    writer.default_flow_style, writer.width = None, 100
    writer.indent(sequence=4, offset=2)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f"{_HEADER.format(command)}.\n")
        writer.dump(content, file)


def was_written_by(command: str, path: Path) -> bool:
    header = _HEADER.format(command).encode()
    return path.is_file() and read_file(path, MAX_BYTES).startswith(header)
