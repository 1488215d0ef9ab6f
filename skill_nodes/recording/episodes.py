"""The runs of skills in a bag, joined with the outcomes of their episodes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skill_nodes.errors import InputError, within
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.spec import Array, SkillSpec
from skill_nodes.recording import messages
from skill_nodes.recording.reader import RawMessage, find_bags, read_messages

# Under any namespace, so that what `ros2 bag record` wrote reads too.
_SKILL_TOPIC = re.compile(r"(?:^|/)skills/(\w+)/(spec|steps)$")


@dataclass(frozen=True)
class RecordedRun:
    """One run of a skill, a row per step.

    Attributes:
        episode: The episode's ID.
        complete: Every step is there, up to the one that carries the outcome.
        result: How the whole procedure went; None without a sequencer, or after a crash.
    """

    episode: int
    run: int
    ticks: Array
    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    outcome: Outcome
    complete: bool
    result: EpisodeResult | None

    @property
    def terminated(self) -> bool:
        return self.complete and not self.outcome.truncated


class Bag:
    """One bag folder. Steps stay on disk until `runs` asks for them.

    Attributes:
        topics: The message count of each topic.
        specs: The spec of each recorded skill.
        results: The finished episodes by ID.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.topics: Counter[str] = Counter()
        self.specs: dict[str, SkillSpec] = {}
        self.results: dict[int, EpisodeResult] = {}
        for message in read_messages(folder):
            self.topics[message.topic] += 1
            try:
                self._index(message)
            except Exception as error:
                raise within(f"cannot read {message.topic} in {folder}", error) from error

    def runs(self, skill: str) -> Iterator[RecordedRun]:
        """The runs of `skill`, one in memory at a time."""
        unfinished: dict[tuple[int, int], list[Any]] = {}
        for message in read_messages(self.folder):
            if message.type == messages.STEP_TYPE and _skill_of(message.topic) == skill:
                step = messages.decode(message.data, message.type)
                unfinished.setdefault((step.episode, step.run), []).append(step)
                if step.terminated or step.truncated:
                    yield self._run(unfinished.pop((step.episode, step.run)))
        yield from map(self._run, unfinished.values())

    def _index(self, message: RawMessage) -> None:
        if message.type == messages.EPISODE_TYPE:
            result = messages.episode_from(messages.decode(message.data, message.type))
            self.results[result.id] = result
        elif message.type == messages.TEXT_TYPE and (skill := _skill_of(message.topic)):
            spec = messages.spec_from_text(messages.decode(message.data, message.type).data)
            self.specs.setdefault(skill, spec).require_match(spec, "a later part of it")

    def _run(self, steps: list[Any]) -> RecordedRun:
        def column(field: str) -> Array:
            return np.array([getattr(step, field) for step in steps])

        last = steps[-1]
        gapless = [step.index for step in steps] == list(range(len(steps)))
        return RecordedRun(
            episode=last.episode,
            run=last.run,
            ticks=column("tick"),
            observations=column("observation"),
            actions=column("action"),
            rewards=column("reward"),
            next_observations=column("next_observation"),
            outcome=messages.outcome_from(last.outcome),
            complete=gapless and bool(last.terminated or last.truncated),
            result=self.results.get(last.episode),
        )


def read_runs(paths: Iterable[Path], spec: SkillSpec) -> Iterator[RecordedRun]:
    """The complete runs of a skill in all bags at or below `paths`, checked against `spec`."""
    for folder in find_bags(paths):
        bag, found = Bag(folder), False
        if spec.skill in bag.specs:
            spec.require_match(bag.specs[spec.skill], f"the bag {folder}")
            for run in bag.runs(spec.skill):
                if run.complete:
                    found = True
                    yield _finite(run, folder)
        if not found:
            held = ", ".join(bag.specs.keys() - {spec.skill})
            raise InputError(
                f"the bag {folder} is empty: it holds no finished run of skill {spec.skill!r}"
                f"{held and f', only of {held}'}; record some with `run --record`"
            )


def summarize(path: Path) -> dict[str, Any]:
    """What the bags at or below `path` hold, in a form that fits JSON."""
    bags = [Bag(folder) for folder in find_bags([path])]
    results = [result for bag in bags for result in bag.results.values()]
    skills: dict[str, Counter[str]] = {}
    partial: set[int] = set()
    for bag in bags:
        for name in bag.specs:
            tally = skills.setdefault(name, Counter(runs=0, succeeded=0, partial=0, steps=0))
            for run in bag.runs(name):
                succeeded = run.complete and run.outcome.succeeded
                tally.update(runs=1, succeeded=succeeded, partial=not run.complete)
                tally.update(steps=len(run.actions))
                if not run.complete or run.result is None:
                    partial.add(run.episode)
    return {
        "topics": dict(sorted(sum((bag.topics for bag in bags), Counter()).items())),
        "episodes": len(results),
        "successes": sum(result.success for result in results),
        "partial_episodes": len(partial),
        "skills": {name: dict(tally) for name, tally in skills.items()},
    }


def _skill_of(topic: str) -> str | None:
    match = _SKILL_TOPIC.search(topic)
    return match[1] if match else None


def _finite(run: RecordedRun, folder: Path) -> RecordedRun:
    columns = run.observations, run.actions, run.rewards, run.next_observations
    if not all(np.isfinite(column).all() for column in columns):
        raise InputError(
            f"the bag {folder} holds NaN or infinity in episode {run.episode}; "
            "fix the sensor or reward that gave it, and record again"
        )
    return run
