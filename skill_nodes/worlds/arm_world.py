"""An arm and its task in MuJoCo."""

import math

import mujoco
import numpy as np

from skill_nodes.errors import DivergenceError, InputError, within
from skill_nodes.options.spec import Array, Command, Layout, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.couplings import arm_coupling, hand_coupling
from skill_nodes.worlds.divergence import OUT_OF_MEMORY, Watchdog, crowded, misplaced
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.sampler import NO_SAMPLES, Sampler, Samples
from skill_nodes.worlds.scene import build_scene
from skill_nodes.worlds.task import Task

_START_SPREAD = 0.05
"""How far from home each joint may start, in rad."""
_WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_PHYSICS = (
    *("body_pos", "body_quat", "body_mass", "body_inertia", "site_pos", "site_quat"),
    *("geom_type", "geom_size", "geom_pos", "geom_friction", "geom_solref", "geom_contype"),
    *("jnt_axis", "jnt_range", "jnt_stiffness", "dof_damping", "dof_frictionloss", "eq_data"),
    *("actuator_gainprm", "actuator_ctrlrange", "actuator_forcerange"),
)


class ArmWorld(World):
    """Velocity-controlled joints and a position-controlled gripper, with real contacts.

    Attributes:
        substeps: Physics steps per `PHYSICS_STEP`. More than 1 if the scene's own step is shorter.
        frame_skip: Physics steps per tick.
    """

    def __init__(self, profile: Profile, task: Task) -> None:
        self.model = build_scene(profile, task)
        bare = profile.world_spec(task.objects)
        self._sampler, self._samples = Sampler(task, profile.rate), NO_SAMPLES
        self.spec = bare.with_sensors(self._sampler.types)
        self.data = mujoco.MjData(self.model)
        self.substeps = round(PHYSICS_STEP / self.model.opt.timestep)
        self.frame_skip = _steps_per_tick(profile) * self.substeps
        self._profile = profile
        self._task = task
        self._arm = arm_coupling(self.model, profile)
        self._hand = hand_coupling(self.model, profile)
        self._home = np.array([joint.home for joint in profile.joints])
        self._ranges = np.array(self.spec.joint_limits).T
        self._watchdog = Watchdog(self.model, self.data)
        self._seed: int | None = None
        self._problem: str | None = None
        self._always_solved = False

        joints, fingers = len(profile.joints), len(profile.gripper.joints)
        self._arm_control = self.data.ctrl[:joints]
        self._finger_control = self.data.ctrl[joints : joints + fingers]
        self._sensors = self.data.sensordata
        *sensed, _ = bare.observations.items()
        self._layout = Layout(dict(sensed))
        self._gripper_index = 2 * joints
        self._tool = self.model.site("tool").id
        self._jacobian = np.zeros((6, self.model.nv))
        self._linear, self._angular = np.split(self._jacobian, 2)
        columns = self.model.jnt_dofadr[self._arm.joints]
        self._arm_entries = np.arange(self._jacobian.size).reshape(6, -1)[:, columns].ravel()

    def fingerprint(self) -> dict[str, float]:
        parts = {name: getattr(self.model, name) for name in _PHYSICS}
        parts |= {
            "home": self._home,
            "timestep": self.model.opt.timestep,
            "gravity": self.model.opt.gravity,
        }
        # Weighted by position, so that a change of sign or of order shows too.
        return {
            name: float(np.ravel(values) @ np.linspace(1, 2, np.size(values)))
            for name, values in parts.items()
        }

    def reset(self, seed: int) -> Observation:
        rng = np.random.default_rng(seed)
        self._seed, self._problem, self._samples = seed, None, NO_SAMPLES
        mujoco.mj_resetData(self.model, self.data)
        self._place_arm(self._home)
        mujoco.mj_kinematics(self.model, self.data)  # The task may read where its bodies are.
        try:
            self._task.reset(self.data, rng)
        except Exception as error:
            raise self._blame(error) from error
        start = self._home + rng.uniform(-1, 1, len(self._home)) * _START_SPREAD
        self._place_arm(start.clip(*self._ranges))
        self._problem = misplaced(self.model, self.data)
        self.advance(0)
        return self._observe()

    def step(self, command: Command) -> Observation:
        self._arm_control[...] = command.get("arm", 0.0)
        if "gripper" in command:
            self._finger_control.fill(command["gripper"].item())
        self.advance(self.frame_skip)
        return self._observe()

    def advance(self, steps: int) -> None:
        """Take `steps` physics steps, and bring poses, velocities and contacts up to date."""
        model, data = self.model, self.data
        try:
            if steps:
                # The last call ran the first half of this step.
                mujoco.mj_step2(model, data)
                mujoco.mj_step(model, data, steps - 1)
            mujoco.mj_step1(model, data)
            if self._always_solved:
                self._solve()
        except mujoco.FatalError as error:
            self._problem = self._problem or _fatal(model, error)
        self._require_sound()

    def keep_solved(self) -> None:
        """From now on keep forces up to date too, for a reader of `data`. It costs a tenth."""
        if not self._always_solved:
            self._always_solved = True
            self._solve()

    def verdict(self) -> Verdict:
        self._problem = self._problem or misplaced(self.model, self.data)
        if not self._problem:
            self._solve()
        self._require_sound()
        try:
            verdict = self._task.verdict(self.data)
            if not isinstance(verdict, Verdict):
                raise InputError(f"`verdict` must return Verdict(success), not {verdict!r}")
            # NumPy's truth values and numbers would fit in neither JSON nor a message.
            if verdict.success is not None and math.isnan(verdict.success):
                raise InputError("its success is NaN, not true or false")
            success = None if verdict.success is None else bool(verdict.success)
            score = None if verdict.score is None else float(verdict.score)
            if not math.isfinite(score or 0):
                raise InputError(f"its score is {score}, not a finite number")
        except Exception as error:
            raise self._blame(error) from error
        return Verdict(success, score)

    def qpos(self) -> list[float]:
        return list(self.data.qpos.tolist())

    def save(self) -> tuple[int | None, Array, Samples]:
        self._require_sound()
        state = np.empty(mujoco.mj_stateSize(self.model, _WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, state, _WHOLE_STATE)
        return self._seed, state, self._samples

    def restore(self, state: tuple[int | None, Array, Samples]) -> None:
        self._seed, values, self._samples = state
        self._problem, self.stamps = None, self._samples.stamps
        self._watchdog.clear()
        mujoco.mj_setState(self.model, self.data, values, _WHOLE_STATE)
        self.advance(0)

    def _place_arm(self, positions: Array) -> None:
        gripper = self._profile.gripper
        self._hand.place(self.data, np.full(len(gripper.joints), gripper.open))
        self._arm.place(self.data, positions)

    def _solve(self) -> None:
        """Forces, accelerations and their sensors. The steps that follow stay the same."""
        mujoco.mj_forward(self.model, self.data)
        mujoco.mj_rnePostConstraint(self.model, self.data)
        mujoco.mj_subtreeVel(self.model, self.data)

    def _require_sound(self) -> None:
        self._problem = self._problem or self._watchdog.problem()
        if self._problem:
            raise DivergenceError.of(self._problem, self._seed)

    def _observe(self) -> Observation:
        mujoco.mj_jacSite(self.model, self.data, self._linear, self._angular, self._tool)
        readings = self._sensors.copy()
        gripper, index = self._profile.gripper, self._gripper_index
        if gripper.joints:
            readings[index] = (readings.item(index) - gripper.open) / (
                gripper.closed - gripper.open
            )
        readings.setflags(False)
        observation = self._layout.split(readings)
        jacobian = self._jacobian.take(self._arm_entries)
        if len(self._arm.joints) > len(self._home):
            jacobian = (jacobian.reshape(6, -1) @ self._arm.matrix).ravel()
        observation["tool_jacobian"] = jacobian
        if self._sampler.types:
            observation.update(self._sample())
        return observation

    def _sample(self) -> Observation:
        if self._sampler.due(self._samples.tick + 1) and not self._always_solved:
            self._solve()  # A sensor may read forces.
        self._samples = self._sampler.following(self._samples, self.data)
        self.stamps = self._samples.stamps
        return self._samples.readings

    def _blame(self, error: Exception) -> InputError:
        return within(f"task {type(self._task).__name__}", error)


def _steps_per_tick(profile: Profile) -> int:
    steps = 1 / (profile.rate * PHYSICS_STEP)
    if not math.isclose(steps, round(steps)) or steps > 1 / PHYSICS_STEP:
        problem = f"the {profile.name} cannot be simulated at a rate of {profile.rate:g}"
        raise InputError(f"{problem}; choose one that divides {1 / PHYSICS_STEP:g}, such as 50")
    return round(steps)


def _fatal(model: mujoco.MjModel, error: mujoco.FatalError) -> str:
    complaint = str(error).splitlines()[0]
    cure = f"{crowded(model)}; {OUT_OF_MEMORY}" if "memory" in complaint else ""
    return f"MuJoCo stopped with {complaint!r}{cure}"
