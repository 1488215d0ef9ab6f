"""`skill_nodes.train` and `skill_nodes.load_runs`."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, overload

from skill_nodes.api import arguments as check
from skill_nodes.api.arguments import StrPath
from skill_nodes.api.episodes import run_episodes
from skill_nodes.api.results import TrainingResult
from skill_nodes.errors import InputError, SkillNodesError, require_extra
from skill_nodes.options.result import counted
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.recording.episodes import RecordedRun, read_runs, recorded_spec
from skill_nodes.runtime.job import Job

_UNSEEN_SEEDS = 2**33
"""Far from those of practice, of choosing the best policy, and of any likely recording."""
_BRIEF_TICKS = 15_000
"""Keeps the closing evaluation to seconds, even if the model never ends its episodes."""


def train(
    procedure: StrPath | Procedure,
    skill: str,
    *,
    out: StrPath,
    algo: str | None = None,
    bags: StrPath | Iterable[StrPath] | None = None,
    robot: StrPath | None = None,
    arguments: Mapping[str, Any] | None = None,
    override: Mapping[str, Any] | None = None,
    start_from: StrPath | None = None,
    teacher: StrPath | None = None,
    updates: int | None = None,
    steps: int | None = None,
    horizon: int | None = None,
    hindsight: str | None = None,
    device: str | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> TrainingResult:
    """Learn one skill and save it as an ONNX file, as `skill-nodes train` does.

    A keyword that is left out takes the learner's default or, with `resume`, its stored value.
    One that does not apply to `algo` is refused. At the end the saved file is evaluated in the
    whole procedure, on new seeds.

    Args:
        procedure: A built-in name, a file, or an object, which is copied.
        out: The model to write. A checkpoint and curves go into a folder beside it.
        algo: "bc" (cloning, the default) and "iql" learn from bags. "sac", "td3", "ddpg", "dqn"
            and "ppo" also learn by practice. "dagger" learns from the skill's teacher.
            "classifier" learns no skill but a judge of its success, from the verdicts in bags.
        bags: A bag, a folder with bags in it or a data set, or several of them.
        robot: A shipped arm or a profile's file, in place of the procedure's own.
        arguments, override: As for `run`. They hold in practice and in evaluations.
        start_from: A model to improve on.
        teacher: For "dagger", a model in the place of the teacher's option.
        updates: Gradient steps on `bags` or on `start_from`. 0 gives an untrained baseline.
        steps: Decisions to practise for.
        horizon: Ticks per decision.
        hindsight: Replay steps with goals that they met; "future" is the usual choice.
        device: "cpu", "cuda", "cuda:1" and so on.
        seed: Seeds the weights, the batches and the episodes.
        set: Any other settings, such as `{"learning_rate": 3e-4, "hidden": (64, 64)}`.
        resume: Go on from the last checkpoint, with its settings and data.
        workers: How many processes share the environments. Cloning has none.
        ray: The address of a Ray cluster to put the workers on.

    Raises:
        InputError: An argument, a file or the procedure's own code is wrong.
        FaultError: Something broke while training, such as a loss that diverged.
    """
    job = check.job(procedure, robot, arguments=arguments, override=override)
    skill = check.text("skill", skill)
    model, folders = check.path("out", out), check.paths("bags", bags)
    first, resume = check.optional_path("start_from", start_from), check.flag("resume", resume)
    teacher = check.optional_path("teacher", teacher)
    algo = None if algo is None else check.choice("algo", algo, check.ALGORITHMS)
    workers, ray = check.workers(workers, ray)
    others = check.mapping("set", set, "{'learning_rate': 3e-4}")
    flags = {
        "algo": algo,
        "seed": None if seed is None else check.whole_number("seed", seed, 0, check.MAX_SEED),
        "updates": None if updates is None else check.whole_number("updates", updates, 0),
        "steps": None if steps is None else check.whole_number("steps", steps, 0),
        "horizon": horizon,
        "hindsight": hindsight,
        "device": device,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    texts = {name: _as_typed(value) for name, value in given.items()}
    settings = {name: _as_typed(value) for name, value in others.items()}

    require_extra("train")
    from skill_nodes.learning.common.checkpoint import (
        stored_arguments,
        stored_overrides,
        stored_robot,
        stored_settings,
    )
    from skill_nodes.learning.common.config import TrainingConfig
    from skill_nodes.learning.common.isolation import isolated_torch
    from skill_nodes.learning.common.settings import merged
    from skill_nodes.learning.methods import make_config, refuse_unused
    from skill_nodes.learning.train import train as learn

    texts = merged(texts, settings)
    with isolated_torch():
        config = make_config(texts, stored_settings(model, TrainingConfig) if resume else {}, given)
        if resume:
            job = replace(
                job,
                robot=job.robot or stored_robot(model, TrainingConfig),
                arguments={**stored_arguments(model, TrainingConfig), **job.arguments},
                override={**stored_overrides(model, TrainingConfig), **job.override},
            )
        else:
            refuse_unused(config, texts, bool(folders), start_from is not None)
        figures = learn(
            job.load(),
            skill,
            model,
            config,
            robot=job.robot,
            arguments=job.arguments,
            bags=folders,
            start_from=first,
            teacher=teacher,
            resume=resume,
            workers=workers,
            ray=ray,
        )
    most_ticks = math.inf if "evaluation_episodes" in texts else _BRIEF_TICKS
    episodes = figures["config"]["evaluation_episodes"]  # It may have followed the skill.
    evaluation = _evaluate(replace(job, use={skill: model}), episodes, most_ticks)
    return TrainingResult(model, {**figures, "evaluation": evaluation})


@overload
def load_runs(
    procedure: StrPath | Procedure | None = None,
    skill: str | None = None,
    *,
    bags: StrPath | Iterable[StrPath],
    robot: StrPath | None = None,
    stream: Literal[False] = False,
) -> list[RecordedRun]: ...
@overload
def load_runs(
    procedure: StrPath | Procedure | None = None,
    skill: str | None = None,
    *,
    bags: StrPath | Iterable[StrPath],
    robot: StrPath | None = None,
    stream: Literal[True],
) -> Iterator[RecordedRun]: ...
def load_runs(
    procedure: StrPath | Procedure | None = None,
    skill: str | None = None,
    *,
    bags: StrPath | Iterable[StrPath],
    robot: StrPath | None = None,
    stream: bool = False,
) -> Iterable[RecordedRun]:
    """The complete runs of `skill` in `bags`, which are those that `train` chooses from.

    Each has `observations`, `actions` and `rewards` as arrays, with a row per step. They are
    derived from the recorded world by `procedure` as it now stands. Without `procedure` they are
    as recorded, and `skill` is needed only if the bags hold several. With `stream` they
    are read one at a time, as they are asked for, which suits recordings with images.

    Raises:
        InputError: A bag is damaged, holds no run of the skill, or lacks what the skill needs.
    """
    if not (folders := check.paths("bags", bags)):
        raise check.misfit("bags", "at least one folder", bags)
    if procedure is None:
        if robot is not None:
            raise InputError("robot takes the place of a procedure's own, so name the procedure")
        name = None if skill is None else check.text("skill", skill)
        runs = read_runs(folders, recorded_spec(folders, name))
    else:
        job, skill = check.job(procedure, robot), check.text("skill", skill)
        runs = derive_runs(folders, job.skill_to_learn(skill))
    return runs if stream else list(runs)


def _evaluate(job: Job, episodes: int, most_ticks: float) -> dict[str, Any] | None:
    """How `job` does, which has the new model in place. None if it cannot be run."""
    if not episodes:
        return None
    seeds = range(_UNSEEN_SEEDS, _UNSEEN_SEEDS + episodes)
    try:
        run = run_episodes(job, "local", seeds, "evaluating", most_ticks=most_ticks)
    except SkillNodesError as error:  # Another skill may still lack its model, for example.
        print(f"warning: the model is saved, but was not evaluated: {error}", file=sys.stderr)
        return None
    return {
        "first_seed": seeds.start,
        "episodes": len(counted(run.episodes)),
        "successes": run.successes,
        "success_rate": run.success_rate,
        "mean_score": run.mean_score,
    }


def _as_typed(value: object) -> str:
    """As on the command line, so that both are read by one set of rules."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "null" if value is None else str(value)
