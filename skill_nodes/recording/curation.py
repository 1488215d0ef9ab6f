"""What data sets say about episodes, and how that changes the bags as they are read."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from skill_nodes.errors import InputError, within
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.data_set import MARKS, DataSetEntry, read_data_set
from skill_nodes.recording.reader import find_bags, is_data_set

if TYPE_CHECKING:
    from skill_nodes.recording.episodes import Bag

EpisodeKey: TypeAlias = int | tuple[str, int]

UNMARKED = Outcome.failure("not marked as a success")
"""How an imported demonstration ends if nobody called it a success."""


def is_unmarked(outcome: Outcome) -> bool:
    return replace(outcome, truncated=False) == UNMARKED


def locate_bags(paths: Iterable[Path]) -> list[Path]:
    """Like `find_bags`, with the bags that a data set names in its place."""
    bags = []
    for path in paths:
        named = is_data_set(path)
        bags += [entry.path for entry in read_data_set(path)] if named else find_bags([path])
    unique = {bag.resolve(): bag for bag in bags}
    return [bag for real, bag in unique.items() if real.is_dir() or real.parent not in unique]


def numbered(bag: "Bag") -> list[int]:
    """The IDs of an uncurated bag's episodes by their numbers. Unfinished episodes come last."""
    stepped = (run.episode for skill in sorted(bag.specs) for run, _ in bag.outlines(skill))
    return list(dict.fromkeys([*bag.results, *stepped]))


def key_of(bag: "Bag", episode: int) -> EpisodeKey:
    """A finished episode has a random ID. A client of one skill may use one ID in many bags."""
    return episode if episode in bag.results else (bag.identity.sha256, episode)


def episodes_at(bag: "Bag", spans: Sequence[range]) -> Iterator[tuple[int, int]]:
    """The number and the ID of each episode in `spans`."""
    last = max((span[-1] for span in spans), default=-1)
    ids = list(bag.results) if last < len(bag.results) else numbered(bag)
    if last >= len(ids):
        raise InputError(
            f"the bag {bag.folder} has no episode {last}; it holds {len(ids)}, numbered from 0"
        )
    return ((number, ids[number]) for number in sorted(set().union(*set(spans))))


def require_judgeable(bag: "Bag", number: int, episode: int) -> None:
    result = bag.results.get(episode)
    if result is None or result.interrupted or result.outcome.diverged:
        raise InputError(
            f"episode {number} of {bag.folder} did not run to its end, so it cannot be judged; "
            "drop it, or leave it as it is"
        )


def judged(result: EpisodeResult, success: bool) -> EpisodeResult:
    """`result` with a person's verdict. A score that only repeated the old one follows it."""
    score = float(success) if result.score == float(result.success) else result.score
    outcome = Outcome.success() if success and is_unmarked(result.outcome) else result.outcome
    skills = tuple(
        replace(run, outcome=outcome) if is_unmarked(run.outcome) else run for run in result.skills
    )
    return replace(
        result, success=success, judged=True, score=score, outcome=outcome, skills=skills
    )


@dataclass
class Curation:
    """A person's word on episodes. It goes by their IDs, so it holds for every copy of one.

    Attributes:
        verdicts: Whether each judged episode succeeded.
        dropped: By `key_of`.
        data_sets: The files that it was read from.
    """

    verdicts: dict[int, bool] = field(default_factory=dict)
    dropped: set[EpisodeKey] = field(default_factory=set)
    data_sets: tuple[Path, ...] = ()

    @classmethod
    def read(cls, paths: Iterable[Path], bags: Sequence["Bag"]) -> "Curation":
        """From the data sets among `paths`. `bags` are all that `paths` lead to, as recorded."""
        curation = cls(data_sets=tuple(filter(is_data_set, paths)))
        by_place = {bag.folder.resolve(): bag for bag in bags}
        for path in curation.data_sets:
            for entry in read_data_set(path):
                try:
                    curation._add(entry, by_place.get(entry.path.resolve()))
                except InputError as error:
                    raise within(str(path), error) from error
        return curation

    def apply(self, bags: Sequence["Bag"]) -> None:
        """Change what `bags` give. An episode is left to the first of them that holds its end."""
        owners = {episode: bag for bag in reversed(bags) for episode in bag.results}
        originals = {bag.identity.sha256: bag for bag in reversed(bags)}
        for bag in bags:

            def keeps(episode: int, bag: "Bag" = bag) -> bool:
                sha256 = bag.identity.sha256
                dropped = episode in self.dropped or (sha256, episode) in self.dropped
                return not dropped and owners.get(episode, originals[sha256]) is bag

            bag.identity = replace(
                bag.identity, curation=self._digest(bag), data_sets=self.data_sets
            )
            bag.results = {key: self.result(bag.results[key]) for key in filter(keeps, bag.results)}
            bag.keeps = keeps

    def result(self, recorded: EpisodeResult) -> EpisodeResult:
        verdict = self.verdicts.get(recorded.id)
        return recorded if verdict is None else judged(recorded, verdict)

    def marks(self, key: EpisodeKey) -> list[str]:
        """Those of `MARKS` that an episode bears."""
        verdict = self.verdicts.get(key) if isinstance(key, int) else None
        borne = verdict is True, verdict is False, key in self.dropped
        return [mark for mark, bears in zip(MARKS, borne, strict=True) if bears]

    def _add(self, entry: DataSetEntry, bag: "Bag | None") -> None:
        if bag is None:
            raise InputError(f"{entry.path} is part of a bag that is named too; name only one")
        if bag.identity.sha256 != entry.sha256.lower():
            raise InputError(
                f"the bag {entry.path} has changed since it was added, so its episodes may be "
                "others; restore it, or delete its entry and add it again with `bag merge`"
            )
        self.dropped.update(key_of(bag, episode) for _, episode in episodes_at(bag, entry.drop))
        for spans, success in (entry.success, True), (entry.failure, False):
            for number, episode in episodes_at(bag, spans):
                require_judgeable(bag, number, episode)
                if self.verdicts.setdefault(episode, success) != success:
                    raise InputError(
                        f"episode {number} of {bag.folder} is judged both a success and a "
                        "failure; remove one of the two judgements"
                    )

    def _digest(self, bag: "Bag") -> str:
        said = [f"{episode} {mark}" for episode in bag.results for mark in self.marks(episode)]
        unfinished = (key for key in self.dropped if isinstance(key, tuple))
        said += [f"{key} drop" for sha256, key in unfinished if sha256 == bag.identity.sha256]
        return hashlib.sha256("\n".join(sorted(said)).encode()).hexdigest() if said else ""
