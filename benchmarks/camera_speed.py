"""Ticks per second of the `local` runtime with two 64 x 64 cameras at 10 Hz, and without.

Every frame of the whole episode is drawn, which a skill that sees in one phase does not need.
"""

import time
from dataclasses import replace

import numpy as np

from skill_nodes import load_procedure
from skill_nodes.recording.stretch import Moment
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.sim.plug.task import Plug

SCENES = ("plug_search", "sawyer"), ("plug_search", "jaco"), ("pick_place", "sawyer")
SEEDS = range(5)
IMAGES = "left_image", "right_image"


class FilmedPickPlace(PickPlace):
    left, right = Plug.left, Plug.right


def look(moment: Moment) -> None:
    for name in IMAGES:
        np.asarray(moment[1][name])


def runtime(name: str, robot: str, seeing: bool) -> LocalRuntime:
    procedure = load_procedure(name)
    if name == "pick_place":
        procedure = replace(procedure, task=FilmedPickPlace)
    world = procedure.make_world(robot, IMAGES if seeing else ())
    procedure.prepare(world.spec)
    return LocalRuntime(procedure, world, witness=look if seeing else None)


def main() -> None:
    for name, robot in SCENES:
        runtimes = [runtime(name, robot, seeing) for seeing in (False, True)]
        runtimes[1].begin(0)  # OpenGL compiles its shaders for the first frame.
        ticks, seconds = [0, 0], [0.0, 0.0]
        # Alternating by episode gives both sides the same share of the machine's noise.
        for seed in SEEDS:
            for side, each in enumerate(runtimes):
                began = time.process_time()
                ticks[side] += each.run(seed).ticks
                seconds[side] += time.process_time() - began
        blind, seeing = (count / spent for count, spent in zip(ticks, seconds, strict=True))
        print(f"{name}, {robot}: {seeing:.0f} ticks/s, without {blind:.0f}: {seeing / blind:.0%}")


if __name__ == "__main__":
    main()
