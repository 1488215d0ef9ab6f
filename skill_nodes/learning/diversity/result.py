"""Writes a chain of skills as an ordinary procedure, with an ONNX file for each."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.learning.common.export import export_skill, require_writable
from skill_nodes.learning.common.procedure_file import was_written_by, write_procedure_file
from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.sketch import Sketch


def write_procedure(
    sketch: Sketch, chain: Chain, path: Path, provenance: Mapping[str, Any]
) -> None:
    """The models go beside `path`."""
    skills = {}
    for landmark, policy in chain:
        name = landmark.skill.name
        network, samples = policy.network()
        export_skill(
            network, landmark.skill.spec, path.with_name(f"{name}.onnx"), samples, provenance
        )
        skills[name] = {"option": {"onnx": f"{name}.onnx"}, "learnable": True, **landmark.entry}

    ticks = sum(landmark.max_steps for landmark, _ in chain) + 1
    timed = any("max_seconds" in landmark.entry for landmark, _ in chain)
    limit = {"max_seconds": ticks / sketch.world.spec.rate} if timed else {"max_ticks": ticks}
    flow = {"skills": skills, "procedure": {"sequence": list(skills)}}
    write_procedure_file(path, "discover", {**sketch.world_entries, **limit, **flow})


def model_files(sketch: Sketch, path: Path) -> list[Path]:
    """Those that the procedure `path` may get."""
    return [path.with_name(f"{mark.skill.name}.onnx") for mark in sketch.landmarks.values()]


def prepare_folder(sketch: Sketch, path: Path) -> None:
    """Stop before training, not after it, if the procedure could not be written to `path`.

    A procedure imports the modules beside it, so those beside the sketch are linked there.
    """
    if path.exists() and not was_written_by("discover", path):
        raise InputError(f"{path} was not written by this command; choose another --out")
    for model in model_files(sketch, path):
        require_writable(model)
    folder = path.resolve().parent
    for module in sketch.path.resolve().parent.iterdir():
        link, file = folder / module.name, getattr(sys.modules.get(module.stem), "__file__", None)
        imported = file in (str(module), str(module / "__init__.py"))
        if not imported or module.name == "skill_nodes" or link.resolve() == module.resolve():
            continue
        try:
            link.symlink_to(os.path.relpath(module, folder))
        except OSError as error:
            problem = f"cannot link {link} to {module}: {error.strerror}"
            raise InputError(f"{problem}; choose another --out") from error
