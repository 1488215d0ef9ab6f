"""Worlds whose open fingers start just above the table, which is rigid."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from skill_nodes.options import Cartesian
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.sensor_sections import CellSensors, WrenchSource
from skill_nodes.robots.profile import load_profile
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import pointing_down, twist_towards
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.task import Task
from tests.hardware.bench import Bench

TOUCHES_AT = {"sawyer": 0.016, "jaco": -0.008}
"""The height of the grasp point at which the fingers meet the table, in m."""
GAP = 0.001
HOVER = """hover:
    option: {move_to: {position: [0.45, -0.2, 0.018], tolerance: 0.001}}
    action: cartesian"""
"""A skill that brings the Sawyer near the table, in a world that does not start there."""


class Poised(ArmWorld):
    """Every episode starts `gap` m above the table.

    Attributes:
        forces: Of the table on the tool, upwards, at each physics step of the episode.
    """

    def __init__(self, robot, limit=None, gap=GAP):
        super().__init__(load_profile(robot), Task(), ["tool_wrench"], limit)
        self._start = _posed(robot, gap)
        self.after_physics_step(self._note)

    def reset(self, seed):
        super().reset(seed)
        self.forces = []
        self.data.qpos[:] = self._start
        self.advance(0)
        return self._observe()

    @property
    def position(self):
        return self.data.site("tool").xpos.copy()

    def push(self, wrench):
        """From now on, along the base's axes, on the hand."""
        self.data.xfrc_applied[self.model.site("tool").bodyid[0]] = wrench

    def _note(self, data):
        self.forces.append(data.site("tool").xmat[6:] @ self.wrench.unfiltered[:3])


@cache
def _posed(robot, gap):
    world, space = ArmWorld(load_profile(robot), Task()), Cartesian()
    space.prepare(world.spec)
    seen, goal = world.reset(0), (0.42, -0.2, TOUCHES_AT[robot] + gap)
    for _ in range(250):
        twist = twist_towards(seen["tool_pose"].tolist(), goal, pointing_down(0))
        seen = world.step(space.command(np.array(twist), seen))
    return world.qpos()


def text_of(*skills, flow=None, top=""):
    """Each of `skills` is a line of YAML. By default they run in order."""
    flow = flow or f"{{sequence: [{', '.join(line.partition(':')[0] for line in skills)}]}}"
    entries = "".join(f"  {line}\n" for line in skills)
    return f"version: 1\n{top}\nskills:\n{entries}procedure: {flow}\n"


def procedure_of(*skills, **settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "touch.yaml")
        path.write_text(text_of(*skills, **settings))
        return load_procedure(str(path))


def moving(name, speed, seconds, action="cartesian"):
    """A skill that moves along z at `speed` m/s."""
    option = f"{{constant: {{action: [0, 0, {speed}, 0, 0, 0], seconds: {seconds}}}}}"
    return f"{name}: {{option: {option}, action: {action}}}"


def run_in(world, *skills, **settings):
    procedure = procedure_of(*skills, **settings)
    procedure.prepare(world.spec)
    return LocalRuntime(procedure, world).run(0)


def feeling_cell(robot="sawyer", mode="trajectory", stale_after=0.1, **changes):
    """A shipped profile with a force sensor, whose workspace reaches into the table."""
    cell = load_hardware(robot)
    limits = replace(cell.limits, workspace=replace(cell.limits.workspace, low=(0, -1, -0.2)))
    sensor = WrenchSource(topic="wrench", compensated=True, stale_after=stale_after)
    arm = replace(cell.arm, mode=mode, timeout=0.1 if mode == "velocity" else None)
    settings = {"arm": arm, "objects": {}, "limits": limits, **changes}
    return replace(cell, sensors=CellSensors(tool_wrench=sensor), **settings)


def bridged(robot="sawyer", limit=None, gap=GAP, flaws=None, **changes):
    """`Poised`, behind the hardware bridge with 20 ms of delay each way."""
    bench = Bench(feeling_cell(robot, force_limit=limit, **changes), flaws)
    bench.world = Poised(robot, gap=gap)
    return bench


def simulated(robot="sawyer", limit=None, gap=GAP):
    return Poised(robot, limit, gap)


def physics(world):
    return getattr(world, "world", world)
