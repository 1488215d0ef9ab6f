"""The YAML procedure format."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from ruamel.yaml.nodes import Node

from skill_nodes.errors import InputError, choose
from skill_nodes.options import Chunking, Condition, Option, Phase, Skill, Subtask, Teacher
from skill_nodes.options.bridged import transition_name, usual_subtask
from skill_nodes.options.step import Observer
from skill_nodes.policies.declared_model import DeclaredModel
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.policies.predicted import Predicted
from skill_nodes.procedures.environment import Written, environment_from
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.procedures.task_settings import TaskChoice, read_task
from skill_nodes.procedures.vocabulary import CONTROL_FLOW, OPTIONS, SUBTASK_PARTS
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.profile import RobotName, locate_robot
from skill_nodes.worlds.imperfections import Imperfections
from skill_nodes.yaml_files.builder import Builder, Family, ReadBy, settings_of
from skill_nodes.yaml_files.document import Document

FORMAT_VERSION = 1


def make_procedure(
    procedure: Phase,
    task: Annotated[TaskChoice, ReadBy(read_task)] = None,
    robot: RobotName | None = None,
    environment: Written | None = None,
    max_ticks: int | None = None,
    max_seconds: float | None = None,
    force_limit: ForceLimit | None = None,
    imperfections: Imperfections | None = None,
    judge: Condition | None = None,
    arguments: dict[str, Any] | None = None,
) -> Procedure:
    """The top level of a file, apart from its skills.

    Args:
        procedure: A skill's name, or control flow over skills.
        task: The simulated scene and its judge: a built-in name or `module:Class`, alone or as
            `name: settings`.
        robot: The arm unless another is asked for: a shipped one, or a profile.
        environment: In place of `task` and `robot`: a Gymnasium ID or `module:function`, alone or
            as `name: settings`.
        max_ticks: An episode is preempted after this many ticks. 10,000 if no limit is given.
        max_seconds: Likewise, in s at full speed.
        force_limit: The load on the tool at which the skill that drives the arm fails.
        imperfections: Noise, delays and randomised physics, for the simulation alone.
        judge: Tests an episode's last observation, where the task or the cell gives no verdict.
        arguments: Those that a goal may give, each with its default.
    """
    base = None if environment is None else environment_from(environment)
    limits = max_ticks, max_seconds, force_limit
    return Procedure(procedure, task, robot, base, *limits, imperfections, judge, arguments)


def _read_teacher(builder: Builder, node: Node) -> Teacher | None:
    """A robot's computer need not have its modules, nor its model."""
    try:
        teacher: Teacher | None = builder.build(node, Teacher | None)
    except InputError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ImportError):
            cause = cause.__cause__
        if cause is None:
            raise
        return Teacher.unavailable(f"its teacher cannot be loaded: {error}")
    if teacher and isinstance(teacher.option, DeclaredModel):
        try:
            teacher.option = OnnxOption(teacher.option.path)
        except InputError as error:
            teacher.problem = f"its teacher cannot be loaded: {error}"
    return teacher


def make_skill(
    name: str,
    subtask: Subtask,
    /,
    option: Option,
    model: Path | None = None,
    learnable: bool = False,
    chunks: Chunking | None = None,
    observers: Sequence[Observer] = (),
    teacher: Annotated[Teacher | None, ReadBy(_read_teacher)] = None,
) -> Skill:
    """A skill's entry, apart from its subtask.

    Args:
        option: What decides.
        model: An ONNX file that takes the place of the script in `option`, as with `--use`.
        learnable: Whether it is recorded.
        chunks: How chunks of actions are played.
        observers: Functions that are called with each step.
        teacher: Labels a student's states for `train --algo dagger`, in a simulation alone.
    """
    skill = Skill(
        name,
        option,
        subtask,
        learnable=learnable,
        chunks=chunks,
        observers=observers,
        teacher=teacher,
    )
    if model is not None:
        if skill.script is None:
            raise InputError("`option` is a model already; make it a script, or remove `model`")
        skill.option = DeclaredModel(model)
    return skill


def _predicted(by: Path, above: float = 0.5) -> Condition:
    """The predictor in the transition's model `by` rates the state `above` this, from 0 to 1."""
    return Predicted(OnnxOption(by), above)


