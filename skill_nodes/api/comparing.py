"""`skill_nodes.compare`."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, overload

from skill_nodes.api import arguments as check
from skill_nodes.api.arguments import StrPath
from skill_nodes.api.episodes import run_episodes
from skill_nodes.api.results import ComparisonResult, RunResult
from skill_nodes.errors import InputError, require_extra
from skill_nodes.evaluation import comparison, metrics
from skill_nodes.evaluation.comparison import Measure
from skill_nodes.evaluation.cycles import cycle_time_change
from skill_nodes.evaluation.sweep import SweepPoint, SweepResult
from skill_nodes.files import replacing, require_writable_folder
from skill_nodes.procedures.overrides import as_typed
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.job import Job


@overload
def compare(
    procedure: StrPath | Procedure,
    skill: str | None = None,
    model: StrPath | None = None,
    *,
    sweep: Mapping[str, Iterable[Any]],
    **keywords: Any,
) -> SweepResult: ...
@overload
def compare(
    procedure: StrPath | Procedure, skill: str, model: StrPath, **keywords: Any
) -> ComparisonResult: ...
def compare(  # type: ignore[misc]
    procedure: StrPath | Procedure,
    skill: str | None = None,
    model: StrPath | None = None,
    *,
    against: StrPath | None = None,
    by: str | None = None,
    margin: float = check.MARGIN,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    plot: StrPath | None = None,
    episodes: int = check.COMPARED_EPISODES,
    seed: int = check.FIRST_COMPARED_SEED,
    runtime: str | None = None,
    robot: StrPath | None = None,
    use: Mapping[str, StrPath] | None = None,
    arguments: Mapping[str, Any] | None = None,
    override: Mapping[str, Any] | None = None,
    transitions: bool = True,
    workers: int | None = None,
    ray: str | None = None,
) -> ComparisonResult | SweepResult:
    """Tell whether `model` does `skill` no worse, as `skill-nodes compare` does.

    Both versions run the whole procedure on the same seeds. Other keywords are those of `run`.

    Args:
        against: The baseline's ONNX file. By default the baseline is the skill's own option.
        by: "success" or "score". By default success, or the score if nothing judges that.
        margin: The loss to rule out, as a share of the episodes or of the baseline's score.
        sweep: One setting that `override` takes, with values to compare at, such as
            `{"noise.block_pose": [0, 0.002, 0.005]}`. `skill` and `model` may then be left out.
        plot: An .svg file to draw the sweep into.
        episodes: For each version; at least 10.
        runtime: "local" by default.
        use: ONNX files to put behind other skills, for both versions.

    Raises:
        InputError: An argument or a file is wrong, or nothing judges the skill's work.
        FaultError: Something broke while running. A model that is worse raises nothing.
    """
    job = check.job(procedure, robot, use, arguments, transitions, override)
    margin = check.share("--margin", margin)
    asked = None if by is None else cast(Measure, check.choice("measure", by, check.MEASURES))
    seeds = check.seeds(seed, episodes, check.FEWEST_COMPARED_EPISODES)
    runtime = check.runtime(runtime, "local", ray=ray)
    workers, ray = check.workers(workers, ray)
    setting, values = ("", [None]) if sweep is None else check.sweep(sweep)
    picture = _picture(plot, sweep is not None)
    alone = sweep is not None and skill is None and model is None and against is None
    versions = {"baseline": job} if alone else _versions(job, skill, model, against)
    jobs = [
        {title: _at(each, setting, value) for title, each in versions.items()} for value in values
    ]
    for at_value in jobs:  # Before any episodes take their time.
        for version in at_value.values():
            version.check().close()
    usual = "success" if skill is None else _usual_measure(jobs[0]["baseline"], skill, seeds.start)
    _require_judged(skill, asked, usual == "success")

    def run(version: Job, title: str, value: Any) -> RunResult:
        title += f" at {value}" if setting else ""
        return run_episodes(version, runtime, seeds, title, workers=workers, ray=ray)

    runs = [
        [run(version, title, value) for title, version in at_value.items()]
        for value, at_value in zip(values, jobs, strict=True)
    ]
    results = [episode for at_value in runs for each in at_value for episode in each.episodes]
    _require_judged(skill, asked, all(episode.judged for episode in results))
    fitting = comparison.fitting_measure(usual, results)
    measure = asked or fitting
    if sweep is None:
        return _compared(runs[0], measure, margin)
    points = [
        _point(value, each, measure, margin) for value, each in zip(values, runs, strict=True)
    ]
    promote = None if alone else all(point.verdict in comparison.PROMOTED for point in points)
    swept = SweepResult(setting, measure, len(seeds), seeds.start, promote, points)
    if picture:
        _draw(swept, versions, skill, picture)
    return swept


def _versions(job: Job, skill: object, model: object, against: object) -> dict[str, Job]:
    if skill is None or model is None:
        raise InputError("name a skill and its model to compare, or give --sweep without either")
    if (skill := check.text("skill", skill)) in job.use:
        raise InputError(f"--use names {skill!r}, which is compared; give it as --against")
    baseline = job if against is None else _using(job, skill, "against", against)
    return {"baseline": baseline, "candidate": _using(job, skill, "model", model)}


def _at(job: Job, setting: str, value: Any) -> Job:
    if setting in job.override:
        raise InputError(f"both --sweep and --override name {setting}; keep one")
    return replace(job, override={**job.override, **as_typed({setting: value})}) if setting else job


def _compared(runs: list[RunResult], measure: Measure, margin: float) -> ComparisonResult:
    old, new = runs
    found = comparison.compare(old.episodes, new.episodes, measure, margin)
    return ComparisonResult(
        verdict=found.verdict,
        promote=found.promote,
        by=measure,
        episodes=len(new.episodes),
        first_seed=new.episodes[0].seed,
        baseline=found.baseline,
        candidate=found.candidate,
        change=found.change,
        tolerated_loss=found.tolerated,
        better_seeds=found.gained,
        worse_seeds=found.lost,
        metrics=metrics.changes(old.episodes, new.episodes),
        cycle_time=cycle_time_change(old.episodes, new.episodes, new.rate),
        replay=new.replay,
    )


def _point(value: Any, runs: list[RunResult], measure: Measure, margin: float) -> SweepPoint:
    if len(runs) == 1:
        results = runs[0].episodes
        measured = metrics.changes(results, []), cycle_time_change(results, [], runs[0].rate)
        return SweepPoint(value, comparison.estimate(results, measure), *measured)
    found = _compared(runs, measure, margin)
    measured = found.metrics, found.cycle_time
    return SweepPoint(
        value, found.baseline, *measured, found.candidate, found.change, found.verdict
    )


def _picture(plot: object, swept: bool) -> Path | None:
    if (path := check.optional_path("plot", plot)) is None:
        return None
    if not swept:
        raise InputError("--plot draws a sweep; add --sweep")
    if path.suffix.lower() != ".svg" or path.is_dir():
        raise InputError(f"{path} cannot be the plot; name a file that ends in .svg")
    require_extra("view")
    require_writable_folder(path.parent)
    return path


def _draw(sweep: SweepResult, versions: Mapping[str, Job], skill: str | None, path: Path) -> None:
    from skill_nodes.viewing.sweep_chart import sweep_svg

    titles = [
        f"{title}: {job.use[skill].name if skill in job.use else 'the own option'}" if skill else ""
        for title, job in versions.items()
    ]
    with replacing(path) as draft:
        draft.write_text(sweep_svg(sweep, titles), encoding="utf-8", errors="replace")


def _using(job: Job, skill: str, name: str, model: object) -> Job:
    return replace(job, use={**job.use, skill: check.path(name, model)})


def _usual_measure(job: Job, skill: str, seed: int) -> Measure:
    """An environment shows what it judges only by playing, so this takes an episode."""
    with closing(job.check()) as runner:
        if runner.procedure.judge:
            return "success"
        runner.run(seed)
        return comparison.usual_measure(runner.procedure.skill(skill), runner.world.verdict())


def _require_judged(skill: str | None, asked: Measure | None, judged: bool) -> None:
    if asked == "success" and not judged:
        what, cure = (f"skill {skill!r}", "succeed_when") if skill else ("the procedure", "task")
        raise InputError(
            f"nothing judges whether {what} succeeds; compare --by score, or give it a `{cure}`"
        )
