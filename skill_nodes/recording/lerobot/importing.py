"""From a data set to a bag of one skill's runs. No value is converted or resampled."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from skill_nodes.errors import InputError, within
from skill_nodes.options.context import Context, Episode, Model, SkillRun
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.spec import Observation, SkillSpec
from skill_nodes.options.step import Step
from skill_nodes.progress import ProgressBar
from skill_nodes.recording import messages
from skill_nodes.recording.curation import UNMARKED
from skill_nodes.recording.lerobot import supplement
from skill_nodes.recording.lerobot.features import ObservationFeatures
from skill_nodes.recording.lerobot.foreign import ForeignView
from skill_nodes.recording.lerobot.info import (
    ACTION,
    DONE,
    REWARD,
    SUCCESS,
    Feature,
    damaged,
    require_within_limits,
)
from skill_nodes.recording.lerobot.reader import DatasetFrame, DatasetReader, Frames
from skill_nodes.recording.new_folder import new_folder
from skill_nodes.recording.steps import StepPacker
from skill_nodes.recording.writer import BagWriter

_MAX_TASKS_NAMED = 10


@dataclass
class DatasetImport:
    """What was written, and what was not.

    Attributes:
        steps: One for each frame of the data set.
        left_out: Why, for each feature that the bag lacks.
    """

    skill: str
    episodes: int = 0
    successes: int = 0
    unjudged: int = 0
    runs: int = 0
    steps: int = 0
    left_out: dict[str, str] = field(default_factory=dict)


class _Sight(NamedTuple):
    """An observation, and when each part of it was measured."""

    values: Observation
    stamps: dict[str, float]


def import_dataset(
    root: Path,
    out: Path,
    skill: SkillSpec | None = None,
    *,
    skill_has_units: bool = False,
    images: bool = True,
) -> DatasetImport:
    """Write the data set at `root` to the new bag `out`, which appears only once it is whole.

    Args:
        skill: The skill that it demonstrates, and must fit. Without one it gives its own spec.
        skill_has_units: That skill works in SI units, as those of an arm do.
        images: Whether to read the cameras of a data set that other software wrote.
    """
    if out.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{out} is inside the data set {root}; choose a folder beside it")
    with new_folder(out) as draft, BagWriter(draft) as bag:
        try:
            dataset = DatasetReader(root)
            if exported := supplement.read_spec(root):
                if not images:
                    raise InputError("it was exported with its spec, so leave out --no-images")
                if skill:
                    skill.require_match(exported, "it")
                    exported = replace(exported, skill=skill.skill)
                return _restore(dataset, _RunWriter(bag, exported))
            if skill and skill_has_units:
                raise InputError(
                    f"it states no units, and skill {skill.skill!r} works in an arm's SI units; "
                    "leave out the procedure and the skill, to import its values as they are"
                )
            view = ForeignView(dataset, skill, images)
            return _adopt(dataset, view, _RunWriter(bag, view.spec))
        except InputError as error:
            raise within(f"cannot import {root}", error) from error
        except OSError as error:
            raise InputError(f"cannot read {error.filename or root}: {error.strerror}") from error


class _RunWriter:
    def __init__(self, bag: BagWriter, spec: SkillSpec) -> None:
        self.spec, self.summary = spec, DatasetImport(spec.skill)
        self._bag, self._packer = bag, StepPacker(spec)
        self._low, self._high = np.array(spec.action.low), np.array(spec.action.high)
        self._concluded: set[int] = set()
        bag.write(messages.spec_topic(spec.skill), messages.encode_spec(spec))

    def read(self, dataset: DatasetReader, keys: Collection[str]) -> Iterator[Frames]:
        """The episodes of `dataset`, if the bag will have room for them."""
        frame = sum(dataset.info.features[key].nbytes for key in keys)
        info = dataset.info
        require_within_limits(info.total_episodes, info.total_frames, frame)
        needed, free = frame * info.total_frames, shutil.disk_usage(self._bag.folder).free
        if needed > free:
            raise InputError(
                f"it unpacks to {needed >> 20:,} MiB, and the disk has {free >> 20:,} free; "
                "make room, or leave out its cameras with --no-images"
            )
        with ProgressBar("importing", len(dataset.episodes), "episode") as bar:
            for frames in dataset.read(keys):
                yield frames
                bar.advance()

    def step(
        self,
        context: Context,
        index: int,
        frame: DatasetFrame,
        before: _Sight,
        after: _Sight,
        outcome: Outcome | None,
    ) -> None:
        """Write the step that begins at the present tick of `context`'s episode, and move on."""
        step = Step(
            context=context,
            index=index,
            tick=context.episode.tick,
            observation=self._typed(before.values),
            action=self._bounded(_exactly(ACTION, frame.values[ACTION], "float64")),
            reward=float(frame.values[REWARD].item()) if REWARD in frame.values else 0.0,
            next_observation=self._typed(after.values),
            parent_observation={},
            command={},
            next_parent_observation={},
            outcome=outcome,
            stamps=self._by_source(before.stamps),
            next_stamps=self._by_source(after.stamps),
        )
        topic = messages.steps_topic(self.spec.skill)
        self._bag.write(topic, messages.encode_step(step, self._packer))
        context.episode.tick += 1
        self.summary.steps += 1
        self.summary.runs += outcome is not None

    def conclude(self, result: EpisodeResult) -> None:
        if result.id not in self._concluded:
            self._concluded.add(result.id)
            self._bag.write(messages.EPISODES, messages.encode_episode(result))
            self.summary.episodes += 1
            self.summary.successes += result.success
            self.summary.unjudged += not result.judged

    def _typed(self, values: Observation) -> Observation:
        types = self.spec.types
        return {name: _exactly(name, values[name], kind.dtype) for name, kind in types.items()}

    def _by_source(self, stamps: dict[str, float]) -> dict[str, float]:
        types = self.spec.types
        return {types[name].source: stamp for name, stamp in stamps.items() if types[name].source}

    def _bounded(self, action: NDArray[Any]) -> NDArray[Any]:
        allowed = self.spec.action
        beyond = (action < self._low) | (action > self._high)
        if (wrong := beyond | (action != allowed.rounded(action))).any():
            raise InputError(
                f"an action has {allowed.names[wrong.argmax()]} at {action[wrong.argmax()]:g}, "
                f"but skill {self.spec.skill!r} takes {allowed}; name a skill that fits"
            )
        return action


