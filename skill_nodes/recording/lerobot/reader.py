"""Reads a data set frame by frame, and holds every frame against the metadata."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.recording.lerobot import tables
from skill_nodes.recording.lerobot.info import (
    EPISODES,
    INDICES,
    INFO,
    MAX_EPISODES,
    TASKS,
    TIMESTAMP,
    Feature,
    damaged,
    existing,
    located,
    read_info,
)
from skill_nodes.recording.lerobot.pictures import Footage, footage
from skill_nodes.recording.lerobot.tables import Row

MAX_TASK_CHARACTERS = 1000
_WHOLE, _REAL = Feature("int64", (1,)), Feature("float64", (1,))


class VideoClip(NamedTuple):
    """Where an episode begins in a video, in s."""

    file: str
    start: float


class StoredEpisode(NamedTuple):
    """`first` is the index of its first frame in the data set. `clips` are by feature."""

    number: int
    first: int
    length: int
    file: str
    clips: dict[str, VideoClip]


class DatasetFrame(NamedTuple):
    """`times` says when each of `values` was measured, in s since the episode began."""

    values: Row
    times: dict[str, float]
    task: str


Frames = Iterator[DatasetFrame]


class DatasetReader:
    """Nothing in `root` is ever written to."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.info = read_info(root)
        self.videos = [key for key, each in self.info.features.items() if each.dtype == "video"]
        self.episodes = self._read_episodes()
        self._tasks = self._read_tasks()

    @property
    def lacks_videos(self) -> bool:
        """Whether none of them is there, as after a download that leaves them out."""
        files = {clip.file for episode in self.episodes for clip in episode.clips.values()}
        return not any((self.root / file).exists() for file in files)

    def read(self, keys: Collection[str]) -> Iterator[Frames]:
        """The frames of each episode, with the features `keys`. Read each one to its end."""
        filmed = [key for key in keys if key in self.videos]
        features = {key: self.info.features[key] for key in keys if key not in filmed}
        features |= {TIMESTAMP: _REAL} | dict.fromkeys(INDICES, _WHOLE)
        for file in {episode.clips[key].file for episode in self.episodes for key in filmed}:
            existing(self.root, file)
        for file, group in groupby(self.episodes, attrgetter("file")):
            episodes = list(group)
            rows = self._rows(file, features, sum(episode.length for episode in episodes))
            for episode in episodes:
                yield self._frames(episode, rows, filmed)

    def _rows(self, name: str, features: dict[str, Feature], count: int) -> Iterator[Row]:
        row_bytes = sum(feature.nbytes for feature in features.values())
        with tables.opened(self.root, name) as file:
            if (rows := file.metadata.num_rows) != count:
                raise ValueError(f"it has {rows} rows, but {EPISODES} counts {count}")
            for batch in tables.batches(file, features, row_bytes):
                yield from tables.rows_of(batch, features)
            raise ValueError("it has fewer rows than it states")

    def _frames(self, episode: StoredEpisode, rows: Iterator[Row], filmed: list[str]) -> Frames:
        with ExitStack() as videos:
            cameras = {key: videos.enter_context(self._footage(episode, key)) for key in filmed}
            for index, row in enumerate(islice(rows, episode.length)):
                self._require_in_place(row, episode, index)
                now = float(row[TIMESTAMP].item())
                times = dict.fromkeys(row, now)
                for key, camera in cameras.items():
                    start = episode.clips[key].start
                    row[key], shown = camera.at(start + now)
                    times[key] = shown - start
                yield DatasetFrame(row, times, self._tasks[row["task_index"].item()])

    def _footage(self, episode: StoredEpisode, key: str) -> AbstractContextManager[Footage]:
        shape = self.info.features[key].array_shape
        return footage(self.root, episode.clips[key].file, shape, self.info.fps)

    def _require_in_place(self, row: Row, episode: StoredEpisode, index: int) -> None:
        frame = f"frame {index} of episode {episode.number}"
        due = index, episode.number, episode.first + index
        for key, expected in zip(("frame_index", "episode_index", "index"), due, strict=True):
            if (found := row[key].item()) != expected:
                raise damaged(episode.file, f"{frame} has {key} {found}, and not {expected}")
        if (task := row["task_index"].item()) not in self._tasks:
            raise damaged(episode.file, f"{frame} has task {task}, which {TASKS} lacks")
        if abs((time := row[TIMESTAMP].item()) * self.info.fps - index) >= 0.5:
            raise InputError(
                f"{frame} has the timestamp {time:g} s, but at {self.info.fps:g} fps it is due at "
                f"{index / self.info.fps:g} s; correct `fps` in {INFO}, or delete that episode"
            )

    def _read_episodes(self) -> list[StoredEpisode]:
        info, episodes, frames = self.info, list[StoredEpisode](), 0
        for cells in self._episode_rows():
            episode = StoredEpisode(
                number=len(episodes),
                first=frames,
                length=int(cells["length"]),
                file=_file_of(cells, "data", info.data_path),
                clips={
                    key: VideoClip(
                        _file_of(cells, f"videos/{key}", info.video_path, video_key=key),
                        cells[f"videos/{key}/from_timestamp"],
                    )
                    for key in self.videos
                },
            )
            stated = cells["episode_index"], cells["dataset_from_index"], cells["dataset_to_index"]
            if episode.length < 1 or stated != (episode.number, frames, frames + episode.length):
                raise damaged(EPISODES, f"episode {episode.number} is missing or out of place")
            episodes.append(episode)
            frames += episode.length
            if len(episodes) > info.total_episodes:
                raise damaged(EPISODES, f"it has more than the {info.total_episodes} of {INFO}")
        if (len(episodes), frames) != (info.total_episodes, info.total_frames):
            raise damaged(
                EPISODES,
                f"it has {len(episodes)} episodes of {frames} frames, "
                f"but {INFO} counts {info.total_episodes} of {info.total_frames}",
            )
        return episodes

    def _episode_rows(self) -> Iterator[dict[str, float]]:
        places = ["data", *(f"videos/{key}" for key in self.videos)]
        whole = ["episode_index", "length", "dataset_from_index", "dataset_to_index"]
        whole += [f"{place}/{part}_index" for place in places for part in ("chunk", "file")]
        features = dict.fromkeys(whole, _WHOLE)
        features |= {f"{place}/from_timestamp": _REAL for place in places[1:]}
        for path in sorted((self.root / EPISODES).glob("*/*.parquet")):
            with tables.opened(self.root, str(path.relative_to(self.root))) as file:
                for batch in tables.batches(file, features):
                    for row in tables.rows_of(batch, features):
                        yield {key: value.item() for key, value in row.items()}

    def _read_tasks(self) -> dict[int, str]:
        tasks: dict[int, str] = {}
        with tables.opened(self.root, TASKS) as file:
            if file.metadata.num_rows > MAX_EPISODES:
                raise InputError(f"{TASKS} is over the limit of {MAX_EPISODES:,} tasks; split it")
            # The texts are the index of a pandas table, which has a name only in later releases.
            column = "task" if "task" in file.schema_arrow.names else "__index_level_0__"
            for batch in tables.batches(file, ["task_index", column]):
                for row in batch.to_pylist():
                    index, text = row["task_index"], row[column]
                    if type(index) is not int or not isinstance(text, str):
                        raise ValueError("a task needs a number and a text")
                    if len(text) > MAX_TASK_CHARACTERS:
                        raise InputError(
                            f"task {index} is over the limit of {MAX_TASK_CHARACTERS:,} "
                            "characters; shorten it"
                        )
                    tasks[index] = text
        return tasks


def _file_of(cells: dict[str, float], place: str, template: str | None, **others: str) -> str:
    chunk, file = (int(cells[f"{place}/{part}_index"]) for part in ("chunk", "file"))
    return located(template, chunk_index=chunk, file_index=file, **others)
