"""What a bag knows and the format has no place for. It lies in a folder that LeRobot ignores."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import pyarrow as pa
from msgspec import Meta

from skill_nodes.errors import InputError
from skill_nodes.files import read_file
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import as_payload
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.spec import SkillSpec
from skill_nodes.recording import messages
from skill_nodes.recording.lerobot import tables
from skill_nodes.recording.lerobot.info import MAX_JSON_BYTES, Feature, damaged, existing
from skill_nodes.recording.lerobot.tables import Row
from skill_nodes.recording.lerobot.writer import GrowingTable

FOLDER = "meta/skill_nodes"
_SPEC, _SEGMENTS = f"{FOLDER}/spec.json", f"{FOLDER}/segments.parquet"
_Count = Annotated[int, Meta(ge=0, lt=1 << 31)]


class RunSegment(msgspec.Struct, frozen=True):
    """Steps of a run that follow each other tick by tick. They make one episode of a data set.

    Attributes:
        episode: The ID of the procedure's episode.
        index: Of its first step within the run.
        tick: Of its first step.
        stamps: Of each observation: one for each step, and one for the view after the last.
        outcome: Of the run, in its last segment.
        result: Of the procedure's episode, in the run's last segment.
        context: What the run was given, in its first segment.
    """

    episode: Annotated[int, Meta(ge=0)]
    run: _Count
    index: _Count
    tick: Annotated[int, Meta(ge=0)]
    steps: _Count
    stamps: dict[str, list[float]]
    outcome: Outcome | None
    result: EpisodeResult | None
    context: messages.RunContext | None = None

    def require_storable(self) -> None:
        """Raises ValueError or InputError unless a bag can hold it, and give it back."""
        if max(self.episode, self.tick + self.steps) >= 1 << 64:
            raise ValueError("a count is out of range")
        if self.outcome:
            as_payload(self.outcome.data)
        if self.result:
            try:
                data = messages.encode_episode(self.result)
            except struct.error as error:
                raise ValueError("a count is out of range") from error
            messages.episode_from(messages.typestore().deserialize_cdr(data, messages.EPISODE_TYPE))

    def starting_context(self) -> Context:
        given = self.context or messages.RunContext(started=self.tick)
        return Context(
            Episode(given.seed, self.episode, tick=self.tick),
            given.arguments,
            given.previous,
            run=self.run,
            started=given.started,
            lag_at_start=given.lag,
        )

    def stamps_at(self, step: int) -> dict[str, float]:
        return {name: stamps[step] for name, stamps in self.stamps.items()}


class SupplementWriter(GrowingTable):
    def __init__(self, root: Path, spec: SkillSpec, features: Mapping[str, Feature]) -> None:
        super().__init__(root / _SEGMENTS)
        self._features = features
        (root / FOLDER).mkdir(parents=True)
        (root / _SPEC).write_text(messages.spec_text(spec), "utf-8")

    def add(self, segment: RunSegment, final: Row) -> None:
        """`final` is what was seen after the last step."""
        columns = {key: tables.to_arrow([final[key]], f) for key, f in self._features.items()}
        self.append(pa.table({"segment": [msgspec.json.encode(segment).decode()], **columns}))


def read_spec(root: Path) -> SkillSpec | None:
    """None for a data set that other software wrote."""
    if not (root / FOLDER).exists():
        return None
    text = read_file(existing(root, _SPEC), MAX_JSON_BYTES)
    try:
        return messages.spec_from_text(text.decode())
    except (ValueError, RecursionError) as error:
        raise damaged(_SPEC, error) from error


def read_segments(
    root: Path, features: Mapping[str, Feature], count: int
) -> Iterator[tuple[RunSegment, Row]]:
    """Each of the `count` that there must be, with what was seen after its last step."""
    row_bytes = 1 + sum(feature.nbytes for feature in features.values())
    with tables.opened(root, _SEGMENTS) as file:
        if file.metadata.num_rows != count:
            raise outdated(f"it has {count} episodes, and had {file.metadata.num_rows}")
        for batch in tables.batches(file, ["segment", *features], row_bytes):
            finals = tables.rows_of(batch, features)
            for text in batch["segment"]:
                try:
                    segment = msgspec.json.decode(text.as_py(), type=RunSegment)
                except (TypeError, RecursionError) as error:
                    raise ValueError(error) from error
                segment.require_storable()
                yield segment, next(finals, {})
        raise ValueError("it has fewer rows than it states")


def outdated(difference: str) -> InputError:
    return InputError(
        f"it has changed since it was exported: {difference}; move {FOLDER} away to import it "
        "like any other data set"
    )
