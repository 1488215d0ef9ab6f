"""An arm and its task in MuJoCo."""

import copy
import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, cast

import mujoco
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from skill_nodes.errors import DivergenceError, InputError, within
from skill_nodes.options.requests import JOINT_EFFORTS, TOOL_WRENCH, requested_by
from skill_nodes.options.sensor import as_reading
from skill_nodes.options.spec import Array, Command, Layout, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.force.control import with_compliance
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.profile import Profile
from skill_nodes.robots.sampler import NO_SAMPLES, Sampler, Samples
from skill_nodes.robots.wrench import ToolWrench, WrenchSettings
from skill_nodes.worlds.camera_rig import CameraRig
from skill_nodes.worlds.couplings import arm_coupling, hand_coupling
from skill_nodes.worlds.divergence import Watchdog, fatal, misplaced
from skill_nodes.worlds.imperfections import Imperfections
from skill_nodes.worlds.lens import Lens
from skill_nodes.worlds.looks import Looks
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.randomisation import Friction, Randomisation
from skill_nodes.worlds.scene import build_scene
from skill_nodes.worlds.sensor_sources import sensor_sources
from skill_nodes.worlds.task import Task, judge
from skill_nodes.worlds.task_state import TaskState, own_class_containers
from skill_nodes.worlds.touch import SimulatedTouch
from skill_nodes.worlds.wrist import Wrist

_START_SPREAD = 0.05
"""How far from home each joint may start, in rad."""
WHOLE_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_PHYSICS = (
    *("body_pos", "body_quat", "body_mass", "body_inertia", "site_pos", "site_quat"),
    *("geom_type", "geom_size", "geom_pos", "geom_friction", "geom_solref", "geom_contype"),
    *("jnt_axis", "jnt_range", "jnt_stiffness", "dof_damping", "dof_frictionloss", "eq_data"),
    *("actuator_gainprm", "actuator_ctrlrange", "actuator_forcerange"),
)


