"""One HTML file, with no script and nothing to fetch, about runs, bags and training folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from skill_nodes.errors import InputError
from skill_nodes.options.context import SkillRun
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import find_bags
from skill_nodes.recording.storage.folder import METADATA, storage_format
from skill_nodes.skills.onnx_file import OnnxOption
from skill_nodes.viewing import curves, tally
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.model_card import model_rows
from skill_nodes.viewing.replay import Replay
from skill_nodes.viewing.run_file import read_run
from skill_nodes.yaml_files.document import Document, file_path

TIMELINE_EPISODES = 60
"""Failures are drawn first."""


@dataclass
class _Episodes:
    """Episodes of one job.

    Attributes:
        replay: None where the source does not say what was run.
        strays: Runs of skills outside any finished episode, as when a client drives one alone.
    """

    replay: Replay | None
    results: list[EpisodeResult] = field(default_factory=list)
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
    elif source.is_dir() or source.name == METADATA or storage_format(source):
        for episodes in _read_bags(source):
            yield _episodes_section(source, episodes)
    else:
        yield _episodes_section(source, _Episodes(*read_run(source)))


def _training_section(folder: Path) -> dict[str, object]:
    charts = curves.read_charts(folder)
    if not charts:
        raise InputError(f"{folder} holds no curves yet; wait for the training's first evaluation")
    models = {
        path.name: model_rows(OnnxOption(path).info)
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
    document = Document(procedure)  # Loading it as a procedure could run code.

    def named_in(node: Node) -> Iterator[Path]:
        for key, (_, value) in document.entries(node).items():
            if isinstance(value, MappingNode):
                yield from named_in(value)
            elif key.lower() == "onnx" and isinstance(value, ScalarNode):
                yield folder.parent / file_path(value.value)

    return list(named_in(document.root))


def _read_bags(source: Path) -> list[_Episodes]:
    """Bags of the same job count together, and those of different jobs apart."""
    jobs: dict[str, _Episodes] = {}
    for folder in find_bags([source]):
        bag, replay = Bag(folder), Replay.read(folder if folder.is_dir() else folder.parent)
        episodes = jobs.setdefault(replay.text() if replay else "", _Episodes(replay))
        episodes.results += bag.results.values()
        episodes.warnings += bag.warnings
        episodes.strays += [
            SkillRun(skill, run.outcome, len(run.actions))
            for skill in bag.specs
            for run in bag.runs(skill)
            if run.result is None
        ]
    return list(jobs.values())


def _episodes_section(source: Path, episodes: _Episodes) -> dict[str, object]:
    results = episodes.results
    skills = tally.by_skill(results)
    strays = defaultdict(list)
    for run in episodes.strays:
        strays[run.name].append(run.outcome.succeeded)
    drawn = sorted(results, key=lambda result: (not result.failed, result.seed))[:TIMELINE_EPISODES]
    lengths = [max(result.ticks, sum(run.ticks for run in result.skills)) for result in drawn]
    return {
        "kind": "episodes",
        "source": source,
        "count": len(results),
        "successes": sum(result.success for result in results),
        "unjudged": sum(not result.judged for result in results),
        "mean_score": fmean(result.score for result in results) if results else None,
        "skills": skills,
        "colours": {name: number for number, name in enumerate(skills)},
        "hand_overs": tally.by_hand_over(results),
        "overlapping": sum(map(tally.overlaps, results)),
        "causes": tally.by_cause(results),
        "strays": strays,
        "timeline": drawn,
        "longest": max([1, *lengths]),
        "known": episodes.replay is not None,
        "replay": episodes.replay or Replay("PROCEDURE"),
        "warnings": episodes.warnings,
    }
