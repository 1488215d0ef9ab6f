"""Finds data that a procedure reads and that a model cannot give."""

from collections.abc import Iterator

from skill_nodes.errors import InputError
from skill_nodes.options import Argument, Condition, Flag, Phase, Skill
from skill_nodes.options.conditions import parts_of
from skill_nodes.options.flow import Conditional
from skill_nodes.options.inspection import mentions, reports
from skill_nodes.policies.onnx_file import RESULT_DATA, OnnxOption
from skill_nodes.skills.goals import Goal


def require_data(root: Phase, skill: Skill) -> None:
    """Stop if `skill` has a model whose teacher returned data that `root` reads and now lacks."""
    model = skill.option
    if not isinstance(model, OnnxOption) or (skill.script and reports(skill.script)):
        return
    for name in model.info.provenance.get(RESULT_DATA, ()):
        if any(_reads(phase, name) for phase in root.onwards_from(skill)[1:]):
            raise InputError(
                f"skill {skill}: a later phase reads {name!r}, which came from the script that "
                f"{model.path.name} learned from, and a model returns no data; keep that script as "
                "the skill's `option`, and give the model with --use",
                ("skills", skill.name, "option"),
            )


def _reads(phase: Phase, name: str) -> bool:
    if Flag(name) in _conditions(phase):
        return True
    if not isinstance(phase, Skill):
        return False
    observed = [step.name for step in phase.subtask.observe if isinstance(step, Argument)]
    observed += [step.argument for step in phase.subtask.observe if isinstance(step, Goal)]
    return name in observed or (phase.script is not None and mentions(phase.script, name))


def _conditions(phase: Phase) -> Iterator[Condition]:
    if isinstance(phase, Conditional):
        yield from parts_of(phase.condition)
    elif isinstance(phase, Skill):
        subtask = phase.subtask
        for rule in filter(None, (subtask.start_when, subtask.succeed_when, subtask.fail_when)):
            yield from parts_of(rule)