class WatchedData(mujoco.MjData):
    """Notes when `model` is asked for, which is a task's only way to change the compiled model.

    Args:
        shared: Other worlds use this model too, so whoever asks for it gets a copy.

    Attributes:
        current: The model to step it with.
        lent: Whether that may have been changed.
    """

    def __init__(self, model: mujoco.MjModel, shared: bool = False) -> None:
        super().__init__(model)
        self.current, self.lent, self._shared = model, False, shared

    @property
    def model(self) -> mujoco.MjModel:
        if self._shared and not self.lent:
            self.current = copy.copy(self.current)
        self.lent = True
        return self.current

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as the plain `MjData` that a copy of it is."""
        return copy.copy, (copy.copy(self),)


class ArmState(NamedTuple):
    """What `ArmWorld.save` keeps.

    Attributes:
        partial: The task's `reset` may have set more than this, on itself or in the model.
        task: Its attributes, if it has a hook that may change them during an episode.
    """

    seed: int | None
    values: Array
    samples: Samples
    partial: bool
    wrench: ToolWrench | None
    touch: SimulatedTouch | None
    task: TaskState | None


class ArmWorld(World):
    """Velocity-controlled joints and a position-controlled gripper, with real contacts.

    Args:
        requested: The built-in sensors and the cameras' observations to simulate, besides those
            that the task or the arm lists.
        force_limit: In place of the usual one, which holds wherever there is a `tool_wrench`.

    Attributes:
        substeps: Physics steps per `PHYSICS_STEP`. More than 1 if the scene's own step is shorter.
        frame_skip: Physics steps per tick.
        sensors: The names of the observations that were declared or requested.
        wrench: As of the last physics step, if `tool_wrench` is among those.
        arm_controls, finger_controls: Their places in `ctrl`.
        arm_dofs: Of the arm's joints, and of those that follow them.
    """

    def __init__(
        self,
        profile: Profile,
        task: Task,
        requested: Collection[str] = (),
        force_limit: ForceLimit | None = None,
    ) -> None:
        model = build_scene(profile, task)
        self._profile = profile
        joints, fingers = len(profile.joints), len(profile.gripper.joints)
        self.arm_controls, self.finger_controls = slice(joints), slice(joints, joints + fingers)
        bare = profile.world_spec(task.objects)
        self._sources = sensor_sources(model, profile, task)
        asked = {*requested, *requested_by(task)}
        if profile.sensors.tool_wrench:
            asked.add(TOOL_WRENCH)
        cameras = {n: each.read for n, each in self._sources.items() if isinstance(each.read, Lens)}
        self._camera_names = {lens.name for lens in cameras.values()}
        lenses = {name: lens for name, lens in cameras.items() if name in asked}
        self._cameras = CameraRig(model, lenses) if lenses else None
        unused = cameras.keys() - lenses.keys()
        declared = {name: each.type for name, each in self._sources.items() if name not in unused}
        bare = replace(bare, cameras={name: lens.calibration for name, lens in lenses.items()})
        self.spec = bare.with_sensors(declared | profile.built_in_types(asked))
        self._force_limit = force_limit or ForceLimit()
        if TOOL_WRENCH in self.spec.types:
            self.spec = with_compliance(self.spec, self._force_limit)
        self.sensors, self._sampler = self.spec.sensors, Sampler(self.spec)
        self.substeps = round(PHYSICS_STEP / model.opt.timestep)
        self.frame_skip = _steps_per_tick(profile) * self.substeps
        self._arm = arm_coupling(model, profile)
        self._hand = hand_coupling(model, profile)
        self._home = np.array([joint.home for joint in profile.joints])
        self._coupled = len(self._arm.joints) > joints
        self._ranges = np.array(self.spec.joint_limits).T
        *sensed, _ = bare.observations.items()
        self._layout = Layout(dict(sensed))
        self._gripper_index = 2 * joints
        self._tool = model.site("tool").id
        self.arm_dofs = model.jnt_dofadr[self._arm.joints]
        self._arm_entries = np.arange(6 * model.nv).reshape(6, -1)[:, self.arm_dofs].ravel()
        self._randomisation: Randomisation | None = None
        self._set_up(task, WatchedData(model))

    def _set_up(self, task: Task, data: WatchedData) -> None:
        """All that the worlds of a batch do not share."""
        self.task, self._data = task, data
        self._samples, self._cameras = NO_SAMPLES, copy.copy(self._cameras)
        self._watchdog = Watchdog(data.current, data)
        self._seed: int | None = None
        self._problem: str | None = None
        self._always_solved = False
        self._arm_control = data.ctrl[self.arm_controls]
        self._finger_control = data.ctrl[self.finger_controls]
        self._readings = data.sensordata
        self._jacobian = np.zeros((6, data.current.nv))
        self._linear, self._angular = np.split(self._jacobian, 2)
        self._hooks: list[Callable[[mujoco.MjData], None]] = []
        self._frictions: list[Friction] = []
        self._task_as_built: TaskState | None = None
        if type(task).after_physics_step is not Task.after_physics_step:
            own_class_containers(task)
            self._task_as_built = TaskState(task)
            self.after_physics_step(self._call_task)
        self._touch: SimulatedTouch | None = None
        self._wrist = None
        if TOOL_WRENCH in self.sensors:
            settings = self._profile.sensors.tool_wrench or WrenchSettings()
            tool_pose = self._layout.split(self._readings)["tool_pose"]
            self._wrist = Wrist(data.current, data, tool_pose, settings)
        self.wrench = self._wrist.wrench if self._wrist else None

    @property
    def model(self) -> mujoco.MjModel:
        return self._data.model

    @property
    def data(self) -> mujoco.MjData:
        return self._data

    @property
    def batchable(self) -> bool:
        """Whether a tick is nothing but `mj_step` on the model as it was built."""
        stepwise = self._wrist or self._hooks or self._frictions
        return not (self._data.lent or self._always_solved or self._problem or stepwise)

    def after_physics_step(self, hook: Callable[[mujoco.MjData], None]) -> None:
        """From now on call `hook(data)` after every physics step, and after the earlier hooks.

        It finds that step's poses, contacts and forces. `qpos`, `qvel` and `time` are the new ones.
        """
        self._hooks.append(hook)

    def randomise(self, imperfections: Imperfections) -> None:
        """Have each episode of this new world draw its friction, masses, gains and placements."""
        groups = {"arm": self.arm_controls, "gripper": self.finger_controls}
        self._randomisation = Randomisation(imperfections, self._data.current, groups)

    def vary_looks(self, imperfections: Imperfections) -> None:
        """Have each episode of this new world draw how it looks to its cameras."""
        looks = Looks(imperfections, self._data.current, sorted(self._camera_names))
        if self._cameras:
            self._cameras.looks = looks

    def fingerprint(self) -> dict[str, float]:
        model = self._data.current
        parts = {name: getattr(model, name) for name in _PHYSICS}
        parts |= {
            "home": self._home,
            "timestep": model.opt.timestep,
            "gravity": model.opt.gravity,
        }
        # Weighted by position, so that a change of sign or of order shows too.
        return {
            name: float(np.ravel(values) @ np.linspace(1, 2, np.size(values)))
            for name, values in parts.items()
        }

    def reset(self, seed: int) -> Observation:
        self._seed, self._problem, self._samples = seed, None, NO_SAMPLES
        rng = self._reset_task(seed)
        start = self._home + rng.uniform(-1, 1, len(self._home)) * _START_SPREAD
        self._place_arm(start.clip(*self._ranges))
        self._problem = misplaced(self._data.current, self.data)
        self.advance(0)
        if self._wrist:
            self._solve()
            self._wrist.wrench.restart()
            self._wrist.measure(self._data.current, math.inf)
            self._touch = SimulatedTouch(self.spec, self._force_limit)
        return self._observe()

    def step(self, command: Command) -> Observation:
        touch = self._touch
        self._arm_control[:] = touch.servo_velocities(command) if touch else command.get("arm", 0.0)
        if "gripper" in command:
            self._finger_control.fill(command["gripper"].item())
        self.advance(self.frame_skip)
        if self.wrench:
            self.wrench.obey(command)
        return self._observe()

    def advance(self, steps: int) -> None:
        """Take `steps` physics steps, and bring poses, velocities and contacts up to date."""
        data = self.data
        model = data.current
        try:
            if steps and (self._wrist or self._hooks or self._frictions):
                self._advance_stepwise(steps)
            else:
                if steps:
                    # The last call ran the first half of this step.
                    mujoco.mj_step2(model, data)
                    mujoco.mj_step(model, data, steps - 1)
                self._begin_step()
            if self._always_solved:
                self._solve()
        except mujoco.FatalError as error:
            self._problem = self._problem or fatal(model, str(error))
        self._require_sound()

    def _advance_stepwise(self, steps: int) -> None:
        """The same physics. Between its halves, a step's forces and poses belong together."""
        data, wrist = self._data, self._wrist
        model = data.current
        timestep = model.opt.timestep
        for _ in range(steps):
            mujoco.mj_step2(model, data)
            if wrist:
                wrist.measure(model, timestep)
            for hook in self._hooks:
                hook(data)
            self._begin_step()

    def _begin_step(self) -> None:
        """The first half of a physics step, which finds the contacts."""
        data = self._data
        mujoco.mj_step1(data.current, data)
        for friction in self._frictions:
            friction.apply(data)

    def keep_solved(self) -> None:
        """From now on keep forces up to date too, for a reader of `data`. It costs a tenth."""
        if not self._always_solved:
            self._always_solved = True
            self._solve()

    def verdict(self) -> Verdict:
        self._problem = self._problem or misplaced(self._data.current, self.data)
        if not self._problem:
            self._solve()
        self._require_sound()
        try:
            return judge(self.task, self.data)
        except Exception as error:
            raise self._blame(error) from error

    def qpos(self) -> list[float]:
        return list(self.data.qpos.tolist())

    def save(self) -> ArmState:
        self._require_sound()
        data = self.data
        values = np.empty(mujoco.mj_stateSize(data.current, WHOLE_STATE))
        mujoco.mj_getState(data.current, data, values, WHOLE_STATE)
        partial = data.lent or bool(vars(self.task) or self._frictions)
        wrench, touch = copy.copy(self.wrench), copy.deepcopy(self._touch)
        task = self._task_as_built and TaskState(self.task)
        return ArmState(self._seed, values, self._samples, partial, wrench, touch, task)

    def restore(self, state: ArmState) -> None:
        if state.partial and state.seed is not None and state.seed != self._seed:
            self._reset_task(state.seed)
        if state.task:
            state.task.put_into(self.task)
        self._seed, self._samples = state.seed, state.samples
        self._problem, self.stamps = None, self._samples.stamps
        if self.wrench and state.wrench:
            vars(self.wrench).update(vars(state.wrench))
        self._touch, self.trip = copy.deepcopy(state.touch), None
        self._watchdog.clear()
        mujoco.mj_setState(self._data.current, self._data, state.values, WHOLE_STATE)
        self.advance(0)

    def observation_of(self, readings: Any, jacobian: Array) -> dict[str, Array]:
        """All but `sensors`, for one world or a batch.

        Args:
            readings: A copy of `sensordata`.
            jacobian: The tool's, for `arm_dofs`, flattened.
        """
        gripper = self._profile.gripper
        if gripper.joints:
            at = self._gripper_index if readings.ndim == 1 else np.s_[:, self._gripper_index]
            readings[at] = (readings[at] - gripper.open) / (gripper.closed - gripper.open)
        readings.setflags(False)
        observation = self._layout.split(readings)
        if self._coupled:
            rows = jacobian.shape[:-1]
            jacobian = (jacobian.reshape(*rows, 6, -1) @ self._arm.matrix).reshape(*rows, -1)
        observation["tool_jacobian"] = jacobian
        return observation

    def sample(self) -> Observation:
        """The readings of `sensors`. Call it once per tick."""
        due = self._sampler.due(self._samples.tick + 1)
        if due and not self._always_solved and set(due) - {TOOL_WRENCH, *self.spec.cameras}:
            self._solve()  # A sensor may read forces.
        self._samples = self._sampler.following(self._samples, self._read)
        self.stamps = self._samples.stamps
        return self._samples.readings

    def measure(self, name: str) -> NDArray[Any]:
        """The present reading of one of `sensors`, whatever its rate."""
        if name not in self.spec.cameras:
            self._solve()
        return np.asarray(self._read(name)[0])

    def efforts(self) -> Array:
        """What the arm's drives apply, gravity compensation included, as last solved."""
        return np.asarray(self._data.qfrc_actuator[self.arm_dofs[: len(self._home)]])

    def _read(self, name: str) -> tuple[NDArray[Any], float]:
        if name == JOINT_EFFORTS:
            return self.efforts(), 0.0
        if name == TOOL_WRENCH and self.wrench:
            return np.array(self.wrench.value), 0.0
        title, kind, read = self._sources[name]
        if isinstance(read, Lens):
            assert self._cameras
            data = self.data
            return cast(NDArray[Any], self._cameras.take(name, data.current, data, self._seed)), 0.0
        try:
            return as_reading(read(self.task, self._data), kind), 0.0
        except Exception as error:
            raise within(title, error) from error

    def _reset_task(self, seed: int) -> np.random.Generator:
        rng, data = np.random.default_rng(seed), self._data
        if self._randomisation:
            self._randomisation.undo(data)
        mujoco.mj_resetData(data.current, data)
        self._place_arm(self._home)
        mujoco.mj_kinematics(data.current, data)  # The task may read where its bodies are.
        if self._task_as_built:
            self._task_as_built.put_into(self.task)
        try:
            self.task.reset(data, rng)
        except Exception as error:
            raise self._blame(error) from error
        if self._randomisation:
            self._frictions = self._randomisation.draw(data, seed)
        return rng

    def _call_task(self, data: mujoco.MjData) -> None:
        hook: Callable[[mujoco.MjData], object] = self.task.after_physics_step
        try:
            if hook(data) is not None:
                raise InputError(
                    "`after_physics_step` must return nothing; note what it finds on `self`, and "
                    "judge that in `verdict`"
                )
        except Exception as error:
            self._require_sound()  # It is not the task's fault if it was given NaN.
            raise self._blame(error) from error

    def _place_arm(self, positions: Array) -> None:
        gripper = self._profile.gripper
        self._hand.place(self.data, np.full(len(gripper.joints), gripper.open))
        self._arm.place(self.data, positions)

    def _solve(self) -> None:
        """Forces, accelerations and their sensors. The steps that follow stay the same."""
        data = self.data
        if self._frictions:
            self._begin_step()
            mujoco.mj_forwardSkip(data.current, data, mujoco.mjtStage.mjSTAGE_VEL, False)
        else:
            mujoco.mj_forward(data.current, data)
        mujoco.mj_rnePostConstraint(data.current, data)
        mujoco.mj_subtreeVel(data.current, data)

    def _require_sound(self) -> None:
        self._problem = self._problem or self._watchdog.problem()
        if self._problem:
            raise DivergenceError.of(self._problem, self._seed)

    def _observe(self) -> Observation:
        data = self._data
        mujoco.mj_jacSite(data.current, data, self._linear, self._angular, self._tool)
        jacobian = self._jacobian.take(self._arm_entries)
        observation = self.observation_of(self._readings.copy(), jacobian)
        if self.sensors:
            observation.update(self.sample())
        if self._touch and self.wrench:
            self.trip = self._touch.feel(observation, self.wrench)
        return observation

    def _blame(self, error: Exception) -> InputError:
        return within(f"task {type(self.task).__name__}", error)


def _steps_per_tick(profile: Profile) -> int:
    steps = 1 / (profile.rate * PHYSICS_STEP)
    if not math.isclose(steps, round(steps)) or steps > 1 / PHYSICS_STEP:
        problem = f"the {profile.name} cannot be simulated at a rate of {profile.rate:g}"
        raise InputError(f"{problem}; choose one that divides {1 / PHYSICS_STEP:g}, such as 50")
    return round(steps)
