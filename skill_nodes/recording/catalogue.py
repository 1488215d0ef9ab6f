"""Lists the episodes of bags and data sets, takes a person's word on them, and saves it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.context import SkillRun
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.curation import (
    Curation,
    episodes_at,
    key_of,
    locate_bags,
    numbered,
    require_judgeable,
)
from skill_nodes.recording.data_set import (
    MARKS,
    DataSetEntry,
    as_spans,
    parse_span,
    write_data_set,
)
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import is_data_set


@dataclass(frozen=True)
class ListedEpisode:
    """One line of `bag list`.

    Attributes:
        episode: What the commands call it: its number, after its bag's name if there are several.
        outcome: success, failure, unjudged, interrupted, diverged or unfinished.
        recorded_outcome: The same, before any judgement.
        ticks: For an unfinished episode, those of its recorded steps.
        drivers: For each skill, who drove its runs: script, model, by hand, imported or unknown.
    """

    episode: str
    bag: str
    number: int
    seed: int | None
    outcome: str
    recorded_outcome: str
    judged_by_hand: bool
    dropped: bool
    ticks: int
    seconds: float | None
    drivers: dict[str, list[str]]


class Catalogue:
    """The episodes that `sources` hold, each once. Those are bags, folders of bags or data sets."""

    def __init__(self, sources: Sequence[Path]) -> None:
        bags = [Bag(folder) for folder in locate_bags(sources)]
        self._curation = Curation.read(sources, bags)
        held: dict[str, Bag] = {}
        for bag in bags:
            if bag.specs or bag.results:
                held.setdefault(bag.identity.sha256, bag)
        if not held:
            raise InputError(
                f"there is no episode in {', '.join(map(str, sources))}; record some with "
                "`run --record`, or convert standard topics with `bag import`"
            )
        names = _short_names([bag.folder for bag in held.values()])
        self._bags = dict(zip(names, held.values(), strict=True))
        self.warnings = [warning for bag in bags for warning in bag.warnings]

    def episodes(self) -> list[ListedEpisode]:
        """Dropped ones too, so that no number ever changes."""
        owners = {episode: bag for bag in reversed(self._bags.values()) for episode in bag.results}
        return [
            line
            for name, bag in self._bags.items()
            for episode, line in self._lines(name, bag)
            if owners.get(episode, bag) is bag
        ]

    def judge(self, names: Iterable[str], success: bool | None) -> None:
        """None takes a judgement back."""
        for bag, number, episode in self._select(names):
            if success is None:
                self._curation.verdicts.pop(episode, None)
            else:
                require_judgeable(bag, number, episode)
                self._curation.verdicts[episode] = success

    def drop(self, names: Iterable[str], undo: bool = False) -> None:
        chosen = {key_of(bag, episode) for bag, _, episode in self._select(names)}
        dropped = self._curation.dropped
        self._curation.dropped = dropped - chosen if undo else dropped | chosen

    def save(self, out: Path) -> None:
        """Write a data set. It replaces a file only if that is one of the sources."""
        if not is_data_set(out):
            raise InputError(f"{out} is no name for a data set; choose one such as data.yaml")
        if out.exists() and not any(map(out.samefile, self._curation.data_sets)):
            raise InputError(
                f"{out} already exists; to change that data set, name it as a source, or else "
                "choose a new name"
            )
        for bag in self._bags.values():
            bag.require_whole()
            if out.resolve().is_relative_to(bag.folder.resolve()):
                raise InputError(f"{out} is inside the bag {bag.folder}; choose a name beside it")
        write_data_set(out, [self._entry(bag) for bag in self._bags.values()])

    def _select(self, names: Iterable[str]) -> Iterator[tuple[Bag, int, int]]:
        """The bag, the number and the ID of each episode in names such as `3` or `monday:3-7,9`."""
        first = next(iter(self._bags))
        for name in names:
            label, _, numbers = name.rpartition(":")
            spans = [parse_span(text) for text in numbers.rstrip(",").split(",")]
            if not label and len(self._bags) > 1:
                raise InputError(f"there are several bags, so say which, as in {first}:{numbers}")
            require_choice("bag", label or first, self._bags)
            bag = self._bags[label or first]
            yield from ((bag, number, episode) for number, episode in episodes_at(bag, spans))

    def _entry(self, bag: Bag) -> DataSetEntry:
        marked = defaultdict(list)
        # Finding the unfinished episodes takes a reading of every step.
        finished_only = all(isinstance(key, int) for key in self._curation.dropped)
        for number, episode in enumerate(bag.results if finished_only else numbered(bag)):
            for mark in self._curation.marks(key_of(bag, episode)):
                marked[mark].append(number)
        spans = {mark: as_spans(marked[mark]) for mark in MARKS}
        return DataSetEntry(path=bag.folder, sha256=bag.identity.sha256, **spans)

    def _lines(self, name: str, bag: Bag) -> Iterator[tuple[int, ListedEpisode]]:
        unfinished: dict[int, list[SkillRun]] = defaultdict(list)
        reached: dict[int, int] = defaultdict(int)
        for skill in sorted(bag.specs):
            for run, steps in bag.outlines(skill):
                if run.result is None:
                    ran = SkillRun(skill, run.outcome, steps, by_hand=run.by_hand)
                    unfinished[run.episode].append(ran)
                    reached[run.episode] += steps
        rate = next((spec.rate for spec in bag.specs.values()), None)
        imported = _is_imported(bag)
        for number, episode in enumerate([*bag.results, *unfinished]):
            result = bag.results.get(episode)
            ticks = result.ticks if result else reached[episode]
            line = ListedEpisode(
                episode=f"{name}:{number}" if len(self._bags) > 1 else str(number),
                bag=str(bag.folder),
                number=number,
                seed=result.seed if result else None,
                outcome=_outcome(self._curation.result(result) if result else None),
                recorded_outcome=_outcome(result),
                judged_by_hand=episode in self._curation.verdicts,
                dropped=key_of(bag, episode) in self._curation.dropped,
                ticks=ticks,
                seconds=round(ticks / rate, 3) if rate else None,
                drivers=_drivers(result.skills if result else unfinished[episode], imported),
            )
            yield episode, line


def _outcome(result: EpisodeResult | None) -> str:
    if result is None:
        return "unfinished"
    if result.interrupted or result.outcome.diverged:
        return "interrupted" if result.interrupted else "diverged"
    return "success" if result.success else "failure" if result.judged else "unjudged"


def _drivers(runs: Iterable[SkillRun], imported: bool) -> dict[str, list[str]]:
    drivers: dict[str, list[str]] = {}
    for run in runs:
        own = "unknown" if run.model is None else "model" if run.model.checksum else "script"
        driver = "imported" if imported else "by hand" if run.by_hand else own
        if driver not in drivers.setdefault(run.name, []):
            drivers[run.name].append(driver)
    return drivers


def _is_imported(bag: Bag) -> bool:
    """Whatever runs an arm notes its joints at an episode's end, and an import runs nothing."""
    # Nor need an environment have joints, but its runs leave the command that replays them.
    replayable = (
        (bag.folder if bag.folder.is_dir() else bag.folder.parent) / "replay.json"
    ).exists()
    jointless = not any(result.final_qpos for result in bag.results.values())
    return bool(bag.results) and jointless and not replayable


def _short_names(folders: Sequence[Path]) -> list[str]:
    """The last parts of each path, as few as tell it from the others."""
    paths = [folder.resolve().parts for folder in folders]

    def shortest(parts: tuple[str, ...]) -> str:
        length = 1
        while sum(other[-length:] == parts[-length:] for other in paths) > 1:
            length += 1
        return str(Path(*parts[-length:]))

    return list(map(shortest, paths))
