"""An arm and its task in MuJoCo."""

import math

import mujoco
import numpy as np

from skill_nodes.errors import InputError, within
from skill_nodes.options.spec import Array, Command, Layout, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.profile import Profile
from skill_nodes.sim.scene import PHYSICS_STEP, build_scene
from skill_nodes.sim.tasks import Task

_START_SPREAD = 0.05
"""How far from home each joint may start, in rad."""
_TOUCHING = 0.001
"""Geoms that overlap by less than this only touch, in m."""
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)


class ArmWorld(World):
    """Velocity-controlled joints and a position-controlled gripper, with real contacts.

    Attributes:
        frame_skip: Physics steps per tick.
    """

    def __init__(self, profile: Profile, task: Task) -> None:
        self.model = build_scene(profile, task)
        self.spec = profile.world_spec(task.objects)
        self.data = mujoco.MjData(self.model)
        self.frame_skip = _steps_per_tick(profile)
        self._profile = profile
        self._task = task
        self._arm_places = [self.model.joint(joint.name).qposadr[0] for joint in profile.joints]
        self._home = np.array([joint.home for joint in profile.joints])
        self._ranges = np.array(self.spec.joint_limits).T
        self._open_hand = _open_hand(self.model, profile)

        joints, fingers = len(profile.joints), len(profile.gripper.joints)
        self._arm_control = self.data.ctrl[:joints]
        self._finger_control = self.data.ctrl[joints : joints + fingers]
        self._sensors = self.data.sensordata
        *sensed, _ = self.spec.observations.items()
        self._layout = Layout(dict(sensed))
        self._gripper_index = 2 * joints
        self._tool = self.model.site("tool").id
        self._jacobian = np.zeros((6, self.model.nv))
        self._linear, self._angular = np.split(self._jacobian, 2)
        columns = [self.model.joint(joint.name).dofadr[0] for joint in profile.joints]
        self._arm_entries = np.arange(self._jacobian.size).reshape(6, -1)[:, columns].ravel()
        self._check_home()

    def reset(self, seed: int) -> Observation:
        rng = np.random.default_rng(seed)
        mujoco.mj_resetData(self.model, self.data)
        try:
            self._task.reset(self.data, rng)
        except Exception as error:
            raise self._blame(error) from error
        start = self._home + rng.uniform(-1, 1, len(self._home)) * _START_SPREAD
        self.data.qpos[self._arm_places] = start.clip(*self._ranges)
        self.data.qpos[list(self._open_hand)] = list(self._open_hand.values())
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
        try:
            verdict = self._task.verdict(self.data)
            if not isinstance(verdict, Verdict):
                raise InputError(f"`verdict` must return Verdict(success), not {verdict!r}")
            # NumPy's truth values and numbers would fit in neither JSON nor a message.
            success = None if verdict.success is None else bool(verdict.success)
            score = None if verdict.score is None else float(verdict.score)
            if not math.isfinite(score or 0):
                raise InputError(f"its score is {score}, not a finite number")
        except Exception as error:
            raise self._blame(error) from error
        return Verdict(success, score)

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
        if gripper.joints:
            readings[index] = (readings.item(index) - gripper.open) / (
                gripper.closed - gripper.open
            )
        readings.setflags(False)
        observation = self._layout.split(readings)
        observation["tool_jacobian"] = self._jacobian.take(self._arm_entries)
        return observation

    def _check_home(self) -> None:
        model, data = self.model, mujoco.MjData(self.model)
        data.qpos[self._arm_places] = self._home
        mujoco.mj_fwdPosition(model, data)
        arm, table = model.body_rootid[model.site_bodyid[self._tool]], model.geom("table").id
        for pair, distance in zip(data.contact.geom, data.contact.dist, strict=True):
            body = model.body(model.geom_bodyid[pair].max())
            if table in pair and body.rootid[0] == arm and distance < -_TOUCHING:
                raise InputError(
                    f"at `home`, {body.name!r} of the {self._profile.name} is "
                    f"{-1000 * distance:.0f} mm deep in the table; give a pose above z = 0"
                )

    def _blame(self, error: Exception) -> InputError:
        return within(f"task {type(self._task).__name__}", error)


def _steps_per_tick(profile: Profile) -> int:
    steps = 1 / (profile.rate * PHYSICS_STEP)
    if not math.isclose(steps, round(steps)) or steps > 1 / PHYSICS_STEP:
        problem = f"the {profile.name} cannot be simulated at a rate of {profile.rate:g}"
        raise InputError(f"{problem}; choose one that divides {1 / PHYSICS_STEP:g}, such as 50")
    return round(steps)


def _open_hand(model: mujoco.MjModel, profile: Profile) -> dict[int, float]:
    """The positions of the open fingers and of the joints coupled to them, by place in `qpos`."""
    opened = {model.joint(name).id: profile.gripper.open for name in profile.gripper.joints}
    for coupling in map(model.eq, range(model.neq)):
        if coupling.type[0] == int(mujoco.mjtEq.mjEQ_JOINT):
            first, second = coupling.obj1id[0], coupling.obj2id[0]
            offset, factor = coupling.data[:2]
            if second in opened:
                opened.setdefault(first, offset + factor * opened[second])
            elif first in opened and second >= 0 and factor:
                opened[second] = (opened[first] - offset) / factor
    return {model.jnt_qposadr[joint]: position for joint, position in opened.items()}
