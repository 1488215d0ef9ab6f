"""The state of a training run on disk. Loading one runs no code: it holds tensors and numbers."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import torch

from skill_nodes.errors import FaultError, InputError
from skill_nodes.options import SkillSpec
from skill_nodes.versions import require_readable

FORMAT_VERSION = 1


class Checkpoint:
    """The one checkpoint in `folder`, which belongs to this spec and config.

    Args:
        config: A dataclass. Its `MAY_CHANGE_ON_RESUME` names the settings that need not match.
    """

    def __init__(self, folder: Path, spec: SkillSpec, config: Any) -> None:
        self.path = folder / "checkpoint.pt"
        self._spec, self._config = spec, config

    def save(self, state: dict[str, Any], finished: bool) -> None:
        """The last checkpoint stays until this one is whole and on the disk."""
        content = {
            "format_version": FORMAT_VERSION,
            "spec": msgspec.json.encode(self._spec).decode(),
            "kind": type(self._config).__name__,
            "config": asdict(self._config),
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
        if not self.path.exists():
            raise InputError(f"there is no checkpoint {self.path}; leave --resume out")
        content = self._read()
        self._spec.require_match(
            msgspec.json.decode(content["spec"], type=SkillSpec), str(self.path)
        )
        for name, ours in asdict(self._config).items():
            theirs = content["config"].get(name, getattr(type(self._config), name))
            if theirs != ours and name not in self._config.MAY_CHANGE_ON_RESUME:
                raise InputError(
                    f"{self.path} comes from another config: it has {name}={theirs}, not {ours}; "
                    "repeat its settings, or train to another --out"
                )
        state: dict[str, Any] = content["state"]
        return state

    def require_replaceable(self) -> None:
        if self.path.exists() and not self._read()["finished"]:
            raise InputError(
                f"{self.path} holds an unfinished run; add --resume, or delete it to start again"
            )

    def _read(self) -> dict[str, Any]:
        try:
            content: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
            version = content["format_version"]
        except Exception as error:  # The archive and its reader share no narrower base.
            raise InputError(f"{self.path} is damaged or not a checkpoint; delete it") from error
        require_readable(self.path, version, FORMAT_VERSION)
        if content.get("kind") != type(self._config).__name__:
            raise InputError(f"{self.path} belongs to another command; name another --out")
        return content
