"""Asks a running sequencer for a number of episodes, says how they went, and ends."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from std_srvs.srv import Trigger

from skill_nodes.errors import FaultError, InputError, SkillNodesError
from skill_nodes.evaluation.tally import not_counted, why_not_counted
from skill_nodes.nodes.process.launcher import line_to_launcher
from skill_nodes.nodes.process.node import POLL_PERIOD, StackNode, StoppedError, run_node
from skill_nodes.nodes.protocol.page_link import FINISH, TAKE_REQUEST
from skill_nodes.nodes.protocol.sequencer_client import SequencerClient
from skill_nodes.options.result import EpisodeResult, counted
from skill_nodes.runtime.state import FRAME_PERIOD

_CANCEL_PATIENCE = 2.0
"""How long a canceled goal gets to end, in s. Launch escalates after 5."""
_VIEWER_PATIENCE = 60.0
_LAST_FRAME_PATIENCE = 10.0


class EpisodeRunner(StackNode):
    """The client of launch files and, through its public methods, of the `ros` runtime."""

    def __init__(self) -> None:
        super().__init__("episode_runner")
        self._recorded = self.setting("recorded", False, "Wait for a recorder, before and after")
        # The sequencer needs `patience` to notice a dead node, and its report names the culprit.
        self._client = SequencerClient(self, self._spin, self.silence, 3 * self.patience)
        self._episodes = 0

    def work(self) -> None:
        on_request = self.setting("on_request", False, "Set by `run`, which asks for each episode")
        if on_request and (line := line_to_launcher()):
            self._answer(line)
        else:
            self._run_all()

    def wait_until_ready(self, timeout: float = math.inf, view: bool = False) -> None:
        """The nodes get `timeout` s to start. With `view`, the live page is one of them."""
        give_up = time.monotonic() + timeout

        def wait_for(ready: Callable[[], object], what: str) -> None:
            self.wait_for(lambda: ready() or time.monotonic() > give_up, what)
            if not ready():
                raise FaultError(f"gave up waiting for {what} to start after {timeout:g} s")

        wait_for(self._client.is_ready, "the sequencer")
        wait_for(lambda: self._client.recorded or not self._recorded, "the recorder")
        self._before = self._client.recorded
        names = (TAKE_REQUEST, FINISH) if view else ()
        self._page = {name: self.create_client(Trigger, name) for name in names}
        for service in self._page.values():
            wait_for(service.service_is_ready, "the live page")

    def run(self, seed: int, arguments: Mapping[str, Any] | None = None) -> EpisodeResult:
        call = self._client.begin(seed, arguments)
        try:
            result = self._client.finish(call)
        except StoppedError:
            # The arm must not go on for a client that has left.
            call.cancel()
            self.spin_until(call.poll, _CANCEL_PATIENCE, stoppable=False)
            raise
        self._episodes += 1
        return result

    def wait_until_recorded(self) -> None:
        episodes, steps = self._episodes, self._client.recordable_steps
        self._client.wait_until_recorded(
            self._before.episodes + episodes, self._before.steps + steps
        )

    def take_request(self) -> str:
        return str(self._ask_page(TAKE_REQUEST).message)

    def show_end(self) -> None:
        give_up = time.monotonic() + _LAST_FRAME_PATIENCE
        while time.monotonic() < give_up and not self._ask_page(FINISH).success:
            self.spin_for(FRAME_PERIOD)

    def _run_all(self) -> None:
        count = self.setting("episodes", 1, "How many episodes to run")
        first = self.setting("seed", 0, "Episode i uses seed + i")
        if count < 1 or first < 0:
            raise InputError("`episodes` must be at least 1, and `seed` at least 0")
        self.wait_until_ready()
        results = []
        for seed in range(first, first + count):
            results.append(result := self.run(seed))
            print(f"seed {seed}: {_verdict(result)}", flush=True)
        if self._recorded:
            self.wait_until_recorded()
            print(f"recorded to {self._client.recorded.bag}")
        print(_summary(results), flush=True)

    def _answer(self, line: Connection) -> None:
        """Call the methods that the launcher names, until it leaves."""
        with suppress(EOFError, ConnectionError):
            while not self.stopping:
                if not line.poll(POLL_PERIOD):
                    self.catch_up()
                    continue
                method, *arguments = line.recv()
                try:
                    line.send(getattr(self, method)(*arguments))
                except SkillNodesError as error:
                    line.send(error)

    def _ask_page(self, name: str) -> Any:
        answer = self._page[name].call_async(Trigger.Request())
        self._client.wait_until(answer.done, "the live page", _VIEWER_PATIENCE)
        return answer.result()

    def _spin(self) -> None:
        if self.stopping:
            raise StoppedError
        self.spin_once()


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
