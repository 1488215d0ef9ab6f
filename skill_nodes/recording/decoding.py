"""Decodes recorded messages by the definitions that their bag stores, whichever release wrote it.

CDR holds no field names, so only the writer's definition says what the bytes mean.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from skill_nodes.errors import InputError
from skill_nodes.recording.messages import (
    EPISODE_TYPE,
    OUTCOME_TYPE,
    SKILL_RUN_TYPE,
    STEP_TYPE,
    typestore,
)
from skill_nodes.recording.storage.records import RawMessage, Schema

MAX_SCHEMA_BYTES = 64 << 10
_IDL_HEADER = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)


class AddedField(NamedTuple):
    """A field that the first release lacked, and its value in bags from before it.

    None leaves the value to the reader, who has the rest of the bag to go by.
    """

    type: str
    name: str
    value: Any


ADDED_FIELDS: tuple[AddedField, ...] = (
    AddedField(EPISODE_TYPE, "judged", None),
    AddedField(SKILL_RUN_TYPE, "model", None),
    AddedField(SKILL_RUN_TYPE, "model_file", ""),
    AddedField(SKILL_RUN_TYPE, "arguments", ""),
    AddedField(SKILL_RUN_TYPE, "by_hand", False),
    AddedField(OUTCOME_TYPE, "cause", None),
    AddedField(STEP_TYPE, "stamps", ()),
    AddedField(STEP_TYPE, "next_stamps", ()),
    AddedField(STEP_TYPE, "readings", ()),
    AddedField(STEP_TYPE, "next_readings", ()),
    AddedField(STEP_TYPE, "context", ""),
    AddedField(EPISODE_TYPE, "metrics", ""),
)
"""Oldest first. Add a field at the end of its message, so that lengths tell the layouts apart."""


def decode(message: RawMessage) -> Any:
    """One of this package's messages, with every field that its type has today."""
    if message.schema:
        return stored_types(message.type, message.schema).deserialize_cdr(
            message.data, message.type
        )
    # Humble's sqlite3 files hold no definitions, so try each that has been released, newest first.
    for count in range(len(ADDED_FIELDS), 0, -1):
        with suppress(SerdeError):
            return _released_types(count).deserialize_cdr(message.data, message.type)
    return _released_types(0).deserialize_cdr(message.data, message.type)


@lru_cache(maxsize=64)
def stored_types(message_type: str, schema: Schema) -> Typestore:
    """By the definition that a bag holds."""
    if len(schema.definition) > MAX_SCHEMA_BYTES:
        raise InputError(f"its definition is over the limit of {MAX_SCHEMA_BYTES >> 10} KiB")
    text = schema.definition.decode()
    if schema.encoding == "ros2msg":
        return _completed(get_types_from_msg(text, message_type))
    if schema.encoding == "ros2idl":
        files = filter(str.strip, _IDL_HEADER.split(text))
        return _completed({k: v for file in files for k, v in get_types_from_idl(file).items()})
    raise InputError(f"its definition is in {schema.encoding!r}, not in ros2msg or ros2idl")


@cache
def _released_types(count: int) -> Typestore:
    """The definitions as they were when only the first `count` fields had been added."""
    later = {(field.type, field.name) for field in ADDED_FIELDS[count:]}
    return _completed(
        {
            name: (constants, [field for field in fields if (name, field[0]) not in later])
            for name, (constants, fields) in typestore().fielddefs.items()
        }
    )


def _completed(types: Typesdict) -> Typestore:
    """A store of `types`, whose classes supply the fields that were added since."""
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    added = {(field.type, field.name): field.value for field in ADDED_FIELDS}
    for name in types.keys() & typestore().fielddefs.keys():
        stored = dict(types[name][1])
        for field in [field for field, _ in typestore().fielddefs[name][1] if field not in stored]:
            if (name, field) not in added:
                raise InputError(
                    f"its {name} has no field {field!r}; if a later release wrote it, "
                    "upgrade skill-nodes"
                )
            setattr(store.types[name], field, added[name, field])
    return store
