"""How an option ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from skill_nodes.errors import DivergenceError, describe


class Status(IntEnum):
    """Zero is unknown, so that an empty message never reads as success."""

    UNKNOWN = 0
    SUCCEEDED = 1
    FAILED = 2
    PREEMPTED = 3


class Cause(IntEnum):
    """What ended an option, where that changes how its run counts."""

    NONE = 0
    INTERRUPTION = 1
    """It was canceled, halted, reset or shut down, or its recording broke off. Deadlines, silent
    nodes and a real arm's stops preempt too, but for those a skill may be to blame."""
    DIVERGENCE = 2
    TAKE_OVER = 3
    PERSON = 4
    """The person who drove it ended it."""
    UNCHECKED = 5
    """A model stopped, and nothing checked that it was done."""
    FORCE_LIMIT = 6
    """The load on the tool passed the force limit."""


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
    cause: Cause = Cause.NONE

    @classmethod
    def success(cls, text: str = "", **data: Any) -> "Outcome":
        return cls(Status.SUCCEEDED, text, data)

    @classmethod
    def failure(cls, text: str = "", **data: Any) -> "Outcome":
        return cls(Status.FAILED, text, data)

    @classmethod
    def interruption(cls, text: str, cause: Cause = Cause.NONE) -> "Outcome":
        return cls(Status.PREEMPTED, text, truncated=True, cause=cause)

    @classmethod
    def fault(cls, error: Exception) -> "Outcome":
        cause = Cause.DIVERGENCE if isinstance(error, DivergenceError) else Cause.NONE
        return cls(Status.FAILED, describe(error), truncated=True, cause=cause)

    @property
    def succeeded(self) -> bool:
        return self.status is Status.SUCCEEDED

    @property
    def diverged(self) -> bool:
        return self.cause is Cause.DIVERGENCE

    @property
    def unchecked(self) -> bool:
        return self.cause is Cause.UNCHECKED

    @property
    def interrupted(self) -> bool:
        """Whether it was cut short from outside, and so neither succeeded nor failed."""
        return self.cause is Cause.INTERRUPTION
