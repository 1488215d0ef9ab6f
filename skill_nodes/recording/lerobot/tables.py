"""Parquet files, read a bounded piece at a time, and the Arrow form of each feature."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.recording.lerobot.info import Feature, damaged, existing
from skill_nodes.recording.storage.records import MAX_RECORD_BYTES
from skill_nodes.robots.images import decode_file, encode_file

Row = dict[str, NDArray[Any]]
BATCH_BYTES = 16 << 20
"""Roughly how much is read or written at once."""
_MAX_BATCH_ROWS = 4096
_MAX_EXPANSION = 20
_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


@contextmanager
def opened(root: Path, name: str) -> Iterator[Any]:
    """The Parquet file `name`. Whatever is wrong with it inside the block is its damage."""
    try:
        with pq.ParquetFile(
            existing(root, name),
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged(name, error) from error


def batches(file: Any, columns: Collection[str], row_bytes: int = 1) -> Iterator[Any]:
    """`columns` of an open file. Its footer is checked first, so that nothing vast is unpacked."""
    for column in columns:
        if file.schema_arrow.names.count(column) != 1:
            raise ValueError(f"it needs one column {column!r}")
    prefixes = tuple(f"{column}." for column in columns)
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = min(BATCH_BYTES // row_bytes, _MAX_BATCH_ROWS)
        for chunk in map(group.column, range(group.num_columns)):
            if f"{chunk.path_in_schema}.".startswith(prefixes):
                _require_bounded(chunk)
                if chunk.physical_type.endswith("BYTE_ARRAY"):
                    # Every row may repeat one value that is as long as the chunk.
                    rows = min(rows, MAX_RECORD_BYTES // max(chunk.total_uncompressed_size, 1))
        yield from file.iter_batches(max(rows, 1), [number], list(columns), use_threads=False)


def rows_of(batch: Any, features: Mapping[str, Feature]) -> Iterator[Row]:
    """Each has the arrays that `features` describe, and they are finite."""
    columns = {
        key: _images(key, batch[key], feature)
        if feature.is_picture
        else _numbers(key, batch[key], feature)
        for key, feature in features.items()
    }
    for values in zip(*columns.values(), strict=True):
        yield dict(zip(columns, values, strict=True))


def to_arrow(values: Sequence[Any] | NDArray[Any], feature: Feature) -> Any:
    """A column with a row for each of `values`, typed as Hugging Face's `datasets` expects."""
    if feature.is_picture:
        return pa.array([{"bytes": encode_file(image, "png")} for image in values], _IMAGE)
    column = pa.array(np.asarray(values, feature.dtype).reshape(-1))
    if len(feature.shape) == 1:
        size = feature.shape[0]
        return column if size == 1 else pa.FixedSizeListArray.from_arrays(column, size)
    for size in reversed(feature.shape):
        offsets = np.arange(0, len(column) + 1, size, dtype=np.int32)
        column = pa.ListArray.from_arrays(offsets, column)
    return column


def _require_bounded(chunk: Any) -> None:
    unpacked = max(chunk.total_uncompressed_size, 8 * chunk.num_values)
    if unpacked > max(MAX_RECORD_BYTES, _MAX_EXPANSION * chunk.total_compressed_size):
        raise InputError(
            f"the column {chunk.path_in_schema} unpacks to {unpacked >> 20:,} MiB, which is over "
            f"the limit of {MAX_RECORD_BYTES >> 20} MiB or {_MAX_EXPANSION} times its size; "
            "write it in smaller row groups"
        )


def _images(key: str, column: Any, feature: Feature) -> Iterator[NDArray[Any]]:
    kind = ObservationSpec(feature.array_shape, "uint8")
    for cell in column:
        stored = cell.as_py()
        if not (isinstance(stored, dict) and isinstance(stored.get("bytes"), bytes)):
            raise ValueError(f"a row of {key} holds no image")
        try:
            yield decode_file(stored["bytes"], kind)
        except InputError as error:  # Its advice is for a camera.
            raise ValueError(f"an image of {key}: {str(error).partition(';')[0]}") from error


def _numbers(key: str, column: Any, feature: Feature) -> NDArray[Any]:
    count, shape, lengths = len(column), feature.array_shape, list[int]()
    column = getattr(column, "storage", column)
    while not column.null_count and hasattr(column, "value_lengths"):
        lengths += np.unique(column.value_lengths()).tolist()
        column = column.flatten()
    if column.null_count:
        raise ValueError(f"{key} lacks values")
    if tuple(lengths or [1]) != shape or len(column) != count * np.prod(shape):
        raise ValueError(f"the rows of {key} do not have the stated shape {list(shape)}")
    values = column.to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{key} holds {column.type}, and not the stated {feature.dtype}")
    if not np.isfinite(values).all():
        raise InputError(f"{key} holds NaN or infinity; delete the episodes that have them")
    reshaped: NDArray[Any] = values.reshape(count, *shape)
    return reshaped
