"""Where things lie in a data set, and what its meta/info.json says."""

import math
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.files import read_file

VERSION = "v3.0"
INFO = "meta/info.json"
STATS = "meta/stats.json"
TASKS = "meta/tasks.parquet"
EPISODES = "meta/episodes"
NUMBERED_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
VIDEO_PATH = f"videos/{{video_key}}/{NUMBERED_FILE}.mp4"

ACTION = "action"
STATE = "observation.state"
OBSERVATIONS = "observation."
IMAGES = "observation.images."
REWARD, DONE, SUCCESS = "next.reward", "next.done", "next.success"
TIMESTAMP = "timestamp"
INDICES = ("frame_index", "episode_index", "index", "task_index")

MAX_EPISODES = 100_000
MAX_FRAMES = 10_000_000
MAX_FRAME_MIB = 64
"""A step holds two frames, and must fit into a chunk of a bag beside others."""
MAX_UNPACKED_GIB = 256
MAX_JSON_BYTES = 4 << 20

_NUMBERS = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
# `str.format` would also follow attributes, and pad to any width.
_TEMPLATE = re.compile(r"([^{}]|\{video_key\}|\{(chunk|file)_index(:0?\d?d)?\})+")


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    """One value of each frame.

    Attributes:
        dtype: A NumPy type, "image" for a picture in the table, "video" or "string".
        names: Of a vector's values or an image's axes. Older data sets nest them in a dictionary.
    """

    dtype: str
    shape: Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(max_length=8)]
    names: Any = msgspec.UNSET
    info: dict[str, Any] | None = None

    @property
    def is_numeric(self) -> bool:
        return _NUMBERS.fullmatch(self.dtype) is not None

    @property
    def is_picture(self) -> bool:
        return self.dtype in ("image", "video")

    @property
    def is_depth(self) -> bool:
        return any((self.info or {}).get(key) for key in ("is_depth_map", "video.is_depth_map"))

    @property
    def labels(self) -> tuple[str, ...]:
        """`names` as a flat tuple, which is empty if they are no list of texts."""
        groups = self.names.values() if isinstance(self.names, dict) else [self.names]
        if not all(isinstance(group, list) for group in groups):
            return ()
        flat = [name for group in groups for name in group]
        return tuple(flat) if all(isinstance(name, str) for name in flat) else ()

    @property
    def array_shape(self) -> tuple[int, ...]:
        """As it is read: pictures have their channels last, however `shape` lists them."""
        if self.is_picture and self.labels[:1] in (("channel",), ("channels",)):
            return (*self.shape[1:], *self.shape[:1])
        return self.shape or (1,)

    @property
    def nbytes(self) -> int:
        """At most, once it is read."""
        return math.prod(self.shape) * (1 if self.is_picture else 8)


class DatasetInfo(msgspec.Struct, frozen=True, kw_only=True):
    codebase_version: str = VERSION
    robot_type: str | None = None
    total_episodes: int
    total_frames: int
    total_tasks: int
    chunks_size: int = 1000
    data_files_size_in_mb: float = 100
    fps: Annotated[int, Meta(gt=0, le=10_000)] | Annotated[float, Meta(ge=0.001, le=10_000)]
    splits: Any = None
    data_path: str = f"data/{NUMBERED_FILE}.parquet"
    video_path: str | None = None
    features: dict[str, Feature]


class _Stated(msgspec.Struct):
    codebase_version: str
    storage_format: str | None = None


def read_info(root: Path) -> DatasetInfo:
    if not (root / INFO).is_file():
        raise InputError(f"it has no {INFO}; name the folder that holds `meta` and `data`")
    text = read_file(root / INFO, MAX_JSON_BYTES)
    try:
        _require_supported(msgspec.json.decode(text, type=_Stated))
        info = msgspec.json.decode(text, type=DatasetInfo)
    except (ValueError, RecursionError) as error:
        raise damaged(INFO, error) from error
    if info.total_episodes < 1:
        raise InputError("it holds no episodes")
    require_within_limits(info.total_episodes, info.total_frames)
    return info


def require_within_limits(episodes: int, frames: int, frame_bytes: int = 0) -> None:
    for count, limit, what, fix in (
        (episodes, MAX_EPISODES, "episodes", "split it"),
        (frames, MAX_FRAMES, "frames", "split it"),
        (frame_bytes / 2**20, MAX_FRAME_MIB, "MiB in a frame", "use fewer or smaller cameras"),
        (frames * frame_bytes / 2**30, MAX_UNPACKED_GIB, "GiB unpacked", "split it"),
    ):
        if count > limit:
            raise InputError(f"the data set is over the limit of {limit:,} {what}; {fix}")


def located(template: str | None, **fields: int | str) -> str:
    """The path, within the data set, that one of its templates gives."""
    fields.setdefault("video_key", "")
    if template is None or not _TEMPLATE.fullmatch(template):
        raise damaged(INFO, f"{template!r} is no path with chunk_index, file_index and video_key")
    path = PurePosixPath(template.format(**fields))
    if path.is_absolute() or ".." in path.parts or "\0" in str(path):
        raise InputError(f"the path {str(path)!r} leaves its folder; correct {INFO}")
    return str(path)


def existing(root: Path, name: str) -> Path:
    """The file `name`. It may be a link, as all are in Hugging Face's cache."""
    if not (root / name).is_file():
        raise InputError(f"{name} is missing; download or copy the data set again")
    with (root / name).open("rb") as file:
        if file.read(32).startswith(b"version https://git-lfs"):
            raise InputError(f"{name} is only a pointer to the file; run `git lfs pull`")
    return root / name


def damaged(name: str, problem: object) -> InputError:
    detail = " ".join(str(problem).split())[:300]
    return InputError(f"{name} is damaged ({detail}); download or copy the data set again")


def _require_supported(stated: _Stated) -> None:
    version = stated.codebase_version
    if re.match(r"v?[12]\.", version):
        raise InputError(
            f"it has format {version}, and only v3 is read; convert it with LeRobot's "
            "convert_dataset_v21_to_v30"
        )
    if not re.match(r"v?3\.", version):
        raise InputError(f"it has format {version}, and only v3 is read; upgrade skill-nodes")
    if stated.storage_format not in (None, "lerobot"):
        raise InputError(f"it is stored as {stated.storage_format!r}, and only Parquet is read")
