"""Where the transitions stand in a procedure, and the file that says so."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ruamel.yaml import YAML

from skill_nodes.files import read_file, replacing
from skill_nodes.options import Skill, Steps
from skill_nodes.options.bridged import transition_name, usual_subtask
from skill_nodes.procedures.loading import builtin_names, find_procedure, load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.yaml_format import FORMAT_VERSION
from skill_nodes.skills.motion import Constant
from skill_nodes.yaml_files.document import MAX_BYTES, Document, file_path

_MARK = b"# Written by `skill-nodes transitions`"


def with_placeholders(procedure: Procedure, targets: Iterable[str], max_steps: int) -> Procedure:
    """A copy with a transition before each of `targets`, as `write_procedure` describes them."""
    copy = load_procedure(procedure)
    transitions = copy.transitions
    for name in targets:
        subtask = usual_subtask(copy.skill(name), transitions.get(name))
        subtask.succeed_when = Steps(max_steps)
        transitions[name] = Skill(transition_name(name), Constant(), subtask)
    return copy.with_transitions(transitions)


def write_procedure(
    path: Path, base: str | Path, models: Mapping[str, Path], max_steps: int
) -> None:
    """Write a procedure that is `base` with the transitions `models`, which lie beside `path`."""
    if str(base).lower() not in builtin_names() or Path(base).is_file():
        relative = os.path.relpath(find_procedure(base).resolve(), path.resolve().parent)
        base = relative if os.sep in relative else f".{os.sep}{relative}"
    transitions = {
        skill: {
            "option": {"onnx": model.name},
            "succeed_when": {"steps": max_steps},
        }
        for skill, model in models.items()
    }
    content = {"version": FORMAT_VERSION, "extends": str(base), "transitions": transitions}
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(_MARK + b".\n")
        YAML().dump(content, file)


def was_written_here(path: Path) -> bool:
    return read_file(path, MAX_BYTES).startswith(_MARK)


def files_of(procedure: str | Path) -> Iterator[Path]:
    """The file of a procedure that loads, and those that it extends."""
    path = find_procedure(procedure)
    yield path.resolve()
    if path.suffix.lower() == ".py":
        return
    document = Document(path)
    for key, (_, base) in document.entries(document.root).items():
        if key.lower() == "extends" and base.value.lower() not in builtin_names():
            yield from files_of(path.parent / file_path(base.value))
