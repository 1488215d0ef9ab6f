"""From recordings of other programs to one bag of a skill's runs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from skill_nodes.errors import InputError, within
from skill_nodes.options import Skill
from skill_nodes.options.compliant import COMPLIANCE
from skill_nodes.options.context import Episode
from skill_nodes.options.requests import JOINT_EFFORTS
from skill_nodes.options.result import conclude
from skill_nodes.options.world import Verdict
from skill_nodes.progress import ProgressBar
from skill_nodes.recording.capture import Capture, spec_messages
from skill_nodes.recording.importing.bags.reading import read_signals
from skill_nodes.recording.importing.bags.topics import find_recordings
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.replay import HOLE, SkillReplay, Span, marked_spans
from skill_nodes.recording.importing.sense import arm, gripper
from skill_nodes.recording.importing.sense.following import UnexplainedMotionError
from skill_nodes.recording.importing.series import Mask, stretches
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.timeline import Ticks, Timeline
from skill_nodes.recording.new_folder import new_folder
from skill_nodes.recording.recording import Preamble, Recording, Take
from skill_nodes.recording.storage.folder import METADATA
from skill_nodes.robots.hardware.sensor_sections import EXAMPLES

SignalSource = Callable[[Sequence[str]], Signals]
"""Reads one recording, with the commands of the given actuator groups."""
_TOLERATED_SHARE = 0.2
"""Of the actions that are clipped, and of the motion that is lost."""
_CAUSES_SHOWN = 3


@dataclass(frozen=True)
class Gap:
    """A silence inside an episode. `start` counts from the first mapped message; both are in s."""

    bag: str
    signal: str
    start: float
    duration: float


@dataclass
class ImportSummary:
    """What was written, and what was not.

    Attributes:
        runs: More than `episodes` where gaps divide them.
        skipped: Episodes that gave no step, or that `keep` left out.
        clipped_share: Of the steps, those whose action lay beyond the skill's bounds.
        lost_share: Of the recorded motion, the part that the skill's actions cannot express.
    """

    episodes: int = 0
    successes: int = 0
    runs: int = 0
    steps: int = 0
    skipped: int = 0
    clipped_share: float = 0.0
    lost_share: float = 0.0
    gaps: list[Gap] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def import_bags(
    skill: Skill, mapping: TopicMapping, paths: Sequence[Path], out: Path
) -> ImportSummary:
    """`import_signals` for the ROS 2 and ROS 1 bags at or below `paths`."""
    bags = find_recordings(paths)
    for bag in bags:
        # A storage file that lies alone does not make its folder a bag.
        is_split = bag.is_file() and bag.with_name(METADATA).exists()
        if out.resolve().is_relative_to((bag.parent if is_split else bag).resolve()):
            raise InputError(f"{out} is inside the folder of the bag {bag}; choose one beside it")
    sources = {str(bag): partial(read_signals, bag, mapping) for bag in bags}
    return import_signals(skill, mapping, sources, out)


def import_signals(
    skill: Skill, mapping: TopicMapping, sources: Mapping[str, SignalSource], out: Path
) -> ImportSummary:
    """Write the runs of `skill` to the new bag `out`, which appears only once it is whole.

    `sources` are by the name that messages give them, and are read one at a time.
    """
    replay = _replay_of(skill, mapping)
    with new_folder(out) as draft, Recording(draft) as writer:
        return _Importer(replay, mapping, writer).run(sources)


def _replay_of(skill: Skill, mapping: TopicMapping) -> SkillReplay:
    world = mapping.hardware.world_spec()
    for name in sorted(skill.subtask.requested_sensors() - world.types.keys()):
        raise InputError(
            f"skill {skill} needs {name!r}; add `sensors: {{{name}: {EXAMPLES[name]}}}` to the "
            "mapping, or to its hardware profile"
        )
    try:
        replay = SkillReplay(skill, world)
    except InputError as error:
        unmapped = (name for name in mapping.declared if name not in world.types)
        needed = [name for name in unmapped if repr(name) in str(error)]
        if not needed:
            raise
        raise InputError(
            f"skill {skill} needs the task's sensor {needed[0]!r}; name its topic in the mapping, "
            f"with `sensors: {{{needed[0]}: TOPIC}}`"
        ) from error
    if COMPLIANCE in skill.groups and mapping.arm.mode == "measured":
        raise InputError(
            f"skill {skill} is compliant, and a measured motion does not show how hard the tool "
            "was told to press; name the topic of the commands under `arm` in the mapping"
        )
    return replay


class _Importer:
    def __init__(self, replay: SkillReplay, mapping: TopicMapping, writer: Recording) -> None:
        self._skill, self._mapping, self._writer = replay.skill, mapping, writer
        self._replay, self._capture = replay, Capture([replay.skill])
        self._summary = ImportSummary()
        self._cut_short: Counter[str] = Counter()
        self._doubts: list[str] = []
        self._followed: list[Mask] = []
        self._unexplained: list[tuple[str, float, UnexplainedMotionError]] = []

    def run(self, sources: Mapping[str, SignalSource]) -> ImportSummary:
        self._writer.describe(Preamble(self._replay.world, spec_messages([self._skill])))
        with ProgressBar("importing", len(sources), "bag") as bar:
            for bag, read in sources.items():
                try:
                    self._import(bag, read(self._skill.groups))
                except InputError as error:
                    raise within(f"cannot import {bag}", error) from error
                bar.advance()
        self._judge_unexplained()
        if not self._summary.episodes:
            raise InputError(f"there is nothing to import: {self._why_empty()}")
        return self._concluded()

    def _import(self, bag: str, signals: Signals) -> None:
        timeline = Timeline(signals, self._mapping, self._skill.groups)
        for span in marked_spans(signals, self._mapping.episodes, timeline.extent):
            if span.outcome is HOLE:
                self._summary.warnings.append(
                    f"{bag}: the episode from {span.start:.2f} s runs into a hole in the "
                    "recording, so it ends there without success"
                )
            if span.outcome.succeeded or self._mapping.episodes.keep == "all":
                try:
                    ticks = timeline.ticks(span.start, span.end)
                except UnexplainedMotionError as error:
                    # Its traceback would keep the whole bag in memory.
                    self._unexplained.append((bag, span.start, error.with_traceback(None)))
                    self._summary.skipped += 1
                    continue
                self._summary.gaps += self._gaps(bag, ticks)
                self._doubts += ticks.doubts
                self._import_episode(span, ticks)
            else:
                self._summary.skipped += 1
        self._followed += timeline.followed
        self._summary.warnings += signals.warnings
        self._summary.warnings += [f"{bag}: {note}" for note in dict.fromkeys(timeline.notes)]

    def _judge_unexplained(self) -> None:
        """The fault is an episode's own if as many others show the mapping to be right."""
        against = np.sum([error.suspects for _, _, error in self._unexplained], axis=0)
        upheld = np.sum(self._followed, axis=0) >= against
        for bag, start, error in self._unexplained:
            episode = f"the episode from {start:.2f} s"
            if not upheld[error.suspects].all():
                raise within(f"cannot import {bag}", InputError(f"in {episode}, {error}"))
            self._summary.warnings.append(
                f"{bag}: left out {episode}: its commands do not explain its motion, though those "
                "of other episodes do"
            )

    def _gaps(self, bag: str, ticks: Ticks) -> list[Gap]:
        rate = self._skill.spec.rate
        gaps = [
            Gap(bag, signal, round(float(ticks.times[gap.start]), 3), len(gap) / rate)
            for signal, missing in ticks.missing.items()
            for gap in stretches(missing)
        ]
        return sorted(gaps, key=lambda gap: gap.start)

    def _import_episode(self, span: Span, ticks: Ticks) -> None:
        summary = self._summary
        episode = Episode(seed=summary.episodes + summary.skipped)
        outcome = self._replay.play(ticks, span.outcome, episode)
        if outcome is None:
            summary.skipped += 1
            return
        if span.outcome.succeeded and not outcome.succeeded:
            self._cut_short[outcome.text] += 1
        verdict = Verdict(span.outcome.succeeded if self._mapping.episodes.success else None)
        result = conclude(episode, episode.tick, outcome, verdict, ())
        self._writer.add(Take(result.id, self._replay.played, self._capture.take(result)))
        summary.episodes += 1
        summary.successes += result.success
        summary.runs += len(episode.runs)
        summary.steps += sum(run.ticks for run in episode.runs)

    def _why_empty(self) -> str:
        summary, marks = self._summary, self._mapping.episodes
        if not summary.skipped:
            return f"{marks.active} is never true; correct `episodes` in the mapping"
        if self._doubts:
            return self._doubts[0]
        if summary.gaps:
            silent = ", ".join(dict.fromkeys(gap.signal for gap in summary.gaps))
            longest = max(summary.gaps, key=lambda gap: gap.duration)
            slow = f"if it is just that slow, set `{self._patience(longest)}`"
            causes = [*summary.warnings[-_CAUSES_SHOWN:], slow]
            return f"every episode has gaps, in {silent}; {'; '.join(causes)}"
        return (
            f"all {summary.skipped} episodes are shorter than a tick, left out by `keep`, or never "
            "meet the skill's start condition; check `episodes` in the mapping"
        )

    def _patience(self, gap: Gap) -> str:
        """The mapping line with which a silence as long as `gap` is none."""
        seconds = f"{gap.duration + self._mapping.arm.timeout:.2f}"
        if gap.signal == self._mapping.hardware.arm.topic:
            return f"arm: {{timeout: {seconds}}}"
        for name, topic in self._mapping.hardware.sensors.topics.items():
            if topic == gap.signal:
                return f"sensors: {{{name}: {{topic: {topic}, stale_after: {seconds}}}}}"
        sensor = {arm.NAME: "arm", JOINT_EFFORTS: "arm", gripper.NAME: "gripper"}.get(
            gap.signal, "objects"
        )
        return f"stale_after: {{{sensor}: {seconds}}}"

    def _concluded(self) -> ImportSummary:
        summary, inverse = self._summary, self._replay.inverse
        summary.clipped_share = inverse.clipped / inverse.steps
        summary.lost_share = inverse.lost_share
        for reason, count in self._cut_short.items():
            summary.warnings.append(f"{count} successful episodes end without success: {reason}")
        if summary.clipped_share > _TOLERATED_SHARE:
            raise InputError(
                f"{summary.clipped_share:.0%} of the actions lie beyond the skill's bounds, so the "
                "skill cannot move as the arm did; widen its action space, or record slower motion"
            )
        if summary.lost_share > _TOLERATED_SHARE:
            raise InputError(
                f"the skill's actions cannot express {summary.lost_share:.0%} of the recorded "
                "motion; give the skill the actions that the operator used"
            )
        return summary
