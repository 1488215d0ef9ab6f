"""Expands a xacro file."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from skill_nodes.errors import InputError, require_choice
from skill_nodes.robots.loading import xacro_process
from skill_nodes.robots.loading.packages import HOW_TO_PROVIDE
from skill_nodes.robots.loading.xacro_process import Expansion

MAX_SECONDS = 30
_Stamps = dict[Path, tuple[int, int] | None]
_expanded: dict[tuple[Path, str], tuple[str, _Stamps]] = {}
"""A command reads its profile several times. An entry holds while none of its files changes."""


def expand(path: Path, arguments: Mapping[str, str]) -> str:
    """The XML that `xacro` makes of `path`."""
    key = path.resolve(), json.dumps(dict(arguments))
    xml, stamps = _expanded.get(key, ("", {}))
    if not xml or stamps != _stamps(*stamps):
        expansion = _run(*key)
        if expansion.error:
            problem = f"xacro cannot expand {path}: {expansion.error}"
            raise InputError(problem + _advice(expansion), ("model",))
        for name in arguments:  # xacro would ignore a misspelt one, and make another arm.
            require_choice("xacro argument", name, expansion.arguments)
        xml = expansion.xml
        _expanded[key] = xml, _stamps(key[0], *map(Path, expansion.files))
    return xml


def _run(path: Path, arguments: str) -> Expansion:
    command = [sys.executable, "-X", "utf8", "-P", "-m", xacro_process.__name__, path, arguments]
    try:
        ended = subprocess.run(list(map(str, command)), capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"xacro has not expanded {path} in {MAX_SECONDS} s", ("model",)) from None
    if ended.returncode:
        last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"xacro ended while it expanded {path}: {last_words}", ("model",))
    return Expansion(*json.loads(ended.stdout))


def _advice(expansion: Expansion) -> str:
    if expansion.missing and "No such file" in expansion.error:
        return f"; the package {' or '.join(expansion.missing)} is missing, so {HOW_TO_PROVIDE}"
    if needed := re.search(r"Undefined substitution argument (\S+)", expansion.error):
        return f"; give `profile` {needed[1]}:=VALUE, or put it under a profile's `arguments`"
    if expansion.arguments:
        return f"; check its arguments, which include {', '.join(expansion.arguments)}"
    return ""


def _stamps(*files: Path) -> _Stamps:
    states = {file: file.stat() if file.is_file() else None for file in files}
    return {file: state and (state.st_mtime_ns, state.st_size) for file, state in states.items()}
