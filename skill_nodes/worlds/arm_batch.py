"""Many arm worlds that share one compiled model, with their physics in one call."""

import copy
import pickle
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from skill_nodes.errors import DivergenceError
from skill_nodes.options.batches import stacked
from skill_nodes.options.spec import Array, Command, Observation
from skill_nodes.worlds.arm_world import WHOLE_STATE, ArmState, ArmWorld, WatchedData
from skill_nodes.worlds.divergence import RUNAWAY_SPEED, fatal
from skill_nodes.worlds.group import BatchedWorlds, Ticked, Worlds
from skill_nodes.worlds.task import Task

_FEWEST = 6
"""Fewer slots are quicker in a loop."""
_CALLBACKS = [getter for name, getter in vars(mujoco).items() if name.startswith("get_mjcb_")]


def can_be_copied(task: Task) -> bool:
    """Not if it holds parts of its scene, or a closure, which a copy would share."""
    try:
        pickle.dumps(vars(task))
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
    return True


def _has_callbacks() -> bool:
    """MuJoCo calls no Python from a batch."""
    return any(callback() for callback in _CALLBACKS)


class ArmBatch(BatchedWorlds):
    """`count` worlds like the new world `first`. Each has its own copy of the task.

    They are stepped in a loop while any that is to move is not `batchable`. So are those with
    cameras, whose frames are then drawn only if they are read.
    """

    members: Sequence["_ArmSlot"]

    def __init__(self, first: ArmWorld, count: int, threads: int) -> None:
        self._first, model = first, first.model
        # A simulation with an MjData of its own reuses what the end of the last step computed.
        self._sims = sims = Batch(model, count, threads, persistent=True)
        self._controls, self._velocities = sims.bind("ctrl"), sims.bind("qvel")
        self._readings = sims.bind("sensordata")
        self._jacobian = _ToolJacobian(sims, first.arm_dofs)
        super().__init__([_ArmSlot(first, sims, slot) for slot in range(count)])

    def step(self, command: Command, slots: Sequence[int]) -> Ticked:
        if not self._can_batch(slots):
            return super().step(command, slots)
        moving = [self.members[slot] for slot in slots]
        for world in moving:
            if not world.in_batch:
                world.enter_batch()
        first, ids = self._first, None if len(slots) == len(self.members) else np.array(slots)
        rows = slice(None) if ids is None else ids
        self._controls[rows, first.arm_controls] = command.get("arm", 0.0)
        if "gripper" in command:
            self._controls[rows, first.finger_controls] = command["gripper"]
        with suppress(SimulationError):  # `status` says whose it is.
            self._sims.step(ids, first.frame_skip, mujoco.mjtStage.mjSTAGE_VEL)

        diverged = self._find_diverged(slots, rows)
        with np.errstate(all="ignore"):  # Of the rows that have diverged.
            readings, jacobian = self._readings[rows].copy(), self._jacobian(rows)
        for slot in diverged:
            readings[slots.index(slot)] = jacobian[slots.index(slot)] = 0
        observation = first.observation_of(readings, jacobian)
        if first.sensors:
            blank = self._blank() if diverged else {}
            samples = [
                {name: blank[name] for name in first.sensors}
                if slot in diverged
                else world.sample()
                for slot, world in zip(slots, moving, strict=True)
            ]
            observation.update(stacked(samples))
        return Ticked(observation, diverged, [])

    def step_each(self, commands: Mapping[int, Command]) -> list[Observation | DivergenceError]:
        if self._can_batch(commands):
            return super().step_each(commands)
        # Stacking their observations would only cost time, and draw every camera's frame.
        return Worlds.step_each(self, commands)

    def _can_batch(self, slots: Collection[int]) -> bool:
        if len(slots) < _FEWEST or self._first.spec.cameras or _has_callbacks():
            return False
        return all(self.members[slot].batchable for slot in slots)

    def _find_diverged(self, slots: Sequence[int], rows: Any) -> dict[int, DivergenceError]:
        """A slot that is in doubt leaves the batch, and is examined as a single world is."""
        velocities, sims, diverged = self._velocities[rows], self._sims, {}
        calm = np.einsum("ij,ij->i", velocities, velocities) < RUNAWAY_SPEED**2 / 2
        doubtful = ~calm | sims.warning[rows, :, 1].any(1) | (sims.status[rows] != 0)
        for row in np.flatnonzero(doubtful).tolist():
            try:
                self.members[slots[row]].leave_batch()
            except DivergenceError as error:
                diverged[slots[row]] = error
        return diverged


class _ArmSlot(ArmWorld):
    """A world whose state moves into a row of `sims`, and back when anything needs its `data`.

    Attributes:
        in_batch: The row is newer than its own data.
    """

    def __init__(self, first: ArmWorld, sims: Batch, slot: int) -> None:
        vars(self).update(vars(first))
        self._sims, self._slot, self.in_batch = sims, slot, False
        self._set_up(copy.deepcopy(first.task), WatchedData(first.model, shared=True))

    @property
    def data(self) -> mujoco.MjData:
        if self.in_batch:
            self.leave_batch()
        return self._data

    def enter_batch(self) -> None:
        mujoco.mj_getState(
            self._data.current, self._data, self._sims.state[self._slot], WHOLE_STATE
        )
        self._sims.warning[self._slot] = 0
        self.in_batch = True

    def leave_batch(self) -> None:
        sims, slot, data = self._sims, self._slot, self._data
        self.in_batch = False
        mujoco.mj_setState(data.current, data, sims.state[slot], WHOLE_STATE)
        data.warning.lastinfo[:], data.warning.number[:] = sims.warning[slot].T
        if sims.status[slot]:
            self._problem = fatal(data.current, sims.error(slot))
        self.advance(0)

    def reset(self, seed: int) -> Observation:
        self.in_batch = False
        return super().reset(seed)

    def step(self, command: Command) -> Observation:
        if self.in_batch:
            self.leave_batch()
        return super().step(command)

    def restore(self, state: ArmState) -> None:
        self.in_batch = False
        super().restore(state)


class _ToolJacobian:
    """The arithmetic of `mj_jacSite`, for the columns `dofs`.

    `Batch.jac` would make each simulation compute its next step's first half again.
    """

    def __init__(self, sims: Batch, dofs: Any) -> None:
        model, tool = sims.model, sims.model.site("tool")
        body, chain = tool.bodyid[0], []
        self._tool = sims.bind("site_xpos")[:, tool.id]
        self._centre = sims.bind("subtree_com")[:, model.body_rootid[body]]
        self._motions, self._dofs = sims.bind("cdof"), dofs
        while body:
            chain.append(body)
            body = model.body_parentid[body]
        self._aside = np.flatnonzero(~np.isin(model.dof_bodyid[dofs], chain))

    def __call__(self, rows: Any) -> Array:
        """`[rows, 6 * dofs]`."""
        # With the rows last, NumPy's inner loops are long.
        wx, wy, wz, vx, vy, vz = self._motions[rows].T.take(self._dofs, 1)
        x, y, z = (self._tool[rows] - self._centre[rows]).T.copy()
        linear = vx + (wy * z - wz * y), vy + (wz * x - wx * z), vz + (wx * y - wy * x)
        jacobian = np.array([*linear, wx, wy, wz])
        jacobian[:, self._aside] = 0
        return jacobian.reshape(-1, len(x)).T.copy()
