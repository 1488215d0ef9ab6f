"""The state of a training run on disk. Loading one runs no code: it holds tensors and numbers."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import torch

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import put_back, set_aside, training_folder
from skill_nodes.learning.common.migration import migrate, migrate_settings
from skill_nodes.learning.common.settings import Derived
from skill_nodes.options import SkillSpec
from skill_nodes.robots.profile import locate_robot, robot_names
from skill_nodes.versions import require_readable

FORMAT_VERSION = 2
_FILE_NAME = "checkpoint.pt"


def stored_settings(out: Path, kind: Any) -> dict[str, Any]:
    """Those of the run that writes `out`, whose config is a `kind`."""
    return dict(_read(training_folder(out) / _FILE_NAME, kind, lazily=True)["config"])


def stored_robot(out: Path, kind: Any) -> str | None:
    """The one that the run was given in place of its procedure's own."""
    folder = training_folder(out)
    robot = _read(folder / _FILE_NAME, kind, lazily=True).get("robot")
    return locate_robot(robot, folder) if robot else None


def stored_overrides(out: Path, kind: Any) -> dict[str, str]:
    return dict(_read(training_folder(out) / _FILE_NAME, kind, lazily=True).get("overrides", {}))


def stored_arguments(out: Path, kind: Any) -> dict[str, Any]:
    return dict(_read(training_folder(out) / _FILE_NAME, kind, lazily=True).get("arguments", {}))


def stored_models(out: Path, kind: Any) -> dict[str, dict[str, str]]:
    """The path and the checksum of each that the run was given for a skill."""
    return dict(_read(training_folder(out) / _FILE_NAME, kind, lazily=True)["state"].get("use", {}))


class Checkpoint:
    """The one checkpoint of the run that writes `out`. It belongs to this spec and config.

    Args:
        config: A dataclass. Its `MAY_CHANGE_ON_RESUME` names the settings that need not match.
    """

    def __init__(
        self,
        out: Path,
        spec: SkillSpec,
        config: Any,
        robot: str | None = None,
        overrides: Mapping[str, str] | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self.folder = training_folder(out)
        self.path = self.folder / _FILE_NAME
        self.out, self._spec, self.config = out, spec, config
        self._overrides, self._arguments = dict(overrides or {}), dict(arguments or {})
        self._robot = robot and str(locate_robot(robot))
        if self._robot and self._robot not in robot_names():
            self._robot = self.relative(Path(self._robot))

    def relative(self, path: Path) -> str:
        """`path` as a checkpoint stores it, so that the two can move together."""
        return os.path.relpath(path.resolve(), self.folder.resolve())

    def save(self, state: dict[str, Any], finished: bool) -> None:
        """The last checkpoint stays until this one is whole and on the disk."""
        content = {
            "format_version": FORMAT_VERSION,
            "spec": msgspec.json.encode(self._spec).decode(),
            "kind": _kind_name(type(self.config)),
            "config": asdict(self.config),
            "robot": self._robot,
            "overrides": self._overrides,
            "arguments": self._arguments,
            "finished": finished,
            "state": state,
        }
        draft = self.path.with_suffix(".draft")
        try:
            with draft.open("wb") as file:
                torch.save(content, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        except (OSError, RuntimeError) as error:
            raise FaultError(f"cannot write {self.path}; is the disk full? ({error})") from error
        finally:
            draft.unlink(missing_ok=True)

    def load(self) -> dict[str, Any]:
        content = _read(self.path, type(self.config))
        self._spec.require_match(
            msgspec.json.decode(content["spec"], type=SkillSpec), str(self.path)
        )
        for name, ours in asdict(self.config).items():
            theirs = content["config"].get(name, getattr(type(self.config), name))
            free = name in self.config.MAY_CHANGE_ON_RESUME or isinstance(theirs, Derived)
            if theirs != ours and not free:
                raise InputError(
                    f"{self.path} comes from another config: it has {name}={theirs}, not {ours}; "
                    "leave that setting out, or train to another --out"
                )
        state: dict[str, Any] = content["state"]
        migrate(state, content["kind"], content["format_version"])
        return state

    def require_replaceable(self) -> None:
        """Someone who starts an unfinished run again has most likely forgotten --resume."""
        try:
            finished = _read(self.path, type(self.config), lazily=True).get("finished")
        except InputError:
            return  # There is nothing to resume. Whatever is there will be set aside.
        if not finished:
            raise InputError(
                f"{self.path} holds an unfinished run; add --resume, or train to another --out"
            )

    @contextmanager
    def claimed(self, resume: bool, *outputs: Path) -> Iterator[None]:
        """Gives this run the folder to itself.

        `out` and the `outputs` beside it are set aside together, with the folder too if the run is
        new. If it then fails before its first checkpoint, they are put back.
        """
        with ExitStack() as locks, ExitStack() as undo:
            if self.folder.is_dir():
                self._lock(locks)
            if kept := set_aside(self.out, *outputs, *([] if resume else [self.folder])):
                undo.callback(put_back, kept)
            if not resume:
                try:
                    self.folder.mkdir()
                except OSError as error:
                    problem = f"cannot make the folder {self.folder}: {error.strerror}"
                    raise InputError(problem) from error
                self._lock(locks)
                undo.callback(shutil.rmtree, self.folder, ignore_errors=True)
            try:
                yield
            finally:
                if self.path.exists():
                    undo.pop_all()

    def _lock(self, locks: ExitStack) -> None:
        with suppress(OSError):  # Some file systems have no locks.
            descriptor = os.open(self.folder, os.O_RDONLY)
            locks.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                problem = f"another training is writing to {self.folder}; name another --out"
                raise InputError(problem) from None


def _read(path: Path, kind: type, lazily: bool = False) -> dict[str, Any]:
    """`lazily` leaves the tensors, which may be a whole replay buffer, on the disk."""
    if not path.exists():
        raise InputError(f"there is no checkpoint {path}; leave --resume out")
    try:
        content: dict[str, Any] = torch.load(path, "cpu", weights_only=True, mmap=lazily)
        version = content["format_version"]
    except Exception as error:  # The archive and its reader share no narrower base.
        raise InputError(f"{path} is damaged or not a checkpoint; leave --resume out") from error
    require_readable(path, version, FORMAT_VERSION)
    if content.get("kind") != _kind_name(kind):
        raise InputError(f"{path} belongs to another command; name another --out")
    migrate_settings(content["config"], content["kind"], version)
    return content


def _kind_name(kind: type) -> str:
    """A command's methods share the name of their configs' base."""
    return kind.__mro__[-2].__name__
