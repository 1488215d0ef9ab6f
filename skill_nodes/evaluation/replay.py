"""What it takes to run an episode again. It is kept with a run's results and in its bag."""

import json
import shlex
from pathlib import Path
from typing import Any, Self

import msgspec

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import read_file
from skill_nodes.procedures.overrides import world_settings
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.job import Job, anchored

FORMAT_VERSION = 1
FILE_NAME = "replay.json"
UNNAMED = "PROCEDURE"
"""Stands for a procedure that has no file, for the reader to fill in."""
_MAX_BYTES = 1 << 20


class Replay(msgspec.Struct, frozen=True):
    """The parts of a `Job` that shape a trajectory. Paths are absolute.

    Attributes:
        settings: The world's, from the file and `override` together, as they were at the time.
    """

    procedure: str
    robot: str | None = None
    use: dict[str, str] = {}
    arguments: dict[str, Any] = {}
    transitions: bool = True
    realtime: bool = False
    format_version: int = FORMAT_VERSION
    override: dict[str, str] = {}
    settings: dict[str, Any] = {}

    @classmethod
    def of(cls, job: Job, loaded: Procedure) -> Self:
        """`loaded` is the job's procedure."""
        return cls(
            UNNAMED if isinstance(job.procedure, Procedure) else _located(job.procedure),
            job.robot and _located(job.robot),
            anchored(job.use, Path.absolute),
            dict(job.arguments),
            job.transitions,
            job.realtime,
            override=dict(loaded.overrides),
            settings=world_settings(loaded),
        )

    @classmethod
    def read(cls, bag: Path) -> Self | None:
        """None for a bag that does not say, or says it in a way that this release cannot read."""
        try:
            replay = msgspec.convert(json.loads(read_file(bag / FILE_NAME, _MAX_BYTES)), cls)
        except (InputError, ValueError, RecursionError, msgspec.ValidationError):
            return None
        return replay if replay.format_version <= FORMAT_VERSION else None

    def text(self) -> str:
        return json.dumps(msgspec.to_builtins(self))

    def command(self, seed: int) -> str:
        """A line for a POSIX shell."""
        words = ["skill-nodes", "run", self.procedure]
        if self.robot:
            words += ["--robot", self.robot]
        for skill, file in self.use.items():
            words += ["--use", f"{skill}={file}"]
        for name, value in self.override.items():
            words += ["--override", f"{name}={value}"]
        if self.arguments:
            words += ["--arguments", json.dumps(self.arguments)]
        if not self.transitions:
            words.append("--no-transitions")
        return shlex.join([*words, "--seed", str(seed), "--view"])


def store(text: str, bag: Path) -> None:
    """Put a `Replay.text` into the folder of a bag."""
    try:
        (bag / FILE_NAME).write_text(text)
    except OSError as error:
        raise FaultError(f"cannot write to {bag}: {error.strerror}") from error


def _located(name_or_file: str) -> str:
    path = Path(name_or_file).expanduser()
    return str(path.absolute()) if path.is_file() else str(name_or_file)
