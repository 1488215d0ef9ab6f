"""Ticks per second of the `local` runtime with two 64 x 64 cameras at 10 Hz, and without."""

import time

import numpy as np

from skill_nodes import load_procedure
from skill_nodes.recording.stretch import Moment
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.sim.plug.task import Plug

SCENES = ("plug_search", "sawyer"), ("plug_search", "jaco"), ("pick_place", "sawyer")
SEEDS = range(5)
IMAGES = "left_image", "right_image"
USES = "absent", "unread", "drawn"
"""The frames are unread while no skill that sees them runs. A recording draws them all."""


class FilmedPickPlace(PickPlace):
    left, right = Plug.left, Plug.right


LOOKS_ALONE = {"delay": {}, "command_delay": 0, "noise": {}, "bias": {}}


def look(moment: Moment) -> None:
    for name in IMAGES:
        np.asarray(moment[1][name])


def runtime(name: str, robot: str, use: str) -> LocalRuntime:
    procedure = load_procedure(name)
    if name == "pick_place":
        procedure.task = FilmedPickPlace
    else:
        procedure.imperfections = load_procedure("plug", override=LOOKS_ALONE).imperfections
    world = procedure.make_world(robot, () if use == "absent" else IMAGES)
    procedure.prepare(world.spec)
    made = LocalRuntime(procedure, world, witness=look if use == "drawn" else None)
    made.begin(0)  # OpenGL compiles its shaders for the first frame.
    return made


def main() -> None:
    for name, robot in SCENES:
        runtimes = {use: runtime(name, robot, use) for use in USES}
        ticks, seconds = dict.fromkeys(USES, 0), dict.fromkeys(USES, 0.0)
        # Alternating by episode gives each the same share of the machine's noise.
        for seed in SEEDS:
            for use, each in runtimes.items():
                began = time.process_time()
                ticks[use] += each.run(seed).ticks
                seconds[use] += time.process_time() - began
        rates = {use: ticks[use] / seconds[use] for use in USES}
        told = (f"{use} {rate:.0f}/s ({rate / rates['absent']:.0%})" for use, rate in rates.items())
        print(f"{name}, {robot}: {', '.join(told)}")


if __name__ == "__main__":
    main()
