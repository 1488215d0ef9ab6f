"""The option `onnx: FILE` of a procedure file."""

from pathlib import Path

from skill_nodes.errors import InputError
from skill_nodes.options import Skill
from skill_nodes.options.learned import Untrained
from skill_nodes.policies.onnx_file import OnnxOption


class DeclaredModel(Untrained):
    """Runs the model at `path`.

    A file that is missing, or made for another spec, matters only once the skill is to run it.
    Until then this holds the model's place, so that the skill can be trained or given another.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model: OnnxOption | None = None
        self.problem = f"{path} has not been checked"
        try:
            self.model = OnnxOption(path)
        except InputError as error:
            self.problem = f"{error}; train the skill, or name another model with --use"


def put_model_in_place(skill: Skill) -> None:
    """If the option of the prepared `skill` is a file that fits, run that from now on."""
    holder = skill.option
    if isinstance(holder, DeclaredModel) and holder.model is not None:
        try:
            holder.model.prepare(skill.spec)
        except InputError as error:
            holder.problem = str(error)
        else:
            skill.use(holder.model)


def require_runnable(skill: Skill) -> None:
    """Stop if the prepared `skill` has no model or stand-in that it could run."""
    if skill.call:
        with skill.blamed():
            skill.call.require_runnable()
    if isinstance(skill.option, DeclaredModel):
        problem = f"skill {skill}: {skill.option.problem}"
        raise InputError(problem, ("skills", skill.name, "option"))
