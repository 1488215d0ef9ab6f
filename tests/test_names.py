"""A class's name alone says which one it is, in a traceback and in a search."""

import re
from collections import defaultdict
from pathlib import Path

import skill_nodes


def test_no_two_classes_share_a_name():
    package, homes = Path(skill_nodes.__file__).parent, defaultdict(list)
    for path in package.rglob("*.py"):
        for name in re.findall(r"^ *class (\w+)[(:\[]", path.read_text("utf-8"), re.MULTILINE):
            homes[name].append(str(path.relative_to(package)))

    assert homes["Option"] == ["options/option.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
