"""From a procedure whose hand-overs fail to one with transitions."""

import glob
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
import torch

from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.errors import InputError
from skill_nodes.evaluation.tally import checked_success_rate
from skill_nodes.learning.common.checkpoint import Checkpoint, stored_robot
from skill_nodes.learning.common.export import PARITY_SAMPLES, export_skill, require_writable
from skill_nodes.learning.common.procedure_file import was_written_by
from skill_nodes.learning.common.progress import run_training
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.reinforcement.rollouts import EVALUATION_SEEDS, TRAINING_SEEDS
from skill_nodes.learning.transitions import knowledge
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.layout import files_of, with_placeholders, write_procedure
from skill_nodes.learning.transitions.survey import HandOverSurvey
from skill_nodes.learning.transitions.trainer import TransitionTrainer
from skill_nodes.learning.transitions.used_models import models_to_use, notes_on
from skill_nodes.options import SkillSpec, Stack
from skill_nodes.options.bridged import transition_name
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure


def train_transitions(
    procedure: str | Path,
    out: Path,
    config: TransitionConfig,
    *,
    robot: str | None = None,
    use: Mapping[str, Path] | None = None,
    skills: Sequence[str] = (),
    alone: Mapping[str, str | Path] | None = None,
    resume: bool = False,
) -> dict[str, Any]:
    """Write the procedure `out`, and beside it a model per transition. Returns the run's figures.

    If no hand-over fails, nothing is written.

    Args:
        use: ONNX files to put behind skills, in training and in `out`.
        skills: Those that get a transition. By default, those that need one.
        alone: For each of some skills, a procedure in which it works, to learn its states from.
    """
    began = time.process_time()
    use_device("cpu")
    if resume:
        robot = robot or stored_robot(out, TransitionConfig)
    use = models_to_use(use or {}, out, resume)
    loaded = load_procedure(procedure).with_models(use)
    plain = load_procedure(procedure, transitions=False).with_models(use)
    _require_new_procedure(out, procedure)
    specs = _specs(plain, robot)
    _specs(with_placeholders(loaded, skills, config.max_steps), robot)  # Before the survey.
    own_tasks = _own_tasks(plain, specs, alone or {}, robot)
    checkpoint = Checkpoint(out, next(iter(specs.values())), config, robot)
    used = notes_on(use, checkpoint)
    state = checkpoint.load() if resume else None
    if state is None:
        checkpoint.require_replaceable()
        survey = _survey(plain, robot, config)
    primed = _primed_from(alone or {}, state, checkpoint)
    found = state["found"] if state else _findings(plain, robot, survey, skills, config)
    if not found["skills"]:
        return {**found, "models": {}}
    wanted = with_placeholders(loaded, skills or found["skills"], config.max_steps)
    bridged = _specs(wanted, robot)
    described = {name: _text(bridged[transition_name(name)]) for name in skills or found["skills"]}
    if state and state["specs"] != described:
        raise InputError(
            f"{checkpoint.path} holds transitions to {', '.join(found['skills'])} as they saw and "
            "acted then; undo the change, or train to another --out"
        )
    ways = {name: bridged[name] for name in map(transition_name, described)}
    for name, text in (state or {}).get("meanings", {}).items():
        ways[name].require_match(msgspec.json.decode(text, type=SkillSpec), str(checkpoint.path))

    with closing(TransitionTrainer(loaded, robot, found["skills"], config)) as trainer:
        if state is None:
            own = {name: _survey(task, robot, config) for name, task in own_tasks.items()}
            trainer.prime(specs, survey, own)
            trainer.progress.cpu_seconds += time.process_time() - began
            del survey, own  # They hold every observation of their episodes.
        else:
            trainer.restore(state)
            began -= trainer.progress.cpu_seconds
        meanings = {name: msgspec.json.encode(spec).decode() for name, spec in ways.items()}
        constants = {"found": found, "specs": described, "meanings": meanings}
        constants |= {"alone": primed, "use": used}
        models_like = f"{glob.escape(out.stem)}_{transition_name('*')}.onnx"
        with checkpoint.claimed(resume, *sorted(out.parent.glob(models_like))):
            run_training(trainer, checkpoint, config, "transitions", constants)
        figures = {**found, **trainer.progress.summary()}
        models = _export(trainer, out, {"algo": "transitions", "config": asdict(config), **figures})
    if models:
        write_procedure(out, procedure, use, models, config.max_steps)
    paths = {skill: str(path) for skill, path in models.items()}
    return {
        **figures,
        "models": paths,
        "cpu_seconds": time.process_time() - began,
        "history": trainer.progress.history,
    }


