"""A skill's own small problem, cut out of the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.action_spaces import ActionSpace, Actuators, trace_of
from skill_nodes.options.conditions import Condition, Overlaid, parts_of
from skill_nodes.options.context import Context
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.intermittent import lost_from_sight, require_only_chosen, require_untested
from skill_nodes.options.meaning import Meaning
from skill_nodes.options.observation_spec import Types, sizes_of
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.preprocessors import Argument, Compute, Preprocessor, prepare_all
from skill_nodes.options.requests import ON_REQUEST, explain_missing, requested_by
from skill_nodes.options.rewards import Reward, SuccessReward
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, SkillSpec, WorldSpec
from skill_nodes.options.traced import from_world
from skill_nodes.options.workspace import FULL_SIZE

_FLOAT64 = np.dtype(np.float64)
_USUAL_SPEED, _USUAL_RATE = 0.6, 50.0
"""What `fitted` time limits allow for: the slowest joint's rad/s, and ticks per second."""


@dataclass(kw_only=True)
class Subtask:
    """What a skill sees, does and is paid for, and when it must stop.

    It stays the same when a learned option replaces a scripted one. Conditions and rewards read
    the world's observations as well as the skill's; where a name is in both, the skill's wins.

    Attributes:
        sensors: Those that are only there on request, such as `tool_wrench`, for code of your
            own that reads them. A built-in word asks for them by naming them.
        observe: Applied in order to the world's observations.
        reward: Terms that are added up.
        fail_when: Checked before `succeed_when`, and both before the option's own termination.
        succeed_when: A learned option that stops while this is false has failed.
        max_steps: After this many steps the skill fails as truncated.
        max_seconds: Likewise, in s at full speed.
        fitted: Its lengths are for a full-size arm, and follow this arm's workspace. Its time
            limits grow for an arm that is slow.
    """

    sensors: Sequence[str] = ()
    observe: Sequence[Preprocessor] = ()
    action: ActionSpace = field(default_factory=Actuators)
    reward: Sequence[Reward] = field(default_factory=lambda: [SuccessReward()])
    start_when: Condition | None = None
    succeed_when: Condition | None = None
    fail_when: Condition | None = None
    max_steps: int | None = None
    max_seconds: float | None = None
    fitted: bool = False
    _patience: float = field(default=1.0, init=False, repr=False)
    _steps_per_usual: float = field(default=1.0, init=False, repr=False)
    _blanks: Observation = field(default_factory=dict, init=False, repr=False)
    _unseen: tuple[str, ...] = field(default=(), init=False, repr=False)
    _images: tuple[str, ...] = field(default=(), init=False, repr=False)
    _shapes: dict[str, tuple[int]] = field(default_factory=dict, init=False, repr=False)
    _intermittent: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    @property
    def takes_batches(self) -> bool:
        """Whether a `SubtaskBatch` can serve it. A user's own `start` may set up any state."""
        if self._unseen:
            return False
        ends = filter(None, (self.succeed_when, self.fail_when))
        starts = (type(step).start.__module__ for step in self.observe)
        return all(module.startswith("skill_nodes.") for module in starts) and all(
            part.takes_batches for part in (*self.observe, self.action, *self.reward, *ends)
        )

    @property
    def step_limit(self) -> int | None:
        """`max_steps`, for the arm that it was prepared for."""
        return self.max_steps and round(self.max_steps * self._patience * self._steps_per_usual)

    @property
    def time_limit(self) -> float | None:
        """Likewise, `max_seconds`."""
        return self.max_seconds and self.max_seconds * self._patience

    def requested_sensors(self) -> set[str]:
        """Those of `ON_REQUEST` that the world must have, and the cameras that it may need."""
        made = {step.name for step in self.observe if isinstance(step, Compute | Argument)}
        return (requested_by(self) - made) | requested_by(self.sensors)

    def prepare(self, skill: str, world: WorldSpec) -> SkillSpec:
        if self.max_steps is not None and self.max_steps < 1:
            raise InputError(f"max_steps must be at least 1, not {self.max_steps}")
        require_seconds("max_seconds", self.max_seconds)
        if isinstance(self.sensors, str):
            raise InputError(f"`sensors` must be a list of names, such as [{self.sensors!r}]")
        for name in self.sensors:
            require_choice("sensor", name, dict.fromkeys([*ON_REQUEST, *world.types]))
        world = self._fit(world)
        # What another skill, or a condition, asks for must not change this skill's spec.
        seen = requested_by(self.sensors, self.observe)
        self._unseen = tuple(n for n in world.on_request if n in world.types and n not in seen)
        self._images = tuple(name for name in world.cameras if name in seen)
        offered = {name: kind for name, kind in world.types.items() if name not in self._unseen}
        types, traces = prepare_all(self.observe, offered | world.withheld, world.tool)
        if world.withheld:
            _require_unprivileged(types, world)
        _require_values(types)
        # Preprocessors may name what they go on to drop. Nothing is made of these zeros.
        self._blanks = {name: np.zeros(t.shape, t.dtype) for name, t in world.withheld.items()}
        known = sizes_of(world.types | types)
        for condition in (self.start_when, self.succeed_when, self.fail_when):
            if condition is not None:
                condition.prepare(known, world)
                for part in parts_of(condition):
                    part._require_meaning(from_world(world.types, world.tool) | traces)
        for term in self.reward:
            term.prepare(known | sizes_of(world.withheld), world)
        action = _plain(self.action.prepare(world))
        self._shapes = {name: (len(world.group(name).names),) for name in self.action.groups}
        meaning = Meaning.of(traces, trace_of(self.action), self.action.groups)
        self._intermittent = world.intermittent
        require_only_chosen(meaning, world.intermittent)
        require_untested((self.start_when, self.succeed_when, self.fail_when), world.intermittent)
        sizes, workspace = sizes_of(types), world.workspace
        return SkillSpec(skill, world.robot, world.rate, sizes, action, types, meaning, workspace)

    def _fit(self, world: WorldSpec) -> WorldSpec:
        """`world` as the parts see it. In the full-size workspace, lengths stand as given."""
        if not self.fitted or "arm" not in world.groups:
            return replace(world, workspace=FULL_SIZE)
        if not world.workspace_known:
            raise InputError(
                f"it is `fitted`, but the driver's model does not say where the {world.robot} "
                "works; copy the `workspace` of the arm's profile, which `doctor` prints, into the "
                "hardware profile's `robot`, or write `workspace: {}` there for the full-size one",
                ("fitted",),
            )
        self._patience = max(1.0, _USUAL_SPEED / min(world.groups["arm"].high))
        self._steps_per_usual = max(1.0, world.rate / _USUAL_RATE)
        return world

    def start(self, context: Context) -> None:
        for preprocessor in self.observe:
            preprocessor.start(context)

    def view(self, observation: Observation) -> Observation:
        """The skill's view of the world's `observation`. Call it once per tick."""
        if self._unseen:
            observation = {n: each for n, each in observation.items() if n not in self._unseen}
        if self._images:  # A simulation draws them only now.
            observation = {**observation, **{n: np.asarray(observation[n]) for n in self._images}}
        if self._blanks:
            observation = {**observation, **self._blanks}
        for preprocessor in self.observe:
            observation = preprocessor(observation)
        return observation

    def command(self, action: Array, parent: Observation) -> Command:
        """The action space's command, as the vectors of float64 that both runtimes take."""
        command = self.action.command(action, parent)
        if not isinstance(command, dict) or command.keys() != self._shapes.keys():
            groups = ", ".join(self._shapes)
            raise InputError(f"its action space must return a dict of {groups}, not {command!r}")
        for group, values in command.items():
            if type(values) is not np.ndarray or values.dtype is not _FLOAT64:
                values = command[group] = np.array(values, np.float64, ndmin=1)
            if values.shape != self._shapes[group]:
                raise InputError(
                    f"its action space gives {group!r} the shape {values.shape}, "
                    f"but that group takes {self._shapes[group][0]} values"
                )
        return command

    def explain(self, error: Exception) -> Exception:
        """`error` in plain words, if it comes of a privileged or an unrequested observation."""
        if isinstance(error, KeyError) and any(name in self._blanks for name in error.args):
            return InputError(
                f"a condition or its reward reads {error}, which only a simulation knows; "
                "on hardware, give it one that does not"
            )
        return explain_missing(error)

    def allows_start(self, parent: Observation, view: Observation, context: Context) -> bool:
        return self.start_when is None or self.start_when(Overlaid(parent, view), context)

    def ending(self, parent: Observation, view: Observation, context: Context) -> Outcome | None:
        if self._intermittent and (lost := lost_from_sight(self._intermittent, context)):
            return lost
        if self.fail_when and self.fail_when(Overlaid(parent, view), context):
            ending = context.episode.ending  # A world that ends with it may know more of why.
            return Outcome.failure(str(self.fail_when) + (f", and {ending.text}" if ending else ""))
        if self.succeed_when and self.succeed_when(Overlaid(parent, view), context):
            return Outcome.success(str(self.succeed_when))
        return None

    def pay(
        self, parent: Observation, view: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        known, total = Overlaid(parent, view), 0.0
        for term in self.reward:
            total += term(known, context, outcome)
        if not math.isfinite(total):
            raise InputError(f"its reward is {total}, not a finite number")
        return total


def _plain(spec: ActionSpec) -> ActionSpec:
    """Lists and NumPy's numbers would neither compare equal to a stored spec nor fit in one."""
    low, high = (tuple(map(float, bounds)) for bounds in (spec.low, spec.high))
    if not len(spec.names) == len(low) == len(high):
        raise InputError("its action space must give a `low` and a `high` for each of its names")
    return replace(spec, names=tuple(spec.names), low=low, high=high)


def _require_values(view: Types) -> None:
    for name, kind in view.items():
        if kind.opaque and not kind.size:
            raise InputError(
                f"it sees {name!r}, but a {kind.opaque} space has no fixed number of numbers; "
                f"add `drop: {name}` to its `observe`, or turn it into a Box or a Discrete with "
                "gymnasium.wrappers.TransformObservation"
            )


def _require_unprivileged(view: Types, world: WorldSpec) -> None:
    for name, kind in view.items():
        if kind.privileged:
            raise InputError(
                f"it sees {name!r}, which is privileged: only a simulation knows it; to run on "
                f"hardware, begin its `observe` with `drop: [{', '.join(world.withheld)}]`"
            )