FAMILIES: dict[type, Family] = {
    **SUBTASK_PARTS,
    Condition: Family("condition", {**SUBTASK_PARTS[Condition].members, "predicted": _predicted}),
    Option: Family("option", {**OPTIONS, "onnx": DeclaredModel}),
    Phase: Family("skill or control flow", CONTROL_FLOW),
}
_SUBTASK_KEYS = tuple(settings_of(Subtask))
_SKILL_KEYS = tuple(settings_of(make_skill))
_TOP_KEYS = ("version", "skills", *settings_of(make_procedure), "extends", "use", "transitions")


def read_procedure(path: Path, load_base: Callable[[str], Procedure]) -> Procedure:
    """`load_base` finds the procedure that `extends` names."""
    document = Document(path)
    phases = dict(CONTROL_FLOW)  # The skills join it as they are read.
    families = {**FAMILIES, Phase: Family(FAMILIES[Phase].kind, phases)}
    builder = Builder(document, families, {RobotName: locate_robot})
    entries = _spelled(builder, builder.top_level(FORMAT_VERSION), _TOP_KEYS)
    transitions, use = entries.pop("transitions", None), entries.pop("use", None)
    if "extends" in entries:
        _, base = entries.pop("extends")
        for name, (key, _) in entries.items():
            problem = f"`extends` only adds `transitions` and `use`; move {name!r} there"
            raise document.error(key, problem)
        with document.blaming(base):
            procedure = load_base(builder.build(base, str))
        for name, (key, node) in document.entries(use[1]).items() if use else ():
            with document.blaming(key):
                skill = procedure.skill(choose("skill", name, procedure.skills))
            skill.option = DeclaredModel(builder.build(node, Path))
    elif use:
        raise document.error(use[0], "`use` needs `extends`; here, give the skill a `model`")
    else:
        if "skills" not in entries:
            raise document.error(document.root, "'skills' is missing; define at least one")
        for name, (key, node) in document.entries(entries.pop("skills")[1]).items():
            if name.lower() in CONTROL_FLOW.keys() - {
                "for_each"
            }:  # A skill of 0.1.0 may be so named.
                raise document.error(key, f"{name!r} is a word of the language; rename the skill")
            phases[name] = _giving(_read_skill(builder, name, key, node, Subtask))
        procedure = builder.call(make_procedure, document.root, entries)
        procedure._locating = partial(document.blaming, document.root)
    if transitions:
        with document.blaming(transitions[0]):
            procedure.with_transitions(_read_transitions(builder, transitions[1], procedure))
    return procedure


def _read_transitions(builder: Builder, node: Node, procedure: Procedure) -> dict[str, Skill]:
    """Unless it says otherwise, each sees and does as the one it replaces, or as its target."""
    transitions = procedure.transitions
    for name, (key, entry) in builder.document.entries(node).items():
        with builder.document.blaming(key):
            target = procedure.skill(choose("skill", name, procedure.skills))
        own_name = transition_name(target.name)
        usual = usual_subtask(target, transitions.get(target.name))
        subtask = partial(Subtask, **{part: getattr(usual, part) for part in _SUBTASK_KEYS})
        transitions[target.name] = _read_skill(builder, own_name, key, entry, subtask)
    return transitions


def _read_skill(
    builder: Builder, name: str, key: Node, node: Node, make_subtask: Callable[..., Subtask]
) -> Skill:
    entries = _spelled(builder, builder.document.entries(node), (*_SKILL_KEYS, *_SUBTASK_KEYS))
    subtask_entries = {part: entries.pop(part) for part in _SUBTASK_KEYS if part in entries}
    subtask = builder.call(make_subtask, key, subtask_entries)
    return builder.call(partial(make_skill, name, subtask), key, entries)


def _giving(skill: Skill) -> Callable[[], Skill]:
    return lambda: skill


def _spelled(
    builder: Builder, entries: Mapping[str, tuple[Node, Node]], keys: Sequence[str]
) -> dict[str, tuple[Node, Node]]:
    """`entries` under the proper spelling of their keys, which must be among `keys`."""
    spelled = {}
    for text, (key, value) in entries.items():
        with builder.document.blaming(key):
            name = choose("setting", text, keys)
            if name in spelled:
                raise InputError(f"{name!r} is given twice; remove one")
        spelled[name] = key, value
    return spelled
