"""`skill_nodes.train` and `skill_nodes.load_runs`."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from skill_nodes.api import arguments as check
from skill_nodes.api.arguments import StrPath
from skill_nodes.api.results import TrainingResult
from skill_nodes.errors import InputError, require_extra
from skill_nodes.options import Skill
from skill_nodes.options.learned import Untrained
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.recording.episodes import RecordedRun, read_runs, recorded_spec
from skill_nodes.runtime.job import Job, JobRunner

Config = TypeVar("Config")


def train(
    procedure: StrPath | Procedure,
    skill: str,
    *,
    out: StrPath,
    algo: str | None = None,
    bags: StrPath | Iterable[StrPath] | None = None,
    robot: StrPath | None = None,
    start_from: StrPath | None = None,
    updates: int | None = None,
    steps: int | None = None,
    horizon: int | None = None,
    hindsight: str | None = None,
    device: str | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> TrainingResult:
    """Learn one skill and save it as an ONNX file, as `skill-nodes train` does.

    A keyword that is left out takes the learner's default or, with `resume`, its stored value.

    Args:
        procedure: A built-in name, a file, or an object, which is copied.
        out: The model to write. A checkpoint and curves go into a folder beside it.
        algo: "bc" (cloning, the default) and "iql" learn from bags. "sac", "td3", "ddpg", "dqn"
            and "ppo" also learn by practice.
        bags: A bag, a folder with bags in it or a data set, or several of them.
        robot: A shipped arm or a profile's file, in place of the procedure's own.
        start_from: A model to improve on.
        updates: Gradient steps on `bags` or on `start_from`. 0 gives an untrained baseline.
        steps: Decisions to practise for.
        horizon: Ticks per decision.
        hindsight: Replay steps with goals that they met; "future" is the usual choice.
        device: "cpu", "cuda", "cuda:1" and so on.
        seed: Seeds the weights, the batches and the episodes.
        set: Any other settings, such as `{"learning_rate": 3e-4, "hidden": (64, 64)}`.
        resume: Go on from the last checkpoint, with its settings and data.

    Raises:
        InputError: An argument, a file or the procedure's own code is wrong.
        FaultError: Something broke while training, such as a loss that diverged.
    """
    job, skill = check.job(procedure, robot), check.text("skill", skill)
    model, folders = check.path("out", out), check.paths("bags", bags)
    teacher, resume = check.optional_path("start_from", start_from), check.flag("resume", resume)
    algo = None if algo is None else check.choice("algo", algo, check.ALGORITHMS)
    others = check.mapping("set", set, "{'learning_rate': 3e-4}")
    flags = {
        "seed": None if seed is None else check.whole_number("seed", seed, 0, check.MAX_SEED),
        "updates": None if updates is None else check.whole_number("updates", updates, 0),
        "steps": None if steps is None else check.whole_number("steps", steps, 0),
        "horizon": horizon,
        "hindsight": hindsight,
        "device": device,
    }
    if algo == "bc" or not (algo or resume):
        unfit = {"resume": resume, "start-from": teacher, "steps": steps, "hindsight": hindsight}
        return TrainingResult(model, _clone(job, skill, folders, model, flags, others, unfit))

    require_extra("train")
    from skill_nodes.learning.common.isolation import isolated_torch
    from skill_nodes.learning.reinforcement.config import TrainingConfig
    from skill_nodes.learning.reinforcement.train import train as reinforce

    with isolated_torch():
        config = make_config(TrainingConfig, {"algo": algo, **flags}, others, model, resume)
        figures = reinforce(
            job.procedure,
            skill,
            model,
            config,
            robot=job.robot,
            bags=folders,
            start_from=teacher,
            resume=resume,
        )
    return TrainingResult(model, figures)


def load_runs(
    procedure: StrPath | Procedure | None = None,
    skill: str | None = None,
    *,
    bags: StrPath | Iterable[StrPath],
    robot: StrPath | None = None,
) -> list[RecordedRun]:
    """The complete runs of `skill` in `bags`, which are those that `train` chooses from.

    Each has `observations`, `actions` and `rewards` as arrays, with a row per step. They are
    derived from the recorded world by `procedure` as it now stands. Without `procedure` they are
    as recorded, and `skill` is needed only if the bags hold several.

    Raises:
        InputError: A bag is damaged, holds no run of the skill, or lacks what the skill needs.
    """
    if not (folders := check.paths("bags", bags)):
        raise check.misfit("bags", "at least one folder", bags)
    if procedure is None:
        if robot is not None:
            raise InputError("robot takes the place of a procedure's own, so name the procedure")
        name = None if skill is None else check.text("skill", skill)
        return list(read_runs(folders, recorded_spec(folders, name)))
    job, skill = check.job(procedure, robot), check.text("skill", skill)
    return list(derive_runs(folders, skill_to_learn(job, skill)))


def make_config(
    kind: type[Config], flags: Mapping[str, Any], others: Mapping[str, Any], out: Path, resume: bool
) -> Config:
    """`others` over the `flags` that are not None, over the settings of a run that is resumed."""
    from skill_nodes.learning.common.checkpoint import stored_settings
    from skill_nodes.learning.common.settings import from_text

    given = {name: value for name, value in flags.items() if value is not None}
    texts = {name: _as_typed(value) for name, value in {**given, **others}.items()}
    return from_text(kind, texts, stored_settings(out, kind) if resume else None)


def _as_typed(value: object) -> str:
    """As on the command line, so that both are read by one set of rules."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "null" if value is None else str(value)


def skill_to_learn(job: Job, name: str) -> Skill:
    """The prepared skill. The script that was recorded need not suit its present view."""
    procedure = job.load()
    procedure.skill(name).option = Untrained()
    with closing(JobRunner(job, procedure)):
        return procedure.skill(name)


def _clone(
    job: Job,
    name: str,
    bags: list[Path],
    out: Path,
    flags: Mapping[str, Any],
    others: Mapping[str, Any],
    unfit: Mapping[str, object],
) -> dict[str, Any]:
    skill = skill_to_learn(job, name)
    for flag, value in unfit.items():
        if value:
            raise InputError(f"cloning takes no --{flag}; choose a learner, such as --algo sac")
    if not bags:
        raise InputError("cloning needs --bags DIR; record one with `run --record DIR`")
    require_extra("train")
    from skill_nodes.learning.cloning.train import CloningConfig, clone
    from skill_nodes.learning.common.isolation import isolated_torch

    config = make_config(CloningConfig, flags, others, out, resume=False)
    with isolated_torch():
        return clone(skill, bags, out, config)
