"""One HTML file, with no script and nothing to fetch, about runs, bags and training folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import msgspec
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from skill_nodes.errors import InputError
from skill_nodes.evaluation import tally
from skill_nodes.evaluation.cycles import by_argument, cycle_ticks, order_of
from skill_nodes.evaluation.lineups import Lineup, lineups
from skill_nodes.evaluation.metrics import summaries
from skill_nodes.evaluation.replay import UNNAMED, Replay
from skill_nodes.evaluation.run_file import read_run
from skill_nodes.options.context import Model, SkillRun
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.options.teacher import TEACHER
from skill_nodes.policies.classifier import read_info
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.loading import find_procedure
from skill_nodes.recording.episodes import open_bags
from skill_nodes.recording.reader import is_data_set
from skill_nodes.recording.storage.folder import METADATA, storage_format
from skill_nodes.viewing import curves
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.model_card import model_rows
from skill_nodes.yaml_files.document import Document, file_path

TIMELINE_EPISODES = 60
"""Failures are drawn first."""


@dataclass
class _Episodes:
    """Episodes of one job.

    Attributes:
        replay: None where the source does not say what was run.
        rate: Ticks per second, if the source says.
        strays: Runs of skills outside any finished episode, as when a client drives one alone.
    """

    replay: Replay | None
    results: list[EpisodeResult] = field(default_factory=list)
    rate: float | None = None
    strays: list[SkillRun] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def make_report(sources: Sequence[Path]) -> str:
    sections = [section for source in sources for section in _sections(source)]
    title = ", ".join(source.absolute().name for source in sources)
    return render("report.html", title=title, sections=sections)


def _sections(source: Path) -> Iterator[dict[str, object]]:
    if not source.exists():
        raise InputError(
            f"there is no {source}; give the output of `run --json`, a bag or a .training folder"
        )
    if source.is_dir() and any(source.glob(curves.EVENT_FILES)):
        yield _training_section(source)
    elif (
        source.is_dir() or source.name == METADATA or storage_format(source) or is_data_set(source)
    ):
        for episodes in _read_bags(source):
            yield from _episodes_sections(source, episodes)
    else:
        yield from _episodes_sections(source, _Episodes(*read_run(source)))


def _training_section(folder: Path) -> dict[str, object]:
    charts = curves.read_charts(folder)
    if not charts:
        raise InputError(f"{folder} holds no curves yet; wait for the training's first evaluation")
    models = {
        path.name: model_rows(read_info(path))
        for path in _trained_models(folder.absolute())
        if path.is_file()
    }
    return {"kind": "training", "source": folder, "charts": charts, "models": models}


def _trained_models(folder: Path) -> list[Path]:
    """For NAME.training, NAME.onnx, or else the models that the procedure NAME.yaml names."""
    model, *procedures = map(folder.with_suffix, (".onnx", ".yaml", ".yml"))
    procedure = next(filter(Path.is_file, procedures), None)
    if model.is_file() or procedure is None:
        return [model]
    return _models_named_in(procedure)


def _models_named_in(procedure: Path) -> list[Path]:
    document = Document(procedure)  # Loading it as a procedure could run code.

    def named_in(node: Node) -> Iterator[Path]:
        for key, (_, value) in document.entries(node).items():
            if isinstance(value, MappingNode):
                yield from named_in(value)
            elif key.lower() == "onnx" and isinstance(value, ScalarNode):
                yield procedure.parent / file_path(value.value)

    return list(named_in(document.root))


def _read_bags(source: Path) -> list[_Episodes]:
    """Bags of the same job count together, and those of different jobs apart."""
    jobs: dict[tuple[str, float | None], _Episodes] = {}
    for bag in open_bags([source]):
        replay = Replay.read(bag.folder if bag.folder.is_dir() else bag.folder.parent)
        rate = bag.world.rate if bag.world else next((s.rate for s in bag.specs.values()), None)
        job = replay.text() if replay else "", rate
        episodes = jobs.setdefault(job, _Episodes(replay, rate=rate))
        episodes.results += bag.results.values()
        episodes.warnings += bag.warnings
        episodes.strays += [
            SkillRun(skill, run.outcome, len(run.actions))
            for skill in bag.specs
            for run in bag.runs(skill)
            if run.result is None and run.complete and not (run.interrupted or run.by_hand)
        ]
    return list(jobs.values())


def _episodes_sections(source: Path, episodes: _Episodes) -> Iterator[dict[str, object]]:
    """One for each lineup, so that no rate mixes two models. The first has what belongs to none."""
    strays = defaultdict(list)
    for run in episodes.strays:
        strays[run.name].append(run.outcome.succeeded)
    for number, lineup in enumerate(lineups(episodes.results) or [Lineup()]):
        replay = _replay_of(lineup, episodes.replay or Replay(UNNAMED, realtime=True))
        yield {
            "kind": "episodes",
            "source": source,
            "known": episodes.replay is not None,
            "replay": replay,
            "commands": _replay_commands(lineup.results, replay),
            "outdated": [
                file
                for skill, file in replay.use.items()
                if skill in lineup.models and not _holds(Path(file), lineup.models[skill][-1])
            ],
            "models": {
                skill: models
                for skill, models in lineup.models.items()
                if any(model.checksum for model in models)
            },
            "rate": episodes.rate,
            "swapped": number > 0,
            "strays": {} if number else strays,
            "warnings": [] if number else episodes.warnings,
            **_figures(lineup.results),
        }


def _replay_of(lineup: Lineup, started: Replay) -> Replay:
    """What was `started`, with the models that ran. Only a served stack can have swapped them."""
    if not started.realtime:
        return started
    use, own = dict(started.use), set[str]()
    with suppress(InputError):  # The procedure may be elsewhere by now.
        if (procedure := find_procedure(started.procedure)).suffix != ".py":
            own = {path.name for path in _models_named_in(procedure)}
    for skill, (*_, model) in lineup.models.items():
        given = Path(use.get(skill, ""))
        if skill not in use or model.file not in (given.name, given.resolve().name):
            use.pop(skill, None)
            if model.file and model.file not in own:
                use[skill] = model.file
    return msgspec.structs.replace(started, use=use)


def _replay_commands(results: Sequence[EpisodeResult], started: Replay) -> dict[str, str]:
    """For the first episode that failed for each cause. A served one had arguments of its own."""
    failed = reversed([result for result in counted(results) if result.failed])
    firsts = {tally.cause_of_failure(result): result for result in failed}
    allowed = _argument_names(started.procedure) if firsts else None
    commands = {}
    for cause, result in firsts.items():
        order = {n: v for n, v in order_of(result).items() if allowed is None or n in allowed}
        arguments = started.arguments or (order if started.realtime else {})
        commands[cause] = msgspec.structs.replace(started, arguments=arguments).command(result.seed)
    return commands


def _argument_names(procedure: str) -> list[str] | None:
    """Those that a goal may give, if its file is at hand and lists them."""
    with suppress(InputError):
        if (path := find_procedure(procedure)).suffix != ".py":
            document = Document(path)
            for key, (_, value) in document.entries(document.root).items():
                if key.lower() == "arguments":
                    return list(document.entries(value))
    return None


def _holds(file: Path, model: Model) -> bool:
    if str(file) == TEACHER:
        return model.file == TEACHER
    try:
        return file.is_file() and OnnxOption(file).identity.checksum == model.checksum
    except InputError:
        return False


def _figures(results: Sequence[EpisodeResult]) -> dict[str, object]:
    rated = counted(results)
    drawn = sorted(results, key=lambda result: (not result.failed, result.seed))[:TIMELINE_EPISODES]
    lengths = [max(result.ticks, sum(run.ticks for run in result.skills)) for result in drawn]
    names = dict.fromkeys(run.name for result in results for run in result.skills)
    return {
        "episodes": len(results),
        "count": len(rated),
        "successes": sum(result.success for result in rated),
        "unjudged": sum(not result.judged for result in rated),
        "scored": all(result.scored for result in rated),
        "not_counted": tally.not_counted(results),
        "mean_score": fmean(result.score for result in rated) if rated else None,
        "metrics": summaries(results),
        "cycles": cycle_ticks(results),
        "arguments": by_argument(results),
        "skills": tally.by_skill(results),
        "colours": {name: number for number, name in enumerate(names)},
        "hand_overs": tally.by_hand_over(results),
        "overlapping": sum(map(tally.overlaps, rated)),
        "causes": tally.by_cause(results),
        "timeline": [(result, tally.why_not_counted(result)) for result in drawn],
        "longest": max([1, *lengths]),
    }
