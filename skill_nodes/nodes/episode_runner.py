"""Asks a running sequencer for a number of episodes, says how they went, and ends."""

from typing import Any

from rclpy.action import ActionClient
from skill_interfaces import action, msg

from skill_nodes.errors import FaultError, InputError
from skill_nodes.evaluation.tally import not_counted, why_not_counted
from skill_nodes.nodes.process.node import LATCHED, StackNode, StoppedError, run_node
from skill_nodes.nodes.protocol.goals import GoalCall, raise_reported
from skill_nodes.nodes.protocol.recording import STATUS
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.recording.messages import episode_from

_CANCEL_PATIENCE = 2.0
"""How long a canceled goal gets to end, in s. Launch escalates after 5."""


class EpisodeRunner(StackNode):
    def __init__(self) -> None:
        super().__init__("episode_runner")
        # The sequencer needs `patience` to notice a dead node, and its report names the culprit.
        self._silence = 3 * self.patience
        self._written: Any = None
        self._steps = 0

    def work(self) -> None:
        count = self.setting("episodes", 1, "How many episodes to run")
        first = self.setting("seed", 0, "Episode i uses seed + i")
        recorded = self.setting("recorded", False, "Wait for a recorder, before and after")
        if count < 1 or first < 0:
            raise InputError("`episodes` must be at least 1, and `seed` at least 0")

        self._sequencer = ActionClient(self, action.RunProcedure, "sequencer/run")
        self.create_subscription(msg.RecorderStatus, STATUS, self._on_status, LATCHED)
        self.wait_for(self._sequencer.server_is_ready, "the sequencer")
        self.wait_for(lambda: self._written or not recorded, "the recorder")
        before, results = self._written, []

        for seed in range(first, first + count):
            results.append(result := self._run(seed))
            print(f"seed {seed}: {_verdict(result)}", flush=True)
        if recorded:
            self._wait_until_written(before.episodes + count, before.steps + self._steps)
            print(f"recorded to {self._written.bag}")
        print(_summary(results), flush=True)

    def _run(self, seed: int) -> EpisodeResult:
        call = GoalCall(self._sequencer, action.RunProcedure.Goal(seed=seed))
        while call.poll() is None:
            silent = self.silence.since(call.heard) > self._silence
            if self.stopping or silent:
                # The arm must not go on for a client that has left.
                call.cancel()
                self.spin_until(call.poll, _CANCEL_PATIENCE, stoppable=False)
                if self.stopping:
                    raise StoppedError
                raise FaultError(f"the sequencer has been silent for {self._silence:g} s")
            self.spin_once()
        raise_reported(call.result.error)
        self._steps += call.result.recordable_steps
        return episode_from(call.result.episode)

    def _wait_until_written(self, episodes: int, steps: int) -> None:
        def written() -> bool:
            return bool(self._written.episodes >= episodes and self._written.steps >= steps)

        if not self.spin_until(written, self._silence, stoppable=False):
            raise FaultError(f"the recorder has written {self._written.steps} of {steps} steps")

    def _on_status(self, status: Any) -> None:
        self._written = status


def _summary(results: list[EpisodeResult]) -> str:
    rated = counted(results)
    successes = sum(result.success for result in rated)
    summary = f"success {successes}/{len(rated)}"
    if unjudged := sum(not result.judged for result in rated):
        summary += f" ({unjudged} unjudged)"
    elif rated:
        summary += f" ({successes / len(rated):.0%})"
    return "; ".join(filter(None, [summary, not_counted(results)]))


def _verdict(result: EpisodeResult) -> str:
    if not result.counts:
        return why_not_counted(result)
    if result.failed:
        return f"failure {result.outcome.text}".rstrip()
    return "success" if result.success else "unjudged"


def main() -> None:
    run_node(EpisodeRunner)


if __name__ == "__main__":
    main()