def _restore(dataset: DatasetReader, writer: _RunWriter) -> DatasetImport:
    """Import what `bag export` wrote."""
    spec, seen = writer.spec, ObservationFeatures(writer.spec)
    features = seen.features | {
        ACTION: Feature("float64", (len(spec.action.names),)),
        REWARD: Feature("float64", (1,)),
    }
    for key, feature in features.items():
        found = dataset.info.features.get(key)
        if found is None or found.array_shape != feature.shape:
            raise supplement.outdated(f"{key} is gone, or has another shape")
    if dataset.info.fps != spec.rate:
        raise supplement.outdated(f"it has {dataset.info.fps:g} fps, and had {spec.rate:g}")
    segments = supplement.read_segments(dataset.root, seen.features, len(dataset.episodes))
    due: tuple[int, int, int] | None = None
    for number, frames in enumerate(writer.read(dataset, features)):
        segment, final = next(segments)
        if segment.steps != dataset.episodes[number].length:
            raise supplement.outdated(f"episode {number} had {segment.steps} frames")
        place = segment.episode, segment.run, segment.index
        lengths = {name: len(stamps) - 1 for name, stamps in segment.stamps.items()}
        if place != (due or (*place[:2], 0)) or lengths != dict.fromkeys(spec.types, segment.steps):
            raise damaged(supplement.FOLDER, f"it does not describe episode {number}")
        due = None if segment.outcome else (*place[:2], segment.index + segment.steps)
        context = segment.starting_context()
        for index, (frame, following) in enumerate(_with_next(frames)):
            last = following.values if following else final
            before = _Sight(seen.observation(frame.values), segment.stamps_at(index))
            after = _Sight(seen.observation(last), segment.stamps_at(index + 1))
            outcome = None if following else segment.outcome
            writer.step(context, segment.index + index, frame, before, after, outcome)
        if segment.result:
            writer.conclude(segment.result)
    if due:
        raise damaged(supplement.FOLDER, "the last run has no outcome")
    return writer.summary


def _adopt(dataset: DatasetReader, view: ForeignView, writer: _RunWriter) -> DatasetImport:
    """Import what other software wrote."""

    def sight(frame: DatasetFrame) -> _Sight:
        values = {name: frame.values[key] for name, key in view.keys.items()}
        return _Sight(values, {name: frame.times[key] for name, key in view.keys.items()})

    for seed, frames in enumerate(writer.read(dataset, {ACTION, *view.keys.values(), *view.marks})):
        episode, tasks, sums = Episode(seed), dict[str, None](), dict.fromkeys(view.marks, 0.0)
        context, outcome = Context(episode), Outcome()
        for index, (frame, following) in enumerate(_with_next(frames)):
            tasks[frame.task] = None
            sums = {key: total + frame.values[key].item() for key, total in sums.items()}
            outcome = outcome if following else _outcome(sums)
            # Nothing was recorded after the last frame, so it stays, with its own time stamps.
            after = sight(following or frame)
            writer.step(context, index, frame, sight(frame), after, None if following else outcome)
        task = {"task": "; ".join(list(tasks)[:_MAX_TASKS_NAMED])}
        run = SkillRun(view.spec.skill, outcome, episode.tick, Model(), task)
        writer.conclude(
            EpisodeResult(
                id=episode.id,
                seed=seed,
                outcome=outcome,
                success=outcome.succeeded,
                score=sums.get(REWARD, float(outcome.succeeded)),
                ticks=episode.tick,
                skills=(run,),
                final_qpos=(),
                judged=SUCCESS in sums,
            )
        )
    writer.summary.left_out = view.left_out
    return writer.summary


def _outcome(marks: dict[str, float]) -> Outcome:
    """From the sum of each mark over an episode."""
    if SUCCESS not in marks:
        return Outcome.interruption("the recording ended")
    if marks[SUCCESS]:
        return Outcome.success("the data set marks it as a success")
    return Outcome(UNMARKED.status, UNMARKED.text, truncated=not marks.get(DONE))


def _with_next(frames: Frames) -> Iterator[tuple[DatasetFrame, DatasetFrame | None]]:
    frame = next(frames, None)
    while frame is not None:
        following = next(frames, None)
        yield frame, following
        frame = following


def _exactly(name: str, values: NDArray[Any], dtype: str) -> NDArray[Any]:
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
        if not np.array_equal(converted.astype(values.dtype), values):
            raise InputError(f"{name!r} has values that {dtype} cannot hold; remove that feature")
    return converted
