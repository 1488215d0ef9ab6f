"""Bare fingers on a rigid table: the overshoot of the force limit, and how compliance settles.

The hardware bridge and the stand-in run in this process, on the clock of the physics.
"""

import argparse

import numpy as np

from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.profile import robot_names
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.stand_in import Flaws
from tests.touch.support import bridged, moving, physics, run_in, simulated

SETTLED_WITHIN = 1.0
"""In N."""


def ram(robot: str, flaws: Flaws, speed: float) -> str:
    """The peak, and what is left a second later, with each reaction."""
    figures = []
    for limit in ForceLimit(reaction="stop"), ForceLimit(reaction="yield"):
        bench = bridged(robot, limit, gap=0.005, flaws=flaws)
        outcome = run_in(bench, moving("ram", -speed, 5)).outcome
        forces = bench.world.forces
        bench.run({}, ticks=round(bench.spec.rate))
        ending = f"{outcome.cause.name.lower()}, peak {max(forces):.0f} N, then {forces[-1]:.0f} N"
        figures.append(f"{limit.reaction}: {ending}")
    return "; ".join(figures)


def press(robot: str, flaws: Flaws | None, speed: float) -> str:
    """With the default settings. Without `flaws`, in the ordinary simulation."""
    world = bridged(robot, flaws=flaws) if flaws else simulated(robot)
    outcome = run_in(world, moving("press", -speed, 4, "compliant")).outcome
    forces = np.array(physics(world).forces)
    if not outcome.succeeded:
        return outcome.text
    last = forces[-round(1 / PHYSICS_STEP) :]
    unsettled = np.flatnonzero(abs(forces - last.mean()) > SETTLED_WITHIN)[-1]
    settling = (unsettled + 1 - np.argmax(forces > 0)) * PHYSICS_STEP
    return (
        f"peak {forces.max():.0f} N, within {SETTLED_WITHIN:g} N after {settling:.2f} s, "
        f"{last.min():.1f} to {last.max():.1f} N in the last second"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0.02, help="each way, in s")
    parser.add_argument("--press", type=float, default=0.002, help="the compliant speed, in m/s")
    request = parser.parse_args()
    flaws = Flaws(delay=request.delay)
    for robot in robot_names():
        for speed in (0.05, 0.01):
            print(f"{robot}, stiff at {speed:g} m/s, bridge: {ram(robot, flaws, speed)}")
        for name, given in (("bridge", flaws), ("simulation", None)):
            figures = press(robot, given, request.press)
            print(f"{robot}, compliant at {request.press:g} m/s, {name}: {figures}")


if __name__ == "__main__":
    main()
