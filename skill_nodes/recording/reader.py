"""Reads the raw messages of any rosbag2, including one that was never closed."""

import errno
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from skill_nodes.errors import FaultError, InputError
from skill_nodes.recording.storage import folder
from skill_nodes.recording.storage.mcap_file import read_mcap
from skill_nodes.recording.storage.records import (
    ZSTD_MAGIC,
    Channel,
    CutShortError,
    PassedOver,
    RawMessage,
    TooLargeError,
    unpack,
    unpack_file,
)
from skill_nodes.recording.storage.sqlite_file import read_sqlite

_REPAIRS = {"mcap": "`mcap recover`", "db3": "`sqlite3 FILE .recover`"}


def find_bags(paths: Iterable[Path]) -> list[Path]:
    """The bags at or below `paths`, each once: folders, and storage files named outright."""
    bags: dict[Path, Path] = {}
    for path in paths:
        try:
            bags |= {bag.resolve(): bag for bag in _bags_at(path)}
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
    # A file that is also part of a folder here would otherwise count twice.
    return [bag for real, bag in bags.items() if real.is_dir() or real.parent not in bags]


def is_data_set(path: Path) -> bool:
    """By its name, whether or not it exists. `episodes.open_bags` reads one."""
    named = path.suffix.lower() in (".yaml", ".yml") and path.name != folder.METADATA
    return named and not path.is_dir()


def read_messages(bag: Path) -> Iterator[RawMessage]:
    """Every message of one bag, in the order written, up to where a crash cut it short."""
    return BagReader(bag).messages()


