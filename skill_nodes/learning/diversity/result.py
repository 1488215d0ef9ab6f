"""Writes a chain of skills as an ordinary procedure, with an ONNX file for each."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from skill_nodes.errors import InputError
from skill_nodes.files import read_file, replacing
from skill_nodes.learning.common.export import export_skill, require_writable
from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.procedures.yaml_format import FORMAT_VERSION
from skill_nodes.yaml_files.document import MAX_BYTES

_HEADER = "# Written by `skill-nodes discover`.\n"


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
    content = {
        "version": FORMAT_VERSION,
        **sketch.world_entries,
        **limit,
        "skills": skills,
        "procedure": {"sequence": list(skills)},
    }
    walk_tree(content)  # A map stays a block of lines.
    writer = YAML()
    writer.default_flow_style, writer.width = None, 100
    writer.indent(sequence=4, offset=2)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(_HEADER)
        writer.dump(content, file)


def model_files(sketch: Sketch, path: Path) -> list[Path]:
    """Those that the procedure `path` may get."""
    return [path.with_name(f"{mark.skill.name}.onnx") for mark in sketch.landmarks.values()]


def prepare_folder(sketch: Sketch, path: Path) -> None:
    """Stop before training, not after it, if the procedure could not be written to `path`.

    A procedure imports the modules beside it, so those beside the sketch are linked there.
    """
    ours = path.is_file() and read_file(path, MAX_BYTES).startswith(_HEADER.encode())
    if path.exists() and not ours:
        raise InputError(f"{path} was not written by this command; choose another --out")
    for model in model_files(sketch, path):
        require_writable(model)
    folder = path.resolve().parent
    for module in _imported_from(sketch.path.resolve().parent):
        link = folder / module.name
        if link.resolve() == module.resolve():
            continue
        try:
            link.symlink_to(os.path.relpath(module, folder))
        except OSError as error:
            problem = f"cannot link {link} to {module}: {error.strerror}"
            raise InputError(f"{problem}; choose another --out") from error


def _imported_from(folder: Path) -> list[Path]:
    """The modules and packages in `folder` that are in use."""
    found = []
    for path in folder.iterdir():
        file = getattr(sys.modules.get(path.stem), "__file__", None)
        if file in (str(path), str(path / "__init__.py")) and path.name != "skill_nodes":
            found.append(path)
    return found
