"""What a run learns from besides its own practice, which stays the same when it is resumed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.files import overwriting
from skill_nodes.learning.common.checkpoint import Checkpoint
from skill_nodes.options import Skill
from skill_nodes.policies.onnx_file import OnnxOption, read_bytes
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.recording.episodes import BagIdentity, RecordedRun


class TrainingInputs:
    """The bags and the model to learn from: those given, or else those that a resumed run noted.

    Args:
        state: The checkpoint's, if the run is resumed.
        role: The keyword by which `model` is given.

    Attributes:
        teacher: The model to learn from.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        state: Mapping[str, Any] | None,
        bags: Sequence[Path],
        model: Path | None,
        role: str = "start_from",
    ) -> None:
        self._checkpoint, self._copy = checkpoint, checkpoint.folder / f"{role}.onnx"
        self._role = role
        self._progress = state["progress"] if state else None
        self._noted = noted = state.get("sources") if state else None
        self.bags = bags or self._noted_bags()
        self._read: list[BagIdentity] = []
        if noted and noted["start_from"]:
            model = model or self._copy
        self.teacher = OnnxOption(model) if model else None
        self._content = read_bytes(model) if model else b""
        self._teacher = None
        if model and self.teacher:
            self._teacher = {"name": model.name, "checksum": self.teacher.info.checksum}
        if noted:
            self._require_same_teacher(noted["start_from"])
            self._teacher = noted["start_from"]
        elif state and state["progress"]["offline_updates"] and not (bags or model):
            raise InputError(
                f"{checkpoint.path} learned from bags or a model, and its release did not note "
                "which; repeat the run's --bags or --start-from"
            )

    def runs(self, skill: Skill, rewards: bool) -> Iterator[RecordedRun]:
        """Those in the bags, as `derive_runs` gives them. Go through them before all else."""
        self._read = []
        for run in derive_runs(self.bags, skill, rewards):
            if not self._read or self._read[-1].path != run.bag.path:
                self._read.append(run.bag)
            yield run

    def require_same_bags(self, steps: int) -> None:
        """`steps` are those that the bags gave."""
        if not self._noted:
            if (before := self._steps_by_model()) not in (None, steps):
                raise InputError(
                    f"{self._checkpoint.path} learned from bags of {before} steps, not {steps}; "
                    "repeat the run's --bags"
                )
            return
        noted, read = self._noted["bags"], [bag.shareable() for bag in self._read]
        if Counter(map(_content, read)) != Counter(map(_content, noted)):
            raise InputError(
                f"{self._checkpoint.path} learned from {_listed(noted)}, not from "
                f"{_listed(read)}; resume with the same bags, "
                "judged and dropped alike, or train to another --out"
            )

    def store(self) -> dict[str, Any]:
        """Copy the teacher, which this very run may replace. Returns what the checkpoint notes."""
        if self._content:
            with overwriting(self._copy) as draft:
                draft.write_bytes(self._content)
        read, relative = self._read, self._checkpoint.relative
        bags = [{**bag.shareable(), "path": relative(bag.path)} for bag in read]
        files = dict.fromkeys(file for bag in read for file in bag.data_sets)
        data_sets = [relative(file) for file in files]
        return {"sources": {"bags": bags, "data_sets": data_sets, "start_from": self._teacher}}

    def provenance(self) -> dict[str, Any]:
        teacher = {self._role: self._teacher} if self._teacher else {}
        return {"bags": [bag.shareable() for bag in self._read], **teacher}

    def _noted_bags(self) -> list[Path]:
        noted = self._noted["bags"] if self._noted else []
        data_sets = self._noted.get("data_sets", []) if self._noted else []
        names = [*(bag["path"] for bag in noted), *data_sets]
        paths = [(self._checkpoint.folder / name).resolve() for name in names]
        for path in paths:
            if not path.exists():
                raise InputError(
                    f"{self._checkpoint.path} learned from {_listed(noted)}, and {path} is gone; "
                    "say with --bags where they are now"
                )
        return paths

    def _steps_by_model(self) -> int | None:
        """The first release noted no bags, but the model of a finished run counts their steps."""
        if not self._progress:
            return None
        with suppress(InputError):
            made = OnnxOption(self._checkpoint.out).info.provenance
            if made.get("training_cpu_seconds") == self._progress["cpu_seconds"]:
                return made.get("recorded_steps")
        return None

    def _require_same_teacher(self, noted: Mapping[str, str] | None) -> None:
        if self._teacher and self._teacher["checksum"] != (noted and noted["checksum"]):
            raise InputError(
                f"{self._checkpoint.path} did not start from this {self._teacher['name']}; "
                f"leave --{self._role.replace('_', '-')} out, or train to another --out"
            )


def _listed(bags: Sequence[Mapping[str, str]]) -> str:
    def described(bag: Mapping[str, str]) -> str:
        sha256, curation = _content(bag)
        return f"{bag['name']} ({sha256[:8]}{curation and f', curated as {curation[:8]}'})"

    return ", ".join(map(described, bags)) or "no bag"


def _content(bag: Mapping[str, str]) -> tuple[str, str]:
    return bag["sha256"], bag.get("curation", "")
