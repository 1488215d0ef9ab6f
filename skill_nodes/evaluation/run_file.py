"""The JSON that `run --json` prints and `report` reads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from skill_nodes.errors import InputError
from skill_nodes.evaluation.metrics import summaries
from skill_nodes.evaluation.replay import Replay
from skill_nodes.evaluation.tally import mean_score, success_rate
from skill_nodes.files import read_file
from skill_nodes.options.context import Model, SkillRun
from skill_nodes.options.interventions import ends_take_over
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.recording.first_release import infer_cause
from skill_nodes.versions import require_readable

FORMAT_VERSION = 1
MAX_BYTES = 256 << 20


class _Ended(msgspec.Struct, kw_only=True):
    outcome: Literal["unknown", "succeeded", "failed", "preempted"]
    truncated: bool
    text: str
    data: dict[str, Any]
    ticks: Annotated[int, msgspec.Meta(ge=0, le=2**62)]
    cause: (
        Literal["none", "interruption", "divergence", "take_over", "person", "unchecked"] | None
    ) = None

    def as_outcome(self) -> Outcome:
        status = Status[self.outcome.upper()]
        cause = Cause[self.cause.upper()] if self.cause else infer_cause(status, self.text)
        return Outcome(status, self.text, self.data, self.truncated, cause)


class _Skill(_Ended):
    name: str
    # The first release stated none of these.
    model: str | None = None
    model_file: str = ""
    arguments: dict[str, Any] = {}
    by_hand: bool = False

    def as_run(self) -> SkillRun:
        model = None if self.model is None else Model(self.model, self.model_file)
        outcome = self.as_outcome()
        by_hand = self.by_hand or ends_take_over(outcome)
        return SkillRun(self.name, outcome, self.ticks, model, self.arguments, by_hand)


class _Episode(_Ended):
    seed: int
    success: bool
    score: float
    skills: list[_Skill]
    judged: bool = True  # The first release, which did not say, saved simulated runs alone.
    metrics: dict[str, float] = {}


class _Run(msgspec.Struct):
    replay: Replay
    episodes: list[_Episode]
    rate: Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)] | None = None


class SavedRun(NamedTuple):
    """`rate` is in ticks per second of the world. The first release did not state it."""

    replay: Replay
    results: list[EpisodeResult]
    rate: float | None


def run_data(
    replay: Replay,
    results: Sequence[EpisodeResult],
    ticks_per_second: float,
    rate: float | None = None,
) -> dict[str, Any]:
    episodes = [
        {
            "seed": result.seed,
            "success": result.success,
            "judged": result.judged,
            "interrupted": result.interrupted,
            "taken_over": result.taken_over,
            "score": result.score,
            "metrics": result.metrics,
            **_outcome_data(result.outcome),
            "ticks": result.ticks,
            "final_qpos": result.final_qpos,
            "skills": [_skill_data(run) for run in result.skills],
        }
        for result in results
    ]
    rated = counted(results)
    unjudged = sum(not result.judged for result in rated)
    return {
        "format_version": FORMAT_VERSION,
        "success_rate": success_rate(results),
        "unjudged": unjudged,
        "interrupted": sum(result.interrupted for result in results),
        "taken_over": sum(result.taken_over for result in results),
        "mean_score": mean_score(results),
        "metrics": {name: each._asdict() for name, each in summaries(results).items()},
        "ticks_per_second": ticks_per_second,
        "rate": rate,
        "replay": msgspec.to_builtins(replay),
        "episodes": episodes,
    }


def read_run(path: Path) -> SavedRun:
    try:
        # From bytes, this also reads the BOM and the UTF-16 that Windows shells write.
        fields = json.loads(read_file(path, MAX_BYTES, kind="run"))
        version = msgspec.convert(fields, dict[str, Any]).get("format_version")
        if version is not None:
            require_readable(path, version, FORMAT_VERSION)
        run = msgspec.convert(fields, _Run)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not a run ({error}); save one with `skill-nodes run ... --json > FILE`"
        ) from error
    results = [_result(number, episode) for number, episode in enumerate(run.episodes)]
    return SavedRun(run.replay, results, run.rate)


def _result(number: int, episode: _Episode) -> EpisodeResult:
    outcome = episode.as_outcome()
    return EpisodeResult(
        id=number,
        seed=episode.seed,
        outcome=outcome,
        success=episode.success and not outcome.interrupted,
        score=episode.score,
        ticks=episode.ticks,
        skills=tuple(run.as_run() for run in episode.skills),
        final_qpos=(),
        judged=episode.judged,
        metrics=episode.metrics,
    )


def _skill_data(run: SkillRun) -> dict[str, Any]:
    return {
        "name": run.name,
        **_outcome_data(run.outcome),
        "ticks": run.ticks,
        "model": run.model and run.model.checksum,
        "model_file": run.model.file if run.model else "",
        "arguments": run.arguments,
        "by_hand": run.by_hand,
    }


def _outcome_data(outcome: Outcome) -> dict[str, Any]:
    return {
        "outcome": outcome.status.name.lower(),
        "truncated": outcome.truncated,
        "text": outcome.text,
        "data": outcome.data,
        "cause": outcome.cause.name.lower(),
    }
