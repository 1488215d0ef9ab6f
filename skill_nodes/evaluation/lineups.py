"""Sorts episodes by the models that ran in them, which a hot swap changes within one bag."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from skill_nodes.options.context import Model
from skill_nodes.options.result import EpisodeResult


@dataclass
class Lineup:
    """Episodes in which each skill had the same model.

    Attributes:
        models: By skill. It has several if it was swapped within the episode, and none if the
            record does not say.
    """

    models: dict[str, tuple[Model, ...]] = field(default_factory=dict)
    results: list[EpisodeResult] = field(default_factory=list)


def lineups(results: Iterable[EpisodeResult]) -> list[Lineup]:
    """An episode that never reached the swapped skill stays with the episodes before it."""
    found: list[Lineup] = []
    recent: list[int] = []
    for result in results:
        models = _models(result)
        fitting = (number for number in recent if _agree(found[number].models, models))
        if (number := next(fitting, len(found))) == len(found):
            found.append(Lineup())
        found[number].models |= models
        found[number].results.append(result)
        recent = [number, *(other for other in recent if other != number)]
    return found


def _models(result: EpisodeResult) -> dict[str, tuple[Model, ...]]:
    models: dict[str, dict[Model, None]] = defaultdict(dict)
    for run in result.skills:
        if run.model is not None and not run.by_hand:
            models[run.name][run.model] = None
    return {name: tuple(each) for name, each in models.items()}


def _agree(known: dict[str, tuple[Model, ...]], new: dict[str, tuple[Model, ...]]) -> bool:
    return all(known.get(name, models) == models for name, models in new.items())
