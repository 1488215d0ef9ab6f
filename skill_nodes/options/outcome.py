"""How an option ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from skill_nodes.errors import DivergenceError


class Status(IntEnum):
    """Zero is unknown, so that an empty message never reads as success."""

    UNKNOWN = 0
    SUCCEEDED = 1
    FAILED = 2
    PREEMPTED = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    """The end of an option, handed on to the next one.

    Attributes:
        data: Values for the next option. They must fit in JSON; arrays become lists.
        truncated: It ran out of time or was interrupted, as opposed to reaching an end state.
    """

    status: Status = Status.UNKNOWN
    text: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    truncated: bool = False

    @classmethod
    def success(cls, text: str = "", **data: Any) -> "Outcome":
        return cls(Status.SUCCEEDED, text, data)

    @classmethod
    def failure(cls, text: str = "", **data: Any) -> "Outcome":
        return cls(Status.FAILED, text, data)

    @classmethod
    def interruption(cls, text: str) -> "Outcome":
        return cls(Status.PREEMPTED, text, truncated=True)

    @property
    def succeeded(self) -> bool:
        return self.status is Status.SUCCEEDED

    @property
    def diverged(self) -> bool:
        """Whether it was ended by a `DivergenceError`."""
        return self.truncated and self.text.startswith(DivergenceError.OPENING)
