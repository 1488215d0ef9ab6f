"""The data set file: it names bags, and says which of their episodes a person judged or dropped."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from skill_nodes.errors import InputError
from skill_nodes.files import replacing
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document, file_path

FORMAT_VERSION = 1
MARKS = ("success", "failure", "drop")
_HEADING = "# A skill-nodes data set. Episodes are numbered as `skill-nodes bag list` shows them.\n"
_SPAN = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?")


@dataclass(frozen=True, kw_only=True)
class DataSetEntry:
    """One bag, and the numbers of its episodes that bear each of `MARKS`.

    Attributes:
        sha256: The bag's when it was added. The numbers mean nothing in any other.
    """

    path: Path
    sha256: str
    success: tuple[range, ...] = ()
    failure: tuple[range, ...] = ()
    drop: tuple[range, ...] = ()


def read_data_set(path: Path) -> tuple[DataSetEntry, ...]:
    """Its entries, each with a path that exists."""
    home = path.resolve().parent if path.is_symlink() else path.parent

    def existing(text: str, _: Path) -> Path:
        if not (bag := home / file_path(text)).exists():
            raise InputError(
                f"the bag {bag} is missing; a data set moves together with its bags, so put it "
                "back, or correct this path"
            )
        return bag

    def data_set(bags: tuple[DataSetEntry, ...]) -> tuple[DataSetEntry, ...]:
        if not bags:
            raise InputError("it names no bag; make it with `bag merge`", ("bags",))
        return bags

    document = Document(path)
    builder = Builder(document, readers={Path: existing, range: lambda text, _: parse_span(text)})
    return builder.call(data_set, document.root, builder.top_level(FORMAT_VERSION))


def write_data_set(path: Path, entries: Sequence[DataSetEntry]) -> None:
    path = path.resolve() if path.is_symlink() else path
    bags = [_fields(entry, path.parent.resolve()) for entry in entries]
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 100
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8") as file:
            file.write(_HEADING)
            yaml.dump({"version": FORMAT_VERSION, "bags": bags}, file)
        try:
            Document(draft)
        except InputError as error:
            raise InputError(
                f"{path} would exceed the limits of a YAML file; make several data sets, and "
                "give them all to --bags"
            ) from error


def parse_span(text: str) -> range:
    """The episode numbers that `3` or `3-7` stands for, both ends included."""
    match = _SPAN.fullmatch(text.strip())
    if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise InputError(f"expected an episode's number such as 3, or a range 3-7, not {text!r}")
    return span


def as_spans(numbers: Iterable[int]) -> tuple[range, ...]:
    """The fewest ranges that hold `numbers`."""
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    stretches = ([number for _, number in group] for _, group in groups)
    return tuple(range(stretch[0], stretch[-1] + 1) for stretch in stretches)


def _fields(entry: DataSetEntry, home: Path) -> dict[str, object]:
    # A link to a bag moves with the data set, and its target may not.
    linked = entry.path.is_symlink()
    bag = entry.path.parent.resolve() / entry.path.name if linked else entry.path.resolve()
    fields: dict[str, object] = {"path": os.path.relpath(bag, home), "sha256": entry.sha256}
    for mark in MARKS:
        if spans := getattr(entry, mark):
            line = CommentedSeq(f"{s[0]}-{s[-1]}" if len(s) > 1 else s[0] for s in spans)
            line.fa.set_flow_style()
            fields[mark] = line
    return fields
