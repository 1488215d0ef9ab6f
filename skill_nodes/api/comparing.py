"""`skill_nodes.compare`."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

from skill_nodes.api import arguments as check
from skill_nodes.api.arguments import StrPath
from skill_nodes.api.episodes import run_episodes
from skill_nodes.api.results import ComparisonResult
from skill_nodes.errors import InputError
from skill_nodes.evaluation import comparison
from skill_nodes.evaluation.comparison import Measure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.job import Job


def compare(
    procedure: StrPath | Procedure,
    skill: str,
    model: StrPath,
    *,
    against: StrPath | None = None,
    by: str | None = None,
    margin: float = check.MARGIN,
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
) -> ComparisonResult:
    """Tell whether `model` does `skill` no worse, as `skill-nodes compare` does.

    Both versions run the whole procedure on the same seeds. Other keywords are those of `run`.

    Args:
        against: The baseline's ONNX file. By default the baseline is the skill's own option.
        by: "success" or "score". By default success, or the score if nothing judges that.
        margin: The loss to rule out, as a share of the episodes or of the baseline's score.
        episodes: For each version; at least 10.
        runtime: "local" by default.
        use: ONNX files to put behind other skills, for both versions.

    Raises:
        InputError: An argument or a file is wrong, or nothing judges the skill's work.
        FaultError: Something broke while running. A model that is worse raises nothing.
    """
    job, skill = (
        check.job(procedure, robot, use, arguments, transitions, override),
        check.text("skill", skill),
    )
    margin = check.share("--margin", margin)
    asked = None if by is None else cast(Measure, check.choice("measure", by, check.MEASURES))
    seeds = check.seeds(seed, episodes, check.FEWEST_COMPARED_EPISODES)
    runtime = check.runtime(runtime, "local", ray=ray)
    workers, ray = check.workers(workers, ray)
    if skill in job.use:
        raise InputError(f"--use names {skill!r}, which is compared; give it as --against")
    baseline = job if against is None else _using(job, skill, "against", against)
    candidate = _using(job, skill, "model", model)
    candidate.check().close()  # Before the baseline's episodes take their time.
    usual = _usual_measure(baseline, skill, seeds.start)
    _require_judged(skill, asked, usual == "success")

    old, new = (
        run_episodes(version, runtime, seeds, title, workers=workers, ray=ray)
        for title, version in (("baseline", baseline), ("candidate", candidate))
    )
    both = old.episodes + new.episodes
    _require_judged(skill, asked, all(episode.judged for episode in both))
    fitting = comparison.fitting_measure(usual, both)
    measure = asked or fitting
    found = comparison.compare(old.episodes, new.episodes, measure, margin)
    return ComparisonResult(
        verdict=found.verdict,
        promote=found.promote,
        by=measure,
        episodes=len(seeds),
        first_seed=seeds.start,
        baseline=found.baseline,
        candidate=found.candidate,
        change=found.change,
        tolerated_loss=found.tolerated,
        better_seeds=found.gained,
        worse_seeds=found.lost,
        replay=new.replay,
    )


def _using(job: Job, skill: str, name: str, model: StrPath) -> Job:
    return replace(job, use={**job.use, skill: check.path(name, model)})


def _usual_measure(job: Job, skill: str, seed: int) -> Measure:
    """An environment shows what it judges only by playing, so this takes an episode."""
    with closing(job.check()) as runner:
        runner.run(seed)
        return comparison.usual_measure(runner.procedure.skill(skill), runner.world.verdict())


def _require_judged(skill: str, asked: Measure | None, judged: bool) -> None:
    if asked == "success" and not judged:
        raise InputError(
            f"nothing judges whether skill {skill!r} succeeds; compare --by score, or give "
            "it a `succeed_when`"
        )
