"""A procedure: skills under control flow, and the world that they are meant for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import combinations, takewhile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from msgspec.structs import replace

from skill_nodes.errors import InputError, require_choice, require_extra, unknown, within
from skill_nodes.options.bridged import Bridged
from skill_nodes.options.conditions import Condition, Flag, Previous, parts_of
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.durations import require_seconds, ticks_in
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.orders import require_order
from skill_nodes.options.payload import as_payload
from skill_nodes.options.phase import Phase
from skill_nodes.options.requests import TOOL_WRENCH, requested_by
from skill_nodes.options.sensor import sensors_of
from skill_nodes.options.skill import Skill, skills_in
from skill_nodes.options.spec import WorldSpec
from skill_nodes.options.teacher import TEACHER, Teacher, Teaching
from skill_nodes.options.world import Verdict, World
from skill_nodes.policies.declared_model import put_model_in_place, require_runnable
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.data_flow import require_data
from skill_nodes.procedures.sensing import on_hardware, with_cure
from skill_nodes.procedures.task_settings import TaskChoice, make_task, task_class
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.hardware.interfaces import check_call
from skill_nodes.robots.profile import DEFAULT_ROBOT, load_profile
from skill_nodes.skills.taring import Tare
from skill_nodes.worlds.imperfect_world import ImperfectWorld
from skill_nodes.worlds.imperfections import LOOKS, Imperfections
from skill_nodes.yaml_files.document import LocatedError

DEFAULT_MAX_TICKS = 10_000
MAX_SKILLS = 100
_SIMULATED_ONLY = "a teacher runs only in a simulation; on hardware, use a model that it has taught"


@dataclass
class Procedure:
    """A tree of phases with what it needs to run.

    Attributes:
        task: The simulated scene and its judge, for an arm: a built-in name, `module:Class`, a
            subclass of `Task`, or `functools.partial` of one with its settings. By default an
            empty table.
        robot: The arm to use unless another is asked for: a shipped one, or a profile's path.
        environment: A Gymnasium ID, or a function that makes an environment, in place of an arm.
        max_ticks: An episode is preempted after this many ticks. 10,000 if no limit is given.
        max_seconds: Likewise, in s at full speed.
        force_limit: It asks for `tool_wrench`. On hardware it can only lower the cell's own limit.
        imperfections: Of its simulation. Hardware ignores them, and the stand-in all but the looks.
        judge: Tests an episode's last observation, where the task or the cell gives no verdict.
        arguments: Those that a goal may give, each with its default.
        overrides: Those that `load_procedure` has applied, as they were typed.
    """

    root: Phase
    task: TaskChoice = None
    robot: str | None = None
    environment: str | Callable[[], Any] | None = None
    max_ticks: int | None = None
    max_seconds: float | None = None
    force_limit: ForceLimit | None = None
    imperfections: Imperfections | None = None
    judge: Condition | None = None
    arguments: Mapping[str, Any] | None = None
    overrides: dict[str, str] = field(default_factory=dict, init=False)
    # Adds the line to a mistake, for a procedure that came from a YAML file.
    _locating: Callable[[], AbstractContextManager[None]] = field(
        default=nullcontext, init=False, repr=False
    )
    _unbridged: Phase | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.root, Phase):
            raise InputError(f"a procedure needs a Skill or a Sequence of them, not {self.root!r}")
        if self.environment and (self.task or self.robot):
            raise InputError("give either `environment` or `task` and `robot`", ("environment",))
        if self.environment and self.force_limit:
            raise InputError("`force_limit` needs an arm, not an `environment`", ("force_limit",))
        if not isinstance(self.imperfections, Imperfections | None):
            raise InputError(f"expected Imperfections(...), not {self.imperfections!r}")
        if not isinstance(self.judge, Condition | None):
            raise InputError(f"a judge must be a Condition, not {self.judge!r}")
        if self.judge and any(isinstance(part, Previous | Flag) for part in parts_of(self.judge)):
            raise InputError("a judge tests what is observed, not what skills report", ("judge",))
        if self.arguments is not None:
            self.arguments = as_payload(self.arguments)
        require_seconds("max_seconds", self.max_seconds)
        if self.max_ticks is None and self.max_seconds is None:
            self.max_ticks = DEFAULT_MAX_TICKS
        if self.max_ticks is not None and self.max_ticks < 1:
            raise InputError("max_ticks must be at least 1", ("max_ticks",))
        skills = self.skills
        if len(skills) > MAX_SKILLS:
            raise InputError(f"a procedure may have {MAX_SKILLS} skills at most", ("skills",))
        for first, second in combinations(skills.values(), 2):
            if first.option is second.option and not isinstance(first.option, OnnxOption):
                raise InputError(f"skills {first} and {second} share one option; make one for each")
        for phase in self.root.walk():
            if isinstance(phase, Skill) and skills[phase.name] is not phase:
                raise InputError(f"two different skills are named {phase.name!r}; rename one")

    @property
    def skills(self) -> dict[str, Skill]:
        return skills_in(self.root)

    def skill(self, name: str) -> Skill:
        if name not in self.skills:
            raise unknown("skill", name, self.skills)
        return self.skills[name]

    def with_models(self, use: Mapping[str, str | Path]) -> "Procedure":
        """Make the ONNX files `use` the options of their skills. `prepare` checks them.

        The word `teacher` in the place of a file stands for the skill's teacher.
        """
        for name, path in use.items():
            skill = self.skill(name)
            skill.option = skill.teaching() if str(path) == TEACHER else OnnxOption(path)
        return self

    def with_defaults(self, arguments: Mapping[str, Any]) -> "Procedure":
        """Give `arguments` to the episodes that no goal starts, such as those of a training."""
        if arguments:
            self._require_listed(arguments)
            self.arguments = self._completed(arguments)
        return self

    @property
    def transitions(self) -> dict[str, Skill]:
        """By the name of the skill that each leads to."""
        pairs = (phase.children for phase in self.root.walk() if isinstance(phase, Bridged))
        return {cast(Skill, skill).name: cast(Skill, way) for way, skill in pairs}

    def with_transitions(self, transitions: Mapping[str, Skill]) -> "Procedure":
        """Run each of `transitions` before the skill that it is filed under, and no others."""
        self.root = self._unbridged = self._unbridged or self.root
        bridges: dict[Phase, Skill] = {self.skill(name): way for name, way in transitions.items()}
        self.root = self.root.replace_leaves(
            lambda skill: Bridged(bridges[skill], skill) if skill in bridges else skill
        )
        self.__post_init__()
        return self

    def learnable_skills(self) -> list[Skill]:
        """The skills that a recording holds. There must be at least one."""
        learnable = [skill for skill in self.skills.values() if skill.learnable]
        if not learnable:
            raise InputError("there is nothing to record; give a skill `learnable: true`")
        return learnable

    def make_world(
        self, robot: str | None = None, requested: Collection[str] = (), *, perfect: bool = False
    ) -> World:
        """The simulation to run in, with the sensors `requested` as well as those it needs.

        Args:
            perfect: Leave the imperfections out, but for the looks, which the stand-in shows too.
        """
        require_extra("sim")
        imperfections = self.imperfections or Imperfections()
        if perfect:
            imperfections = Imperfections(**{kind: getattr(imperfections, kind) for kind in LOOKS})
        world: World
        if self.environment:
            if robot:
                raise InputError("this procedure runs in an environment, so it takes no robot")
            from skill_nodes.worlds.gymnasium_world import GymnasiumWorld

            with self._locating_settings("imperfections"):
                for kind in imperfections.of_physics:
                    problem = f"{kind} is for a task; an environment randomises its own physics"
                    raise InputError(problem, (kind, *getattr(imperfections, kind))[:2])
                for kind in imperfections.of_looks:
                    raise InputError(f"{kind} is for the cameras of a task or an arm", (kind,))
            resolve_name("skill_nodes.sim:register_environments")()
            with self._locating():
                world, profile = GymnasiumWorld(self.environment), None
        else:
            from skill_nodes.worlds.arm_world import ArmWorld

            with self._locating_settings():
                task = make_task(self.task)
            profile = load_profile(robot or self.robot or DEFAULT_ROBOT)
            teachers = [skill.teacher for skill in self.skills.values()]
            sensors = self.requested_sensors().union(requested, requested_by(teachers))
            world = ArmWorld(profile, task, sensors, self.force_limit)
            if imperfections.of_physics:
                with self._locating_settings("imperfections"):
                    world.randomise(imperfections)
            if imperfections.of_looks:
                with self._locating_settings("imperfections"):
                    world.vary_looks(imperfections)
        if not imperfections.of_signals:
            return world
        with self._locating_settings("imperfections"):
            return ImperfectWorld(world, imperfections, profile)

    def requested_sensors(self) -> set[str]:
        """Those of the sensors that an arm has on request which some phase needs."""
        conditions = [getattr(phase, "condition", None) for phase in self.root.walk()]
        asked = (skill.subtask.requested_sensors() for skill in self.skills.values())
        return requested_by(conditions, self.judge, self.force_limit and TOOL_WRENCH).union(*asked)

    def tares_before(self, skill: str) -> bool:
        """Whether one of the skills that are written before `skill` tares `tool_wrench`."""
        earlier = takewhile(lambda each: each.name != skill, self.skills.values())
        return any(isinstance(each.script, Tare) for each in earlier)

    def prepare(self, world: WorldSpec, real: bool = False, calls: bool | None = None) -> None:
        """Check everything against `world`, which is hardware if `real`, before anything moves.

        Args:
            calls: Whether skills may call other programs. By default, only on hardware. No
                simulation lends its arm: the program would move the real one.
        """
        for skill in self.skills.values():
            if skill.call:
                allowed = real if calls is None else calls
                skill.make_calls(live=allowed and (real or not skill.call.lend))
        simulated = self.sensors() if real else {}
        if real:
            self._dismiss_teachers()
            world = on_hardware(world, self.requested_sensors(), simulated)
        with self._locating():
            try:
                self.root.prepare(world)
            except InputError as error:
                cured = error if self.environment else with_cure(error, simulated, self.sensors)
                raise cured from error.__cause__
            for skill in self.skills.values():
                put_model_in_place(skill)
                if skill.call:
                    with skill.blamed():
                        check_call(skill.call, skill.spec)
        self.prepare_judge(world)

    def prepare_judge(self, world: WorldSpec) -> None:
        """All of `prepare` that a bridge needs."""
        if self.judge:
            with self._locating_settings("judge"):
                self.judge.prepare(world.observations, world)

    def first_context(
        self, episode: Episode, arguments: Mapping[str, Any], world: WorldSpec
    ) -> Context:
        """What `root` is given when it starts at the present tick of `episode`."""
        context = Context(episode, self._completed(arguments))
        context = context.begun_now(rate=world.rate, types=world.types)
        return context.limited(self.max_ticks, self.max_seconds)

    def for_order(self, verdict: Verdict, arguments: Mapping[str, Any]) -> Verdict:
        """A simulation's `verdict`, unless its task finds that `arguments` asked for otherwise."""
        if self.environment or not verdict.success:
            return verdict
        task, given = task_class(self.task), self._completed(arguments)
        try:
            fulfilled = bool(task.fulfils(given, verdict.metrics))
        except Exception as error:
            raise within(f"task {task.__name__}", error, "task") from error
        return Verdict(fulfilled, verdict.score, verdict.metrics)

    def longest_episode(self, rate: float) -> int:
        """In ticks at full speed."""
        limits = self.max_ticks, self.max_seconds and ticks_in(self.max_seconds, rate)
        return int(min(filter(None, limits)))

    def require_runnable(self) -> None:
        """Stop if a skill of this prepared procedure still lacks a model that fits."""
        with self._locating():
            for skill in self.skills.values():
                require_runnable(skill)
            require_data(self.root)

    def require_data(self, arguments: Mapping[str, Any]) -> None:
        """As `require_order`. Also stop if a phase would read data that a model cannot give."""
        with self._locating():
            require_data(self.root, self._completed(arguments))
        self.require_order(arguments)

    def require_order(self, arguments: Mapping[str, Any]) -> None:
        """Stop if a goal's `arguments` show that this prepared procedure cannot carry it out."""
        self._require_listed(arguments)
        require_order(self.root, self._completed(arguments))

    def sensors(self) -> Types:
        """Those that its task declares, as far as this computer can tell.

        A robot's need not have the task, nor the MuJoCo that knows the shapes of its own sensors.
        """
        types = {}
        with suppress(InputError):
            declared = sensors_of(task_class(self.task))
            for name, sensor in declared.items():
                if sensor.shape or sensor.privileged:
                    types[name] = replace(sensor.stated_type(), privileged=sensor.privileged)
            if any(sensor.mujoco for sensor in declared.values()):
                with closing(self.make_world(perfect=True)) as world:
                    types |= {n: kind for n, kind in world.spec.types.items() if n in declared}
        return types

    def _require_listed(self, arguments: Mapping[str, Any]) -> None:
        if self.arguments is not None:  # Or a misspelt name would quietly run the default order.
            for name in arguments:
                require_choice("argument", name, self.arguments)

    def _completed(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return as_payload({**(self.arguments or {}), **arguments})

    def _dismiss_teachers(self) -> None:
        for skill in self.skills.values():
            skill.teacher = Teacher.unavailable(_SIMULATED_ONLY)
            if isinstance(skill.option, Teaching):
                raise InputError(f"skill {skill}: {_SIMULATED_ONLY}")

    @contextmanager
    def _locating_settings(self, *section: str) -> Iterator[None]:
        """As `_locating`, unless the mistake is in a setting that an override has replaced."""
        with self._locating():
            try:
                yield
            except InputError as error:
                setting = [word.lower() for word in error.trail[:2]]
                for name in self.overrides:
                    words = name.lower().split(".")[:2]
                    if words in (setting, setting[:1], list(section)):
                        problem = str(error).removeprefix(f"{name}: ")
                        raise LocatedError(f"the override {name}: {problem}") from error
                raise InputError(str(error), (*section, *error.trail)) from error