class BagReader:
    """One bag: a folder or a single storage file. The attributes fill as `messages` is read.

    Attributes:
        types: The type of each topic, whether or not it has messages.
        counts: The number of messages on each topic, wanted or not.
        loss: What the bag once held and now lacks, if anything. A crash takes only the end of the
            last file, which was never written, so that is no loss.
        warnings: What is amiss but did not stop the reading, the loss included.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._metadata = folder.read_metadata(path)
        self._listed = self._metadata.file_names if self._metadata else []
        self._files = folder.storage_files(path, self._listed) if path.is_dir() else [path]
        self.types = self._metadata.types if self._metadata else {}
        self.counts: Counter[str] = Counter()
        self.loss: str | None = None
        self.warnings: list[str] = []

    def messages(self, wanted: Callable[[Channel], bool] = lambda _: True) -> Iterator[RawMessage]:
        """Only `wanted` messages are unpacked, so those of cameras cost little."""
        self.counts, self.loss, self.warnings = Counter(), None, []
        cut = []
        for path in self._files:
            try:
                yield from self._read(path, wanted)
            except CutShortError:
                cut.append(path)
            except Exception as error:  # The decompressors and parsers share no narrower base.
                raise _unreadable(path, error) from error
        self.counts.update(dict.fromkeys(self.types, 0))
        self.loss = self._folder_loss(cut) if self.path.is_dir() else self._file_loss(bool(cut))
        self.warnings = [self.loss] if self.loss else list(self._doubts(cut))

    def require_whole(self) -> None:
        """After the reading, stop if part of the bag is lost."""
        if self.loss:
            raise InputError(
                f"{self.loss}; copy the bag again. If the rest is gone for good, move "
                f"{folder.METADATA} away and name the storage files, each as a bag of its own"
            )

    def _read(self, path: Path, wanted: Callable[[Channel], bool]) -> Iterator[RawMessage]:
        chosen: dict[tuple[str, str], bool] = {}
        with _unpacked(path) as plain:
            is_sqlite = folder.storage_format(path) == "db3"
            for record in read_sqlite(plain) if is_sqlite else read_mcap(plain, wanted):
                if isinstance(record, RawMessage):
                    topic, kind, _, data, _ = record
                    self.counts[topic] += 1
                    if chosen[topic, kind]:
                        # CDR begins with a zero, so this needs no word from the metadata.
                        packed = data.startswith(ZSTD_MAGIC)
                        yield record._replace(data=unpack(data, "zstd")) if packed else record
                elif isinstance(record, PassedOver):
                    self.counts[record.topic] += record.messages
                else:
                    self.types[record.topic] = record.type
                    chosen[record] = wanted(record)

    def _folder_loss(self, cut: list[Path]) -> str | None:
        present = {folder.unpacked_name(file.name) for file in self._files}
        listed = set(map(folder.unpacked_name, self._listed))
        if missing := [name for name in self._listed if folder.unpacked_name(name) not in present]:
            path = self.path / folder.METADATA
            return f"{path} lists {', '.join(missing)}, which the folder lacks"
        stated = self._metadata.message_count if self._metadata else 0
        if stated > self.counts.total() or (stated == self.counts.total() and present == listed):
            return self._shortfall(stated)
        # Nothing has counted these files, but a recorder closes each before it begins the next.
        if early := [file for file in cut if file != self._files[-1]]:
            return f"{early[0]} ends early, though the recording goes on in a later file"
        skipped = folder.skipped_split(self._files)
        return skipped and f"{self.path} lacks {skipped}, from the middle of its recording"

    def _file_loss(self, cut: bool) -> str | None:
        """A file that is named outright still answers to the metadata beside it."""
        metadata = folder.read_metadata(self.path.parent)
        if metadata is None or self.path.name not in metadata.file_names:
            return None
        if len(metadata.file_names) == 1:
            return self._shortfall(metadata.message_count)
        closed = metadata.message_count > 0
        return f"{self.path} ends early, though its bag was closed" if cut and closed else None

    def _shortfall(self, stated: int) -> str | None:
        if (held := self.counts.total()) >= stated:
            return None
        return f"{self.path} holds only {held} of the {stated} messages that its metadata counts"

    def _doubts(self, cut: list[Path]) -> Iterator[str]:
        for file in cut:
            yield f"{file} was never closed; it was read as far as it goes"
        path, fix = self.path / folder.METADATA, "other tools need `ros2 bag reindex` first"
        if self._metadata is None and self.path.is_dir():
            yield f"{path} {'cannot be read' if path.exists() else 'is missing'}; {fix}"
        elif self._metadata and self._metadata.message_count != self.counts.total():
            yield (
                f"{path} counts {self._metadata.message_count} messages, but the files hold "
                f"{self.counts.total()}; {fix}"
            )


def _bags_at(path: Path) -> list[Path]:
    if is_data_set(path):
        raise InputError(f"{path} is no bag, and no data set is read here; name the bags instead")
    if not path.exists():
        raise InputError(f"there is no bag at {path}; record one with `run --record {path}`")
    if folder.storage_format(path):
        return [path]
    if path.suffix.lower() == ".bag" and path.is_file():
        raise InputError(f"{path} is a ROS 1 bag; use `bag import`, or `rosbags-convert` it")
    top = path.parent if path.name == folder.METADATA else path
    found = {str(file.parent) for file in top.rglob("*.*") if folder.storage_format(file)}
    # A bag that has lost all its storage files must not pass for a folder of something else.
    found |= {
        str(file.parent) for file in top.rglob(folder.METADATA) if folder.read_metadata(file.parent)
    }
    if not found and (path / "meta/info.json").is_file():
        raise InputError(f"{path} is a LeRobot data set; use `bag import --format lerobot` first")
    if not found:
        raise InputError(
            f"{path} holds no bag (no .mcap or .db3 file); "
            "record one with `run --record NEW_FOLDER`"
        )
    return list(map(Path, folder.by_number(found)))


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    name = folder.unpacked_name(path.name)
    if name == path.name:
        yield path
        return
    with TemporaryDirectory(prefix="skill-nodes-") as scratch:
        unpack_file(path, Path(scratch, name))
        yield Path(scratch, name)


def _unreadable(path: Path, error: Exception) -> Exception:
    if isinstance(error, TooLargeError):
        return InputError(f"cannot read {path}: {error}")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return FaultError(f"no room for a working copy of {path}; set TMPDIR to a larger disk")
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"cannot read {path}: {error.strerror}")
    repair = _REPAIRS[folder.storage_format(path) or "mcap"]
    detail = str(error).rpartition("error: ")[2]
    return InputError(f"{path} is damaged ({detail}); copy it again, or try {repair}")
