"""An arm and its task in MuJoCo."""

import mujoco
import numpy as np

from skill_nodes.options.spec import Array, Command, Layout, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.profile import Profile
from skill_nodes.sim.scene import PHYSICS_STEP, build_scene
from skill_nodes.sim.tasks import Task

_START_SPREAD = 0.05
"""How far from home each joint may start, in rad."""
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)


class ArmWorld(World):
    """Velocity-controlled joints and a position-controlled gripper, with real contacts.

    Attributes:
        frame_skip: Physics steps per tick.
    """

    def __init__(self, profile: Profile, task: Task) -> None:
        self.spec = profile.world_spec(task.objects)
        self.model = build_scene(profile, task)
        self.data = mujoco.MjData(self.model)
        self.frame_skip = round(1 / (profile.rate * PHYSICS_STEP))
        self._profile = profile
        self._task = task

        joints = len(profile.joints)
        self._arm_control, self._finger_control = np.split(self.data.ctrl, [joints])
        self._sensors = self.data.sensordata
        *sensed, _ = self.spec.observations.items()
        self._layout = Layout(dict(sensed))
        self._gripper_index = 2 * joints
        self._tool = self.model.site("tool").id
        self._jacobian = np.zeros((6, self.model.nv))
        self._linear, self._angular = np.split(self._jacobian, 2)
        columns = [self.model.joint(joint.name).dofadr[0] for joint in profile.joints]
        self._arm_entries = np.arange(self._jacobian.size).reshape(6, -1)[:, columns].ravel()

    def reset(self, seed: int) -> Observation:
        rng = np.random.default_rng(seed)
        mujoco.mj_resetData(self.model, self.data)
        self._task.reset(self.data, rng)
        for joint in self._profile.joints:
            self.data.joint(joint.name).qpos = joint.home + rng.uniform(-1, 1) * _START_SPREAD
        for finger in self._profile.gripper.joints:
            self.data.joint(finger).qpos = self._profile.gripper.open
        return self._observe()

    def step(self, command: Command) -> Observation:
        self._arm_control[...] = command.get("arm", 0.0)
        if "gripper" in command:
            self._finger_control.fill(command["gripper"].item())
        # `_observe` ran the first half of this physics step to get readings that are up to date.
        mujoco.mj_step2(self.model, self.data)
        mujoco.mj_step(self.model, self.data, self.frame_skip - 1)
        return self._observe()

    def verdict(self) -> Verdict:
        return self._task.verdict(self.data)

    def qpos(self) -> list[float]:
        return list(self.data.qpos.tolist())

    def save(self) -> Array:
        state = np.empty(mujoco.mj_stateSize(self.model, _WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, state, _WHOLE_STATE)
        return state

    def restore(self, state: Array) -> None:
        mujoco.mj_setState(self.model, self.data, state, _WHOLE_STATE)
        mujoco.mj_step1(self.model, self.data)

    def _observe(self) -> Observation:
        mujoco.mj_step1(self.model, self.data)
        mujoco.mj_jacSite(self.model, self.data, self._linear, self._angular, self._tool)
        readings = self._sensors.copy()
        gripper, index = self._profile.gripper, self._gripper_index
        readings[index] = (readings.item(index) - gripper.open) / (gripper.closed - gripper.open)
        readings.setflags(write=False)
        observation = self._layout.split(readings)
        observation["tool_jacobian"] = self._jacobian.take(self._arm_entries)
        return observation
