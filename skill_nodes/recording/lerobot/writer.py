"""Writes a data set episode by episode."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.recording.lerobot import tables
from skill_nodes.recording.lerobot.info import (
    EPISODES,
    INDICES,
    INFO,
    NUMBERED_FILE,
    STATS,
    TASKS,
    TIMESTAMP,
    VIDEO_PATH,
    DatasetInfo,
    Feature,
    located,
    require_within_limits,
)
from skill_nodes.recording.lerobot.pictures import GrowingVideo, video_info
from skill_nodes.recording.lerobot.statistics import FeatureStatistics

FILE_MEGABYTES = 100
_FILES_PER_CHUNK = 1000
_BOOKKEEPING = {TIMESTAMP: Feature("float32", (1,), None)} | dict.fromkeys(
    INDICES, Feature("int64", (1,), None)
)
# LeRobot reads the tasks with pandas, and takes their texts from the index.
_TASK_AS_INDEX = {
    "index_columns": ["task"],
    "columns": [
        {"name": "task_index", "pandas_type": "int64", "numpy_type": "int64", "metadata": None},
        {"name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None},
    ],
}


class GrowingTable:
    """A Parquet file with page checksums. It takes its columns from the first rows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: Any = None

    def append(self, rows: Any) -> None:
        if self._writer is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = pq.ParquetWriter(self.path, rows.schema, write_page_checksum=True)
        self._writer.write_table(rows)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


class DatasetWriter:
    """The data set in the new folder `root` is whole once `finish` has been called.

    Args:
        lossy: Whether its videos may lose detail.
    """

    def __init__(
        self, root: Path, robot: str, fps: float, features: Mapping[str, Feature], lossy: bool
    ) -> None:
        self.episodes = self.frames = 0
        self._root, self._robot, self._fps = root, robot, fps
        self._features = {**features, **_BOOKKEEPING}
        self._lossy = lossy
        self._filmed = {key: each for key, each in features.items() if each.dtype == "video"}
        self._videos: dict[str, GrowingVideo] = {}
        for key, feature in self._filmed.items():
            if lossy and (feature.shape[0] % 2 or feature.shape[1] % 2):
                raise InputError(f"{key} has an odd height or width; crop it, or leave out --lossy")
            info = video_info(feature.shape, fps, lossy)
            self._features[key] = msgspec.structs.replace(feature, info=info)
        self._frame_bytes = sum(feature.nbytes for feature in features.values())
        self._batch_rows = max(tables.BATCH_BYTES // self._frame_bytes, 1)
        self._statistics = self._new_statistics()
        self._tasks: dict[str, int] = {}
        self._listed: list[dict[str, Any]] = []
        first = located(NUMBERED_FILE, chunk_index=0, file_index=0)
        self._list = GrowingTable(root / EPISODES / f"{first}.parquet")
        self._begin_file(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close_files()
        self._list.close()

    def add(self, columns: Mapping[str, NDArray[Any]], task: str) -> None:
        """One episode: each feature with a row per frame."""
        length = len(next(iter(columns.values())))
        require_within_limits(self.episodes + 1, self.frames + length, self._frame_bytes)
        paths = [self._data.path, *(video.path for video in self._videos.values())]
        sizes = (path.stat().st_size if path.exists() else 0 for path in paths)
        if self.frames and max(sizes) >= FILE_MEGABYTES << 20:
            self._close_files()
            self._begin_file(self._file + 1)
        counted = np.arange(length)
        columns = {
            **columns,
            TIMESTAMP: counted / self._fps,
            "frame_index": counted,
            "episode_index": np.full(length, self.episodes),
            "index": self.frames + counted,
            "task_index": np.full(length, self._tasks.setdefault(task, len(self._tasks))),
        }
        statistics = self._new_statistics()
        for start in range(0, length, self._batch_rows):
            batch = {key: columns[key][start : start + self._batch_rows] for key in self._features}
            arrays = {
                key: tables.to_arrow(batch[key], feature)
                for key, feature in self._features.items()
                if key not in self._videos
            }
            self._data.append(pa.table(arrays))
            for key, video in self._videos.items():
                video.append(batch[key])
            for key, values in batch.items():
                statistics[key].add(values)
                self._statistics[key].add(values)
        self._list_episode(length, task, statistics)
        self.episodes += 1
        self.frames += length

    def finish(self) -> None:
        self._flush_list()
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASK_AS_INDEX)})
        pq.write_table(tasks, self._root / TASKS, write_page_checksum=True)
        self._write_json(STATS, {key: each.figures() for key, each in self._statistics.items()})
        info = DatasetInfo(
            robot_type=self._robot,
            total_episodes=self.episodes,
            total_frames=self.frames,
            total_tasks=len(self._tasks),
            chunks_size=_FILES_PER_CHUNK,
            data_files_size_in_mb=FILE_MEGABYTES,
            fps=int(self._fps) if self._fps == int(self._fps) else self._fps,
            splits={"train": f"0:{self.episodes}"},
            video_path=VIDEO_PATH if self._filmed else None,
            features=self._features,
        )
        self._write_json(INFO, info)

    def _begin_file(self, number: int) -> None:
        chunk, file = divmod(number, _FILES_PER_CHUNK)
        name = located(NUMBERED_FILE, chunk_index=chunk, file_index=file)
        self._file, self._data = number, GrowingTable(self._root / "data" / f"{name}.parquet")
        for key, feature in self._filmed.items():
            path = self._root / located(
                VIDEO_PATH, chunk_index=chunk, file_index=file, video_key=key
            )
            self._videos[key] = GrowingVideo(path, feature.shape, self._fps, self._lossy)

    def _close_files(self) -> None:
        self._data.close()
        for video in self._videos.values():
            video.close()

    def _new_statistics(self) -> dict[str, FeatureStatistics]:
        return {key: FeatureStatistics(feature) for key, feature in self._features.items()}

    def _list_episode(self, length: int, task: str, stats: dict[str, FeatureStatistics]) -> None:
        chunk, file = divmod(self._file, _FILES_PER_CHUNK)
        row = {
            "episode_index": self.episodes,
            "tasks": [task],
            "length": length,
            "data/chunk_index": chunk,
            "data/file_index": file,
            "dataset_from_index": self.frames,
            "dataset_to_index": self.frames + length,
            "meta/episodes/chunk_index": 0,
            "meta/episodes/file_index": 0,
        }
        for key, video in self._videos.items():
            place = {
                "chunk_index": chunk,
                "file_index": file,
                "from_timestamp": (video.frames - length) / self._fps,
                "to_timestamp": video.frames / self._fps,
            }
            row |= {f"videos/{key}/{name}": value for name, value in place.items()}
        for key, each in stats.items():
            row |= {f"stats/{key}/{name}": values for name, values in each.figures().items()}
        self._listed.append(row)
        if len(self._listed) == 1000:
            self._flush_list()

    def _flush_list(self) -> None:
        if self._listed:
            self._list.append(pa.Table.from_pylist(self._listed))
            self._listed.clear()

    def _write_json(self, name: str, content: object) -> None:
        (self._root / name).write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=4))
