"""From a skill's recorded runs to a data set."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import SkillSpec
from skill_nodes.recording.curation import locate_bags
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.recording.episodes import RecordedRun, read_runs, recorded_spec
from skill_nodes.recording.lerobot.features import ObservationFeatures
from skill_nodes.recording.lerobot.info import ACTION, DONE, REWARD, STATE, SUCCESS, Feature
from skill_nodes.recording.lerobot.reader import MAX_TASK_CHARACTERS
from skill_nodes.recording.lerobot.supplement import RunSegment, SupplementWriter
from skill_nodes.recording.lerobot.writer import DatasetWriter
from skill_nodes.recording.new_folder import new_folder

_ENVIRONMENT_STATE = "observation.environment_state"
_FLAG = Feature("bool", (1,), None)


@dataclass
class ExportSummary:
    """What was written.

    Attributes:
        episodes: Of the data set. More than `runs` where steps were left out in real time.
        failed: The data set's episodes whose run or whole procedure is known to have failed.
    """

    skill: str
    runs: int = 0
    episodes: int = 0
    frames: int = 0
    failed: list[int] = field(default_factory=list)


def export_dataset(
    bags: Sequence[Path],
    out: Path,
    skill: Skill | None = None,
    task: str | None = None,
    lossy: bool = False,
) -> ExportSummary:
    """Write the runs of a skill to the new folder `out`, which appears only once whole.

    Args:
        skill: A prepared one, whose present view is derived. By default the bags' only skill,
            as it was recorded.
        task: Says in words what the skill does. By default a run's argument `task`, or its name.
        lossy: Makes the videos far smaller, and changes their pixels a little.
    """
    if task is not None and not 0 < len(task) <= MAX_TASK_CHARACTERS:
        raise InputError(f"--task takes 1 to {MAX_TASK_CHARACTERS:,} characters")
    for bag in locate_bags(bags):
        if out.resolve().is_relative_to(bag.resolve()):
            raise InputError(f"{out} is inside the folder of the bag {bag}; choose one beside it")
    spec = skill.spec if skill else recorded_spec(bags)
    runs = derive_runs(bags, skill) if skill else read_runs(bags, spec)
    seen, summary = ObservationFeatures(spec), ExportSummary(spec.skill)
    features = _all_features(spec, seen)
    with (
        new_folder(out) as root,
        DatasetWriter(root, spec.robot, spec.rate, features, lossy) as dataset,
        closing(SupplementWriter(root, spec, seen.features)) as supplement,
    ):
        for run in runs:
            before = seen.columns(run.observations, run.arrays)
            after = seen.columns(run.next_observations, run.next_arrays)
            done = np.arange(len(run.actions)) == len(run.actions) - 1
            columns = before | {
                _ENVIRONMENT_STATE: run.observations,
                ACTION: run.actions,
                REWARD: run.rewards,
                DONE: done,
                SUCCESS: done & (run.succeeded and not _failed(run)),
            }
            for steps in _unbroken(run):
                if _failed(run):
                    summary.failed.append(dataset.episodes)
                frames = {key: columns[key][steps] for key in features}
                dataset.add(frames, task or _task(run, spec))
                final = {key: values[steps.stop - 1] for key, values in after.items()}
                supplement.add(_segment(run, steps), final)
            summary.runs += 1
        dataset.finish()
    summary.episodes, summary.frames = dataset.episodes, dataset.frames
    return summary


def _all_features(spec: SkillSpec, seen: ObservationFeatures) -> dict[str, Feature]:
    features = dict(seen.features)
    # Without a camera, policies such as ACT and diffusion insist on this feature.
    if STATE in features and not any(feature.is_picture for feature in features.values()):
        features[_ENVIRONMENT_STATE] = features[STATE]
    action = Feature("float64", (len(spec.action.names),), list(spec.action.names))
    reward = Feature("float64", (1,), None)
    return features | {ACTION: action, REWARD: reward, DONE: _FLAG, SUCCESS: _FLAG}


def _unbroken(run: RecordedRun) -> Iterator[slice]:
    """The stretches in which each step begins where the last ended, as a data set's frames do."""
    joined = np.diff(run.ticks) == 1
    pairs = [(run.observations, run.next_observations)]
    pairs += [(run.stamps[name], run.next_stamps[name]) for name in run.stamps]
    for before, after in pairs:
        joined &= (before[1:] == after[:-1]).all(axis=tuple(range(1, before.ndim)))
    for name, before in run.arrays.items():  # Row by row, as images may not fit into memory.
        joined &= np.fromiter(map(np.array_equal, before[1:], run.next_arrays[name]), bool)
    breaks = (np.flatnonzero(~joined) + 1).tolist()
    return (slice(*ends) for ends in pairwise([0, *breaks, len(run.ticks)]))


def _segment(run: RecordedRun, steps: slice) -> RunSegment:
    is_last = steps.stop == len(run.ticks)
    return RunSegment(
        episode=int(run.episode),
        run=int(run.run),
        index=steps.start,
        tick=int(run.ticks[steps.start]),
        steps=steps.stop - steps.start,
        stamps={
            name: [*stamps[steps].tolist(), float(run.next_stamps[name][steps.stop - 1])]
            for name, stamps in run.stamps.items()
        },
        context=None if steps.start else run.context,
        outcome=run.outcome if is_last else None,
        result=run.result if is_last else None,
    )


def _failed(run: RecordedRun) -> bool:
    undecided = run.left_open or run.interrupted
    return not (run.succeeded or undecided) or bool(run.result and run.result.failed)


def _task(run: RecordedRun, spec: SkillSpec) -> str:
    runs = [each for each in (run.result.skills if run.result else ()) if each.name == spec.skill]
    task = runs[run.run].arguments.get("task") if run.run < len(runs) else None
    return task if isinstance(task, str) and 0 < len(task) <= MAX_TASK_CHARACTERS else spec.skill
