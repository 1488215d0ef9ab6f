"""The models of `--use`. A transition suits the very skills that it was trained between."""

from collections.abc import Mapping
from pathlib import Path

from skill_nodes.errors import InputError
from skill_nodes.files import training_folder
from skill_nodes.learning.common.checkpoint import Checkpoint, stored_models
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.options.teacher import TEACHER
from skill_nodes.policies.onnx_file import OnnxOption


def models_to_use(given: Mapping[str, Path], out: Path, resume: bool) -> dict[str, Path]:
    """The files by skill. A resumed run keeps its own, and `given` only says where they are now."""
    for skill, file in given.items():
        if str(file) == TEACHER:
            raise InputError(f"a teacher is never deployed; give {skill} a model that it taught")
    if not resume:
        return dict(given)
    folder, noted = training_folder(out), stored_models(out, TransitionConfig)
    files = {skill: (folder / note["path"]).resolve() for skill, note in noted.items()} | {**given}
    for skill, file in files.items():
        if skill not in given and not file.exists():
            raise InputError(f"{folder} used {file}, which is gone; say with --use where it is now")
        if skill not in noted or noted[skill]["checksum"] != OnnxOption(file).info.checksum:
            raise InputError(
                f"{folder} was not trained with this {file} behind {skill}; resume with the "
                "models that it began with, or train to another --out"
            )
    return files


def notes_on(use: Mapping[str, Path], checkpoint: Checkpoint) -> dict[str, dict[str, str]]:
    """What `stored_models` gives back."""
    return {
        skill: {"path": checkpoint.relative(file), "checksum": OnnxOption(file).info.checksum}
        for skill, file in use.items()
    }
