"""A `Bed` whose world is the rail, which logs who drove it and when."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_interfaces import srv

from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import plan_nodes
from tests.faults.bed import Bed, Goal, running
from tests.faults.rail import LOG_VARIABLE, Tick

ENDLESS = 10**6
"""A distance that no goal reaches."""


class RailBed(Bed):
    def __init__(self, client: StackClient, log: Path) -> None:
        super().__init__(client)
        self._log, self._offset = log, 0
        self._ticks: list[Tick] = []

    def send(self, server: str, distance: int, **more) -> Goal:
        return super().send(server, distance=distance, **more)

    def reset(self) -> None:
        self.call(srv.Reset, "bridge/reset")

    def until_moving(self) -> None:
        seen = len(self.ticks())
        self.until(lambda: any(tick.run for tick in self.ticks()[seen:]), "the carriage to move")

    def until_still(self) -> None:
        seen = len(self.ticks())
        self.until(lambda: self.ticks()[seen:] and not self._ticks[-1].run, "the carriage to stop")

    def ticks(self) -> list[Tick]:
        """The world's own log since `forget`."""
        with self._log.open("rb") as log:
            log.seek(self._offset)
            lines = [line for line in log if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        self._ticks += [Tick(*json.loads(line)) for line in lines]
        return self._ticks

    def forget(self) -> None:
        super().forget()
        self.ticks().clear()


@contextmanager
def open_bed(procedure: str, folder: Path, patience: float) -> Iterator[RailBed]:
    """The log and the bag go into `folder`."""
    log = folder / "rail.log"
    log.touch()
    source = Path(__file__).with_name(f"{procedure}.yaml")
    plans = plan_nodes(source, record=folder / "bags" / "bag", realtime=True)
    with running(plans, patience, lambda _: ["env", f"{LOG_VARIABLE}={log}"]) as client:
        yield RailBed(client, log)
