"""From bags of standard topics to one bag of a skill's runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from skill_nodes.errors import InputError, within
from skill_nodes.options import Skill
from skill_nodes.options.context import Episode
from skill_nodes.options.result import conclude
from skill_nodes.options.world import Verdict
from skill_nodes.progress import ProgressBar
from skill_nodes.recording.capture import Capture, spec_messages
from skill_nodes.recording.importing.mapping import TopicMapping
from skill_nodes.recording.importing.replay import HOLE, SkillReplay, Span, marked_spans
from skill_nodes.recording.importing.series import stretches
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.timeline import Ticks, Timeline
from skill_nodes.recording.reader import find_bags
from skill_nodes.recording.storage.folder import METADATA
from skill_nodes.recording.writer import BagWriter, require_unused

_TOLERATED_SHARE = 0.2
"""Of the actions that are clipped, and of the motion that is lost."""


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
    """Write the runs of `skill` to the new bag `out`, which appears only once it is whole."""
    bags = find_bags(paths)
    for bag in bags:
        # A storage file that lies alone does not make its folder a bag.
        is_split = bag.is_file() and bag.with_name(METADATA).exists()
        if out.resolve().is_relative_to((bag.parent if is_split else bag).resolve()):
            raise InputError(f"{out} is inside the folder of the bag {bag}; choose one beside it")
    replay = SkillReplay(skill, mapping.hardware.world_spec())
    try:
        require_unused(out)
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
            with BagWriter(Path(scratch, "bag")) as writer:
                summary = _Importer(replay, mapping, writer).run(bags)
            writer.folder.replace(out)
    except OSError as error:
        problem = f"cannot create the bag {out}: {error.strerror}; choose another folder"
        raise InputError(problem) from error
    return summary


class _Importer:
    def __init__(self, replay: SkillReplay, mapping: TopicMapping, writer: BagWriter) -> None:
        self._skill, self._mapping, self._writer = replay.skill, mapping, writer
        self._replay, self._capture = replay, Capture([replay.skill])
        self._summary = ImportSummary()
        self._cut_short: Counter[str] = Counter()

    def run(self, bags: Sequence[Path]) -> ImportSummary:
        for message in spec_messages([self._skill]):
            self._writer.write(*message)
        with ProgressBar("importing", len(bags), "bag") as bar:
            for bag in bags:
                try:
                    self._import_bag(bag)
                except InputError as error:
                    raise within(f"cannot import {bag}", error) from error
                bar.advance()
        if not self._summary.episodes:
            raise InputError(f"there is nothing to import: {self._why_empty()}")
        return self._concluded()

    def _import_bag(self, bag: Path) -> None:
        signals = Signals(bag, self._mapping, self._skill.groups)
        timeline = Timeline(signals, self._skill.groups)
        self._summary.warnings += signals.warnings
        for span in marked_spans(signals, timeline.extent):
            if span.outcome is HOLE:
                self._summary.warnings.append(
                    f"{bag}: the episode from {span.start:.2f} s runs into a hole in the "
                    "recording, so it ends there without success"
                )
            if span.outcome.succeeded or self._mapping.episodes.keep == "all":
                ticks = timeline.ticks(span.start, span.end)
                self._summary.gaps += self._gaps(bag, ticks)
                self._import_episode(span, ticks)
            else:
                self._summary.skipped += 1

    def _gaps(self, bag: Path, ticks: Ticks) -> list[Gap]:
        rate = self._skill.spec.rate
        gaps = [
            Gap(str(bag), signal, round(float(ticks.times[gap.start]), 3), len(gap) / rate)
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
        for message in self._capture.take(result):
            self._writer.write(*message)
        summary.episodes += 1
        summary.successes += result.success
        summary.runs += len(episode.runs)
        summary.steps += sum(run.ticks for run in episode.runs)

    def _why_empty(self) -> str:
        summary, marks = self._summary, self._mapping.episodes
        if not summary.skipped:
            return f"{marks.active} is never true; correct `episodes` in the mapping"
        if silent := dict.fromkeys(gap.signal for gap in summary.gaps):
            return (
                f"every episode has gaps, in {', '.join(silent)}; "
                "if that is their normal rate, raise `stale_after` or the arm's `timeout`"
            )
        return (
            f"all {summary.skipped} episodes are shorter than a tick, left out by `keep`, or never "
            "meet the skill's start condition; check `episodes` in the mapping"
        )

    def _concluded(self) -> ImportSummary:
        summary, inverse = self._summary, self._replay.inverse
        summary.clipped_share = inverse.clipped / inverse.steps
        summary.lost_share = inverse.lost_share
        for reason, count in self._cut_short.items():
            summary.warnings.append(f"{count} successful episodes end without success: {reason}")
        if summary.clipped_share > _TOLERATED_SHARE:
            raise InputError(
                f"{summary.clipped_share:.0%} of the actions lie beyond the skill's bounds; if the "
                "commands are not in m/s and rad/s, set `arm: {scale: FACTOR}` in the mapping, or "
                "else widen the skill's action space"
            )
        if summary.lost_share > _TOLERATED_SHARE:
            raise InputError(
                f"the skill's actions cannot express {summary.lost_share:.0%} of the recorded "
                "motion; check `frame` and `joints` under `arm`, or give the skill more actions"
            )
        return summary
