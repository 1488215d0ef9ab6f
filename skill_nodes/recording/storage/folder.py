"""Which files make up a bag, and what its metadata.yaml claims about them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PureWindowsPath

import msgspec
from ruamel.yaml import YAML

from skill_nodes.files import read_file

METADATA = "metadata.yaml"
MAX_METADATA_BYTES = 4 << 20
_STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3)(\.zstd?)?", re.IGNORECASE)
_SPLIT_NAME = re.compile(r"(.*_)(\d{1,9})(\.\w+)")


class _Topic(msgspec.Struct):
    name: str
    type: str = ""


class _Counted(msgspec.Struct):
    topic_metadata: _Topic
    message_count: int = 0


class Metadata(msgspec.Struct):
    """The fields that all versions share. A recorder counts its messages when it closes the bag."""

    relative_file_paths: list[str] | None = None
    topics_with_message_count: list[_Counted] | None = None

    @property
    def file_names(self) -> list[str]:
        # Before version 4 the paths include the folder, with either kind of slash.
        return [PureWindowsPath(path).name for path in self.relative_file_paths or ()]

    @property
    def types(self) -> dict[str, str]:
        topics = (entry.topic_metadata for entry in self.topics_with_message_count or ())
        return {topic.name: topic.type for topic in topics}

    @property
    def message_count(self) -> int:
        return sum(entry.message_count for entry in self.topics_with_message_count or ())


def read_metadata(folder: Path) -> Metadata | None:
    """None if it is missing, damaged or over the limit."""
    path = folder / METADATA
    if not path.is_file():
        return None
    try:
        return _parsed(read_file(path, MAX_METADATA_BYTES))
    except Exception:  # Whatever is wrong with it, the bag can be read without.
        return None


@lru_cache(maxsize=1)
def _parsed(text: bytes) -> Metadata:
    """Each pass over a bag asks again, and parsing takes as long as reading several episodes."""
    return msgspec.convert(YAML(typ="safe").load(text)["rosbag2_bagfile_information"], Metadata)


def storage_format(path: Path) -> str | None:
    """`mcap` or `db3`, if that is what `path` is a file of, compressed or not."""
    match = _STORAGE_NAME.fullmatch(path.name)
    return match[1].lower() if match and path.is_file() else None


def unpacked_name(name: str) -> str:
    return re.sub(r"(?i)\.zstd?$", "", name)


def storage_files(folder: Path, listed: list[str]) -> list[Path]:
    """The splits in the order recorded: that of `listed` if it has them all, else by number."""
    # Compressing or playing a split can leave it in both forms, one of them unfinished. The
    # metadata is written last, so the form that it lists is whole; failing that, the original is.
    found = sorted(
        filter(storage_format, folder.iterdir()),
        key=lambda path: (path.name in listed, -len(path.name)),
    )
    splits = {unpacked_name(path.name): path for path in found}
    stated = dict.fromkeys(map(unpacked_name, listed))
    order = stated if splits.keys() <= stated.keys() else by_number(splits)
    return [splits[name] for name in order if name in splits]


def by_number(names: Iterable[str]) -> list[str]:
    """Sorted so that `bag_9` comes before `bag_10`."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def skipped_split(files: Iterable[Path]) -> str | None:
    """The name of the first split that is missing between two of `files`, which are in order."""
    splits = [_SPLIT_NAME.fullmatch(unpacked_name(file.name)) for file in files]
    for before, after in pairwise(splits):
        if before and after and before[1] == after[1] and int(after[2]) > int(before[2]) + 1:
            return f"{before[1]}{int(before[2]) + 1}{before[3]}"
    return None