def _require_new_procedure(out: Path, base: str | Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out} cannot be the new procedure; name a file that ends in .yaml")
    if out.resolve() in files_of(base):
        raise InputError(f"{out} is the procedure itself, or one that it extends; name another")
    if out.exists() and not was_written_by("transitions", out):
        raise InputError(f"{out} exists, and no earlier training wrote it; name another file")
    require_writable(out.with_suffix(".onnx"))


def _primed_from(
    alone: Mapping[str, str | Path], state: Mapping[str, Any] | None, checkpoint: Checkpoint
) -> dict[str, str]:
    """The names of the procedures `alone`. Only a new run learns from them."""
    given = {skill: Path(source).name for skill, source in alone.items()}
    noted: dict[str, str] = state.get("alone", given) if state else given
    if given and given != noted:
        raise InputError(
            f"{checkpoint.path} began with another --alone; leave it out, or train to another --out"
        )
    return noted


def _text(spec: SkillSpec) -> str:
    """As checkpoints store it, so its form must not change."""
    parts = "skill", "robot", "rate", "observations", "action"
    text = f"SkillSpec({', '.join(f'{part}={getattr(spec, part)!r}' for part in parts)})"
    return text.replace(", discrete_names=()", "")


def _specs(procedure: Procedure, robot: str | None) -> dict[str, SkillSpec]:
    prepared = load_procedure(procedure)
    with closing(prepared.make_world(robot)) as world:
        prepared.prepare(world.spec)
    for way in prepared.transitions.values():
        # Training replays other skills' observations to it, and those carry no stamps.
        stacks = any(isinstance(step, Stack) for step in way.subtask.observe)
        if stacks and any(kind.rate for kind in way.spec.types.values()):
            raise InputError(
                f"transition {way} cannot be trained with both `stack` and a sensor that has a "
                "rate of its own; take one out of its `observe`"
            )
    return {name: skill.spec for name, skill in prepared.skills.items()}


def _own_tasks(
    procedure: Procedure,
    specs: Mapping[str, SkillSpec],
    alone: Mapping[str, str | Path],
    robot: str | None,
) -> dict[str, Procedure]:
    """Each with the very option that `procedure` has, since that is the one to be led to."""
    tasks = {}
    for name, source in alone.items():
        option, tasks[name] = procedure.skill(name).option, load_procedure(source, False)
        specs[name].require_match(
            _specs(tasks[name], robot)[tasks[name].skill(name).name], f"{name!r} in {source}"
        )
        tasks[name].skill(name).option = option
    return tasks


def _survey(procedure: Procedure, robot: str | None, config: TransitionConfig) -> HandOverSurvey:
    first, count = TRAINING_SEEDS[0] + config.seed * config.survey_episodes, config.survey_episodes
    members = min(count, config.environments)
    with closing(ProcedureFleet(procedure, robot, members, threads=config.threads)) as fleet:
        return HandOverSurvey(fleet, range(first, first + count))


def _findings(
    procedure: Procedure,
    robot: str | None,
    survey: HandOverSurvey,
    skills: Sequence[str],
    config: TransitionConfig,
) -> dict[str, Any]:
    """The scores before are on the seeds of the evaluations, so that the two can be compared."""
    count = config.evaluation_episodes
    with closing(
        ProcedureFleet(procedure, robot, min(count, config.environments), threads=config.threads)
    ) as fleet:
        results = list(fleet.play(range(EVALUATION_SEEDS, EVALUATION_SEEDS + count)))
    return {
        "hand_overs": [row._asdict() for row in survey.hand_overs()],
        "success_before": checked_success_rate(results),
        "score_before": fmean(result.score for result in results),
        "skills": list(dict.fromkeys(skills)) or knowledge.choose_targets(procedure, survey),
    }


def _export(trainer: TransitionTrainer, out: Path, provenance: dict[str, Any]) -> dict[str, Path]:
    trainer.take_best()
    models = {}
    for skill, method in trainer.methods.items():
        if not trainer.has_tried(skill):  # Its policy is random, and must never drive an arm.
            continue
        models[skill] = out.with_name(f"{out.stem}_{transition_name(skill)}.onnx")
        size, seen = method.problem.spec.observation_size, method.ppo.policy.standardize
        samples = seen.mean[:size] + seen.scale[:size] * torch.randn(PARITY_SAMPLES, size)
        export_skill(
            method, method.problem.spec, models[skill], method.decisive(samples), provenance
        )
    return models
