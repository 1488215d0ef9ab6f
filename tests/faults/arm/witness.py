"""The stand-in driver, with a log of what its physics really did."""

import sys
import time
from pathlib import Path

import numpy as np

from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.process.node import run_node
from skill_nodes.nodes.stand_in_driver import StandInDriver

JOINTS = 7
STEP = np.dtype(
    [
        ("time", float),  # Of the physics, in monotonic s.
        ("behind", float),  # How much later than that the step was computed, in s.
        ("position", float, JOINTS),
        ("velocity", float, JOINTS),
        ("set_position", float, JOINTS),  # A velocity controller has none, so it is the true one.
        ("set_velocity", float, JOINTS),
        ("timed_out", bool),  # Whether the driver's timeout overrides a velocity.
    ]
)
"""One record of the log, for one step of the physics."""


class WitnessPlan(NodePlan):
    def program(self) -> list[str]:
        return [sys.executable, "-P", __file__]


class Witness(StandInDriver):
    def _run(self, period: float) -> None:
        path = Path(self.setting("log", "", "The file to which each step is added"))
        step = self._arm.step
        with path.open("ab", buffering=0) as log:

            def logged_step(now: float) -> None:
                step(now)
                log.write(self._record(now - self._epoch))

            self._arm.step = logged_step
            super()._run(period)

    def _record(self, now: float) -> bytes:
        arm = self._arm
        _, position, velocity = arm._snapshot().arm
        if self._hardware.arm.mode == "trajectory":
            setpoint = arm.setpoint.position, arm.setpoint.velocity, False
        else:
            obeyed = arm._arm_command()
            setpoint = position, obeyed, (obeyed != arm._controllers["arm"].values).any()
        record = now, time.monotonic() - now, position, velocity, *setpoint
        return np.array(record, STEP).tobytes()


if __name__ == "__main__":
    run_node(Witness)
