"""A stop that stays until someone resets it, however often the nodes start again."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import overwriting


class Latch:
    """The stop is the `file`, which holds the reason. Every bridge to the same arm shares it."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._unwritten: str | None = None
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
        if not (os.path.isdir(file.parent) and os.access(file.parent, os.W_OK)):  # noqa: PTH112
            raise InputError(
                f"cannot write to {file.parent}, so a stop would not outlast a restart; "
                "set ROS_HOME to a folder of your own"
            )

    @classmethod
    def of_arm(cls, domain: int, topic: str) -> "Latch":
        """Of the arm that is commanded on the fully qualified `topic`."""
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        return cls(home / "skill_nodes" / "stops" / quote(f"{domain}{topic}".replace("/", ".")))

    @property
    def reason(self) -> str | None:
        try:
            return self._file.read_text(errors="replace").strip() or "a stop is latched"
        except FileNotFoundError:
            return self._unwritten
        except OSError as error:
            return f"cannot read {self._file}: {error.strerror}"

    def set(self, reason: str) -> None:
        """An earlier reason stays."""
        if self.reason is None:
            try:
                with overwriting(self._file) as draft:
                    draft.write_text(reason)
            except InputError as error:
                self._unwritten = f"{reason}; a restart would clear this, since we {error}"
                with suppress(OSError):
                    self._file.touch()  # A full disk often has room for an empty file.

    def reset(self) -> None:
        self._unwritten = None
        try:
            self._file.unlink(missing_ok=True)
        except OSError as error:
            raise FaultError(f"cannot remove {self._file}: {error.strerror}") from error
