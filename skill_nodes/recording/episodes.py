"""The runs of skills in a bag, joined with the outcomes of their episodes."""

import hashlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice, within
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.options.spec import Array, SkillSpec, WorldSpec
from skill_nodes.recording import messages
from skill_nodes.recording.curation import Curation, is_unmarked, locate_bags
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.first_release import infer_judged
from skill_nodes.recording.outlines import RunEnd, RunFollower, RunOutline
from skill_nodes.recording.reader import BagReader
from skill_nodes.recording.steps import refer_to_world, unpack_arrays, unpack_stamps
from skill_nodes.recording.storage.records import Channel, RawMessage
from skill_nodes.recording.world_reader import RecordedWorld, WorldReader

# Under any namespace, so that what `ros2 bag record` wrote reads too.
_SKILL_TOPIC = re.compile(r"(?:^|/)skills/(\w+)/(spec|steps)$")
_WORLD_SPEC = Channel(f"/{messages.WORLD_SPEC.name}", messages.WORLD_SPEC.type)


@dataclass(frozen=True)
class BagIdentity:
    """Which bag this is, wherever it lies and however it is stored.

    Attributes:
        sha256: Of its specs, steps and episodes, each topic's in the order recorded.
        curation: A digest of the judgements and drops that it is read with; empty without any.
        data_sets: The files that were read with it.
    """

    sha256: str
    path: Path = field(compare=False)
    curation: str = ""
    data_sets: tuple[Path, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def shareable(self) -> dict[str, str]:
        """For a model, which must not tell where its maker keeps things."""
        curated = {"curation": self.curation} if self.curation else {}
        return {"name": self.name, "sha256": self.sha256, **curated}


@dataclass(frozen=True)
class RecordedRun(RunOutline):
    """One run of a skill, a row per step.

    Attributes:
        observations: The vectors, joined.
        bag: Where it was read from.
        arrays: The other observations, such as images, by name, read-only. Empty if steps are lost.
        stamps: When each observation of the spec was measured, in s since the reset.
        world: If it was asked for, the bag holds one and the run is complete.
        context: What the run was given, if the bag says.
    """

    ticks: Array
    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    bag: BagIdentity
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    next_arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    stamps: dict[str, Array] = field(default_factory=dict)
    next_stamps: dict[str, Array] = field(default_factory=dict)
    world: RecordedWorld | None = None
    context: messages.RunContext | None = None


class Bag:
    """One bag, as `find_bags` names it. Steps stay on disk until `runs` asks for them.

    Attributes:
        topics: The message count of each topic.
        types: The message type of each topic.
        specs: The spec of each recorded skill.
        world: The spec of the recorded world. None if the bag holds only steps, as in version 1.
        results: The finished episodes by ID.
        keeps: Whether the episode with an ID is read. A data set may leave some out.
        require_whole: Stops if part of the bag is lost.
        warnings: What is amiss but did not stop the reading.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.specs: dict[str, SkillSpec] = {}
        self.world: WorldSpec | None = None
        self.results: dict[int, EpisodeResult] = {}
        self.keeps: Callable[[int], bool] = lambda _: True
        self._judged_unstated: set[int] = set()
        self._followers: dict[str, RunFollower] = defaultdict(RunFollower)
        reader = BagReader(folder)
        self.identity = BagIdentity(self._survey(reader), folder)
        self.require_whole = reader.require_whole
        robots = {spec.robot for spec in self.specs.values()}
        for episode in self._judged_unstated:
            self.results[episode] = infer_judged(self.results[episode], robots, folder)
        self.topics, self.types, self.warnings = reader.counts, reader.types, reader.warnings

    def runs(self, skill: str, *, world: bool = False) -> Iterator[RecordedRun]:
        """The runs of `skill`, one in memory at a time. Those that lack steps come last.

        Args:
            world: Read the world of each too.
        """
        has_arrays = skill in self.specs and self.specs[skill].arrays
        if not (self.world and (world or has_arrays)):
            yield from self._runs(skill, None, world)
            return
        with closing(WorldReader(self.folder, self.world)) as worlds:
            yield from self._runs(skill, worlds, world)

    def _runs(self, skill: str, worlds: WorldReader | None, keep: bool) -> Iterator[RecordedRun]:
        def wanted(channel: Channel) -> bool:
            return channel.type == messages.STEP_TYPE and _skill_of(channel, "steps") == skill

        # By index, because a recorder that compresses on several threads writes out of order.
        unfinished: dict[tuple[int, int], dict[int, Any]] = {}
        for message in BagReader(self.folder).messages(wanted):
            with self._blaming(message):
                step = decode(message)
                if not self.keeps(step.episode):
                    continue
                step.log_time = message.time
                key = step.episode, step.run
                if step.index in unfinished.get(key, ()):
                    yield self._run(skill, unfinished.pop(key))
                unfinished.setdefault(key, {})[step.index] = step
                if _is_complete(unfinished[key]):
                    yield self._run(skill, unfinished.pop(key), worlds, keep)
        for steps in unfinished.values():
            yield self._run(skill, steps)

    def outlines(self, skill: str) -> Iterator[tuple[RunOutline, int]]:
        """How each of `runs` went, and its number of steps. As a rule it reads nothing more."""
        topics = [
            topic for topic in self._followers if _skill_of(Channel(topic, ""), "steps") == skill
        ]
        with self._blaming(Channel(", ".join(topics), "")):
            found = [self._followers[topic].ends() for topic in topics]
        if len(found) == 1 and found[0] is not None:
            kept = (end for end in found[0] if self.keeps(end.episode))
            return ((self._outline(skill, end), end.steps) for end in kept)
        return ((run, len(run.ticks)) for run in (self.runs(skill) if found else ()))

    def _survey(self, reader: BagReader) -> str:
        """Returns the digest. A player or a converter keeps the order only within a topic."""
        digests: dict[str, Any] = defaultdict(hashlib.sha256)
        latched: set[bytes] = set()
        for message in reader.messages(_is_ours):
            topic, kind, _, data, _ = message
            if kind == messages.STEP_TYPE:
                self._followers[topic].add(message)
            elif data in latched:  # Every file of a bag repeats the specs.
                continue
            else:
                with self._blaming(message):
                    self._index(message)
                if kind == messages.TEXT_TYPE:
                    latched.add(data)
            digests[topic].update(len(data).to_bytes(8) + data)
        parts = sorted(digest.digest() for digest in digests.values())
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def _outline(self, skill: str, end: RunEnd) -> RunOutline:
        outcome, result = end.outcome, self.results.get(end.episode)
        if result and outcome.interrupted:
            # A skill's node only hears that its goal is canceled. The sequencer knows why.
            told = [run.outcome for run in result.skills if run.name == skill]
            outcome = told[end.run] if end.run < len(told) else outcome
        if is_unmarked(outcome) and result and result.success:  # A person has judged it since.
            outcome = result.outcome
        void = outcome.diverged or (result is not None and result.outcome.diverged)
        return RunOutline(end.episode, end.run, outcome, end.ended and not void, result)

    @contextmanager
    def _blaming(self, message: Channel | RawMessage) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise within(f"cannot read {message.topic} in {self.folder}", error) from error

    def _index(self, message: RawMessage) -> None:
        decoded = decode(message)
        if message.topic == _WORLD_SPEC.topic:
            world = messages.world_from_text(decoded.data)
            if (self.world or world) != world:
                raise InputError("a later part of it was recorded in another world")
            self.world = world
        elif skill := _skill_of(message, "spec"):
            spec = messages.spec_from_text(decoded.data)
            self.specs.setdefault(skill, spec).require_match(spec, "a later part of it")
        else:
            self.results[decoded.id] = messages.episode_from(decoded)
            if decoded.judged is None:
                self._judged_unstated.add(decoded.id)

    def _run(
        self,
        skill: str,
        by_index: dict[int, Any],
        worlds: WorldReader | None = None,
        keep_world: bool = False,
    ) -> RecordedRun:
        steps = [by_index[index] for index in sorted(by_index)]

        def column(name: str) -> Array:
            return np.array([getattr(step, name) for step in steps])

        def stamps(name: str, ticks: Array) -> dict[str, Array]:
            stated = [getattr(step, name) for step in steps]
            return unpack_stamps(spec, stated, ticks) if spec else {}

        spec, last = self.specs.get(skill), steps[-1]
        outcome, ended = messages.outcome_from(last.outcome), _is_complete(by_index)
        outline = self._outline(skill, RunEnd(last.episode, last.run, len(steps), outcome, ended))
        world = None
        if worlds and outline.complete and (keep_world or (spec and refer_to_world(spec, steps))):
            times = [step.log_time for step in steps]
            world = worlds.read(last.episode, [step.tick for step in steps], times)
            outline = replace(outline, complete=world is not None)
        # A reading is written only when it changes, so one lost step may hide a change.
        held = (world.observations, world.ticks.tolist()) if world else ({}, [])
        arrays = unpack_arrays(spec, steps, *held) if spec and last.index == len(steps) - 1 else {}
        return RecordedRun(
            **vars(outline),
            ticks=column("tick"),
            observations=column("observation"),
            actions=column("action"),
            rewards=column("reward"),
            next_observations=column("next_observation"),
            bag=self.identity,
            arrays={name: before for name, (before, _) in arrays.items()},
            next_arrays={name: after for name, (_, after) in arrays.items()},
            stamps=stamps("stamps", column("tick")),
            next_stamps=stamps("next_stamps", column("tick") + 1),
            world=world if keep_world else None,
            context=messages.context_from(steps[0]),
        )


def open_bags(paths: Iterable[Path]) -> list[Bag]:
    """The bags at or below `paths`, and those of the data sets among them, as those have them."""
    sources = list(paths)
    bags = [Bag(folder) for folder in locate_bags(sources)]
    if (curation := Curation.read(sources, bags)).data_sets:
        curation.apply(bags)
    return bags


def read_runs(
    paths: Iterable[Path],
    spec: SkillSpec,
    fit: Callable[[Bag], Iterator[RecordedRun]] | None = None,
) -> Iterator[RecordedRun]:
    """The complete runs of a skill in all bags at or below `paths`, checked against `spec`.

    Each path must hold some. A bag below it need not, since an idle recorder leaves an empty one.
    A bag that has lost a part is refused. One that a crash cut short gives what it has.

    Args:
        fit: Gives a bag's runs so that they fit `spec`, in place of the check.
    """
    fruitful: dict[Path, bool] = {}
    sources = list(paths)
    opened = {bag.folder.resolve(): bag for bag in open_bags(sources)}
    for path in sources:
        # A storage file is read with its folder if that is named too.
        places = (folder.resolve() for folder in locate_bags([path]))
        folders = [(opened.get(place) or opened[place.parent]).folder for place in places]
        others = set[str]()
        for folder in folders:
            if folder.resolve() in fruitful:
                continue
            bag, fruitful[folder.resolve()] = opened[folder.resolve()], False
            bag.require_whole()
            for warning in bag.warnings:
                _warn(warning)
            others |= bag.specs.keys() - {spec.skill}
            if spec.skill in bag.specs:
                if fit is None:
                    spec.require_match(bag.specs[spec.skill], f"the bag {folder}")
                for run in fit(bag) if fit else complete_runs(bag, spec.skill):
                    fruitful[folder.resolve()] = True
                    yield _sound(run, spec, folder)
        if not any(fruitful[folder.resolve()] for folder in folders):
            bags = [opened[folder.resolve()] for folder in folders]
            if any(bag.identity.data_sets and spec.skill in bag.specs for bag in bags):
                continue  # Its episodes may be dropped, or read from a copy.
            held = ", ".join(sorted(others))
            raise InputError(
                f"the bag {path} is empty: it holds no finished run of skill {spec.skill!r}"
                f"{held and f', only of {held}'}; record some with `run --record`, "
                "or convert standard topics with `bag import`"
            )
    if sources and not any(fruitful.values()):
        raise InputError(
            f"no finished run of skill {spec.skill!r} is left in {', '.join(map(str, sources))}; "
            "see its episodes with `bag list`, and take some in again with `bag drop --undo`"
        )


def recorded_spec(paths: Iterable[Path], skill: str | None = None) -> SkillSpec:
    """The spec that the bags state for `skill` or, by default, for the only skill in them."""
    specs = {name: spec for bag in open_bags(paths) for name, spec in bag.specs.items()}
    if skill is not None:
        require_choice("recorded skill", skill, specs)
        return specs[skill]
    if len(specs) != 1:
        held = f"the skills {', '.join(specs)}; name the procedure and one of them"
        raise InputError(f"the bags hold {held if specs else 'no skill; record or import one'}")
    return next(iter(specs.values()))


def summarize(path: Path) -> dict[str, Any]:
    """What the bags at or below `path` hold, in a form that fits JSON."""
    bags = open_bags([path])
    results = [result for bag in bags for result in bag.results.values()]
    skills: dict[str, Counter[str]] = {}
    partial: set[int] = set()
    counts: Counter[str] = Counter()
    for bag in bags:
        counts.update(bag.topics)
        for name in bag.specs:
            tally = skills.setdefault(name, Counter(runs=0, succeeded=0, partial=0, steps=0))
            for run, steps in bag.outlines(name):
                succeeded = run.complete and run.succeeded
                tally.update(runs=1, succeeded=succeeded, partial=not run.complete)
                tally.update(steps=steps)
                tally.update(interrupted=int(run.interrupted), by_hand=int(run.by_hand))
                if not run.complete or run.result is None:
                    partial.add(run.episode)
    return {
        "topics": dict(sorted(counts.items())),
        "types": dict(sorted(pair for bag in bags for pair in bag.types.items())),
        "episodes": len(results),
        "successes": sum(result.success for result in counted(results)),
        "unjudged": sum(not result.judged for result in counted(results)),
        "interrupted": sum(result.interrupted for result in results),
        "taken_over": sum(result.taken_over for result in results),
        "partial_episodes": len(partial),
        "skills": {name: dict(tally) for name, tally in skills.items()},
        "bags": [bag.identity.shareable() for bag in bags if bag.specs],
        "warnings": [warning for bag in bags for warning in bag.warnings],
    }


def complete_runs(bag: Bag, skill: str, world: bool = True) -> Iterator[RecordedRun]:
    """Warns of the others. `world` is as for `Bag.runs`."""
    partial = 0
    for run in bag.runs(skill, world=world):
        partial += not run.complete
        if run.complete:
            yield run
    if partial:
        lack = (
            "steps or their world" if bag.world and (world or bag.specs[skill].arrays) else "steps"
        )
        _warn(f"left out {partial} runs of {skill!r} in {bag.folder}, because they lack {lack}")


def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


def _skill_of(source: Channel | RawMessage, leaf: str) -> str | None:
    match = _SKILL_TOPIC.search(source.topic)
    return match[1] if match and match[2] == leaf else None


def _is_ours(channel: Channel) -> bool:
    is_spec = channel.type == messages.TEXT_TYPE and _skill_of(channel, "spec") is not None
    is_record = channel.type in (messages.STEP_TYPE, messages.EPISODE_TYPE)
    return is_spec or is_record or channel == _WORLD_SPEC


def _is_complete(by_index: dict[int, Any]) -> bool:
    last = by_index.get(len(by_index) - 1)
    ended = last is not None and (last.terminated or last.truncated)
    return bool(ended) and max(by_index) < len(by_index)


def _sound(run: RecordedRun, spec: SkillSpec, folder: Path) -> RecordedRun:
    if lacking := spec.arrays.keys() - run.arrays.keys():
        raise InputError(
            f"the bag {folder} lacks the topic of {spec.types[min(lacking)].source!r}, which "
            f"skill {spec.skill!r} saw; copy the bag with all of its topics"
        )
    columns = run.observations, run.actions, run.rewards, run.next_observations
    if not all(np.isfinite(column).all() for column in columns):
        raise InputError(
            f"the bag {folder} holds NaN or infinity in episode {run.episode}; "
            "fix the sensor or reward that gave it, and record again"
        )
    return run
