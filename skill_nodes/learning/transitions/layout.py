"""Where the transitions stand in a procedure, and the file that says so."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from skill_nodes.learning.common.procedure_file import write_procedure_file
from skill_nodes.options import Skill, Steps
from skill_nodes.options.bridged import transition_name, usual_subtask
from skill_nodes.procedures.loading import builtin_names, find_procedure, load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.skills.motion import Constant
from skill_nodes.yaml_files.document import Document, file_path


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
    path: Path, base: str | Path, use: Mapping[str, Path], models: Mapping[str, Path], steps: int
) -> None:
    """Write `base` with the skills' models `use`, and the transitions `models` beside `path`."""
    if str(base).lower() not in builtin_names() or Path(base).is_file():
        base = _seen_from(path, find_procedure(base))
    content: dict[str, object] = {"extends": str(base)}
    if use:
        content["use"] = {skill: _seen_from(path, model) for skill, model in use.items()}
    content["transitions"] = {
        skill: {"option": {"onnx": model.name}, "succeed_when": {"steps": steps}}
        for skill, model in models.items()
    }
    write_procedure_file(path, "transitions", content)


def _seen_from(procedure: Path, file: Path) -> str:
    relative = os.path.relpath(file.resolve(), procedure.resolve().parent)
    return relative if os.sep in relative else f".{os.sep}{relative}"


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
