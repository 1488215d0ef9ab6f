"""The log of a serving stack: a line for each cycle, each failure and each change of model."""

import json
from collections.abc import Mapping
from typing import Any

from skill_nodes.evaluation.tally import cause_of_failure, is_setback
from skill_nodes.options.context import Episode, Model, SkillRun
from skill_nodes.options.orders import INDEX
from skill_nodes.options.result import EpisodeResult

_LONGEST_TEXT = 400


class CycleLog:
    """Writes to a node's `logger`. A cycle is one goal that the sequencer has not refused.

    Args:
        rate: Ticks per second.
    """

    def __init__(self, logger: Any, rate: float) -> None:
        self._logger, self._rate = logger, rate
        self._cycle, self._heard = 1, 0

    def follow(self, episode: Episode) -> None:
        """Tell of the skills that have failed since the last call."""
        for run in filter(is_setback, episode.runs[self._heard :]):
            self._logger.warning(f"cycle {self._cycle}: {failure_line(run, self._rate)}")
        self._heard = len(episode.runs)

    def refuse(self, arguments: str, reason: str) -> None:
        given = f" ({_as_sent(arguments)})" * bool(arguments)
        self._logger.warning(f"refused a goal{given}: {one_line(reason)}")

    def conclude(self, result: EpisodeResult, arguments: str) -> None:
        """`arguments` are the goal's, as they were sent."""
        details = [f"seed {result.seed}"]
        if arguments:
            details.append(_as_sent(arguments))
        models = {(run.name, run.model): None for run in result.skills}
        details += [f"{name}={model_name(each)}" for name, each in models if each and each.checksum]
        if failures := sum(map(is_setback, result.skills)):
            details.append(f"{failures} failed run{'s' * (failures > 1)}")
        line = (
            f"cycle {self._cycle} {_verdict(result)} after {result.ticks / self._rate:.2f} s "
            f"({', '.join(details)})"
        )
        if result.failed:
            cause = cause_of_failure(result).removeprefix("failed: ")
            self._logger.warning(f"{line}: {one_line(cause)}")
        else:
            self._logger.info(line + f": {one_line(result.outcome.text)}" * result.interrupted)
        self._cycle, self._heard = self._cycle + 1, 0


def failure_line(run: SkillRun, rate: float) -> str:
    details = [_shown(run.arguments)] if run.arguments else []
    if run.model and run.model.checksum:
        details.append(model_name(run.model))
    return (
        f"{run.name} {run.outcome.status.name.lower()} after {run.ticks / rate:.2f} s"
        + f" ({', '.join(details)})" * bool(details)
        + f": {one_line(run.outcome.text or 'no reason given')}"
    )


def model_name(model: Model) -> str:
    """With the start of its checksum, since a file may be overwritten."""
    short = model.checksum.rpartition(":")[2][:12]
    return one_line(model.file or "its script") + f"@{short}" * bool(short)


def one_line(text: str) -> str:
    """With escapes for all that could begin another line or steer a terminal, and cut short."""
    cut = text[:_LONGEST_TEXT] + "..." * (len(text) > _LONGEST_TEXT)
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in cut)


def _as_sent(arguments: str) -> str:
    return f"arguments {one_line(' '.join(arguments.split()))}"


def _shown(arguments: Mapping[str, Any]) -> str:
    """In a loop, its item says which run this was. The rest is in the cycle's own line."""
    items = {name: value for name, value in arguments.items() if name + INDEX in arguments}
    return one_line(json.dumps(items or arguments, ensure_ascii=False))


def _verdict(result: EpisodeResult) -> str:
    if result.interrupted:
        return "was interrupted"
    return "succeeded" if result.success else "failed" if result.judged else "ended unjudged"
