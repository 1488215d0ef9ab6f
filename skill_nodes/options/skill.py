"""A skill: an option at work in its subtask. Both runtimes step this one class."""

import copy
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import le
from typing import Any

import numpy as np

from skill_nodes.errors import InputError, within
from skill_nodes.options.action_spaces import Actuators
from skill_nodes.options.call import Call
from skill_nodes.options.chunks import Chunked, Chunking
from skill_nodes.options.conditions import Seconds, Steps
from skill_nodes.options.context import Context, Model, SkillRun
from skill_nodes.options.learned import Learned
from skill_nodes.options.option import Option
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.payload import as_payload
from skill_nodes.options.phase import Phase
from skill_nodes.options.replacement import in_place_of, reports
from skill_nodes.options.requests import ON_REQUEST, requested_by
from skill_nodes.options.spec import Array, Command, Observation, SkillSpec, WorldSpec
from skill_nodes.options.step import Observer, Step
from skill_nodes.options.subtask import Subtask
from skill_nodes.options.teacher import TEACHER, Teacher, Teaching

# Skill names become parts of ROS names.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
_MAX_NAME_LENGTH = 60
_ONLY_A_CALL = (
    "a skill that calls another program takes no `action`, `learnable` or model; name what that "
    "program moves in `lend`, and give a script's `action` in `stand_in`"
)


class Skill(Phase):
    """A named option in its subtask.

    Args:
        learnable: Whether recorders capture this skill's steps.
        chunks: How the actions of an option with a horizon are played.
        teacher: Labels a student's states, in a simulation. By default the script does.

    Attributes:
        script: The latest option that was not learned. It stays when a model takes its place.
        is_transition: It only leads into another skill.
        spec: What the option sees and does. Known after `prepare`.
        world: What it was prepared for.
        by_hand: Its option follows a person.
        view: The observation that the option saw last.
        steps: How many of this run's actions have been executed.
        latest_step: The step that the observers will hear of next, if there are observers.
        termination_probability: What the option said last.
    """

    def __init__(
        self,
        name: str,
        option: Option,
        subtask: Subtask | None = None,
        *,
        learnable: bool = False,
        chunks: Chunking | None = None,
        observers: Sequence[Observer] = (),
        teacher: Teacher | None = None,
    ) -> None:
        if not _NAME.fullmatch(name) or len(name) > _MAX_NAME_LENGTH:
            raise InputError(
                f"{name!r} cannot name a skill: start with a letter, then use letters, digits "
                f"and single underscores, {_MAX_NAME_LENGTH} at most"
            )
        if not isinstance(option, Option):
            raise InputError(f"skill {name!r} needs an instance of Option, not {option!r}")
        if not isinstance(teacher, Teacher | None):
            raise InputError(f"skill {name!r} needs Teacher(option, observe), not {teacher!r}")
        self.name = name
        self.teacher = teacher or Teacher()
        self.script: Option | None = None
        self.option = option
        self.is_transition = False
        # Preprocessors keep state, so two skills must not share them.
        self.subtask = copy.deepcopy(subtask) if subtask else Subtask()
        if isinstance(option, Call):
            if learnable or self.subtask.action != Actuators():
                raise InputError(_ONLY_A_CALL)
            self._own_sensors = self.subtask.sensors
            self.make_calls(live=False)
        # They belong to the subtask, so that a model in the option's place sees the same.
        elif wanted := _sensors_for(option):
            self.subtask.sensors = (*self.subtask.sensors, *wanted)
        self.learnable = learnable
        self.chunks = chunks or Chunking()
        self.observers = list(observers)
        self.by_hand = False
        self.running = False
        self.view: Observation = {}
        self.steps = 0
        self.termination_probability = 0.0

    def __str__(self) -> str:
        return repr(self.name)

    @property
    def groups(self) -> tuple[str, ...]:
        return self.subtask.action.groups + (self.call.lent if self.call else ())

    @property
    def call(self) -> Call | None:
        """Its option, if that calls another program."""
        return self.script if isinstance(self.script, Call) else None

    @property
    def context(self) -> Context:
        """What its latest run was given."""
        return self._given

    @property
    def option(self) -> Option:
        return self._option

    @option.setter
    def option(self, option: Option) -> None:
        if self.call and option is not self.call:
            raise self._blame(InputError(_ONLY_A_CALL))
        self._option = option
        self._teaching = option if isinstance(option, Teaching) else None
        if not isinstance(option, Learned | Teaching):
            self.script = option

    @property
    def has_goal(self) -> bool:
        """Whether `succeed_when` alone says that a model has done the job.

        A transition's `steps` or `seconds` is no goal but a limit: its job is to stop sooner.
        """
        goal = self.subtask.succeed_when
        return goal is not None and not (self.is_transition and isinstance(goal, Steps | Seconds))

    @property
    def open_ended(self) -> bool:
        """Whether nothing says when its job is done, so that it may as well last for ever."""
        return self.subtask.succeed_when is None and (self.script is None or self.script._endless)

    @property
    def model(self) -> Model:
        model = self._decider.identity if isinstance(self._decider, Learned) else Model()
        return replace(model, file=TEACHER) if self._teaching else model

    @property
    def _decider(self) -> Option:
        return self._teaching.option if self._teaching else self._option

    def teaching(self, chunks: Chunking | None = None, option: Option | None = None) -> Teaching:
        """Its teacher, as an option to put in its place. `option` replaces the teacher's own."""
        teacher, own = self.teacher, self.subtask
        if (option := option or teacher.option or self.script) is None or teacher.problem:
            lack = "it has no script to teach it; give it `teacher: {option: ..., observe: ...}`"
            raise self._blame(InputError(teacher.problem or lack, (TEACHER,)))
        sensors = [*teacher.sensors, *_sensors_for(option)]
        subtask = Subtask(sensors=[*sensors, *own.sensors], observe=own.observe, action=own.action)
        subtask.fitted = own.fitted
        if teacher.observe is not None:
            subtask.sensors, subtask.observe = sensors, teacher.observe
        return Teaching(option, copy.deepcopy(subtask), chunks or self.chunks)

    def make_calls(self, live: bool) -> None:
        """Before `prepare`: have its `call` really made, or stood in for."""
        call = self.call
        assert call
        call.live = live
        wanted = _sensors_for(call.script) if call.script else []
        self.subtask.sensors = (*self._own_sensors, *sorted(requested_by(call.sensors)), *wanted)
        self.subtask.action = copy.deepcopy(call.action_space)

    def prepare(self, world: WorldSpec) -> None:
        try:
            self.spec = self.subtask.prepare(self.name, world)
            for group in self.groups:
                world.group(group)
        except Exception as error:
            raise self._blame(error) from error
        self.world = world
        self._types = world.types | self.spec.types
        self._shape = (len(self.spec.action.names),)
        self.use(self.option)

    def use(self, option: Option) -> None:
        """Put `option` behind this prepared skill, between runs. An unfit one changes nothing."""
        played = option if option.horizon is None else Chunked(option, self.chunks)
        if isinstance(option, Learned) and self.script is not None:
            played = in_place_of(self.script, option, played)
        try:
            if isinstance(option, Teaching):
                option.prepare_view(self.name, self.world)
            played.prepare(self.spec)
        except Exception as error:
            raise self._blame(error) from error
        self.option, self._played = option, played
        self._reports = reports(self._decider if self._teaching else self.script)

    def start(self, observation: Observation, context: Context) -> None:
        run = context.episode.count_start(self.name)
        self._given = context.begun_now(
            skill=self.name, run=run, rate=self.spec.rate, types=self._types
        )
        self._begin()

    def advance(self, observation: Observation) -> Outcome | None:
        try:
            if self._begun:
                # Asked again with no step in between, it must not feed the preprocessors twice.
                view = self.view if self._taken is None else self._look(observation)
                outcome = self._ending(observation, view)
            else:
                view, outcome = self._first_tick(observation)
            if self._taken is not None:
                self._complete_step(observation, view, outcome)
            episode = self._context.episode
            self._parent, self.view = observation, view
            self._tick, self._stamps = episode.tick, episode.stamps
            if outcome is not None:
                self._finish(outcome)
        except Exception as error:
            raise self._blame(error) from error
        return outcome

    def act(self) -> Command:
        try:
            action = self.bounded(self._played.act(self.view))
            command = self.subtask.command(action, self._parent)
        except Exception as error:
            raise self._blame(error) from error
        self._taken: tuple[Array, Command] | None = action, command
        return command

    def preempt(self, outcome: Outcome) -> None:
        try:
            if self.running:
                self._finish(outcome)
        except Exception as error:
            raise self._blame(error) from error

    def abandon(self, outcome: Outcome) -> None:
        """Preempt after an error, which a second one from the clean-up must not hide."""
        with suppress(InputError):
            self.preempt(outcome)

    def time_up(self) -> Outcome | None:
        """How the run ends on this tick, unless it reaches an end state."""
        context, limit = self._context, self.subtask.step_limit
        if context.episode.ending is not None:
            return context.episode.ending
        if context.overdue:
            return Outcome.interruption("the deadline passed")
        if limit is not None and self.steps + (self._taken is not None) >= limit:
            return Outcome(Status.FAILED, f"not done after {limit} steps", truncated=True)
        if (seconds := self.subtask.time_limit) and context.elapsed_seconds >= seconds:
            return Outcome(Status.FAILED, f"not done after {seconds:g} s", truncated=True)
        return None

    def steps_left(self) -> float:
        """In a simulation that goes on, its time is not up before it has taken so many more."""
        context, subtask = self._context, self.subtask
        limits = [
            context.deadline and context.deadline - context.episode.tick,
            context.paced_deadline and context.paced_deadline - context.episode.paced_tick,
            subtask.step_limit and subtask.step_limit - self.steps,
            subtask.time_limit and subtask.time_limit * context.rate - context.elapsed,
        ]
        return min((limit // 1 for limit in limits if limit is not None), default=math.inf)

    def fast_forward(self, steps: int, observation: Observation) -> None:
        """Count `steps` that were taken for it, in none of which it could end.

        They led to the world's `observation`. Its subtask must take batches, and so keep no memory.
        """
        episode = self._context.episode
        self.steps += steps
        with self.blamed():
            self._parent, self.view = observation, self.subtask.view(observation)
        self._tick, self._stamps = episode.tick, episode.stamps

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this skill in the errors of work that is done for it."""
        try:
            yield
        except Exception as error:
            raise self._blame(error) from error

    def progress(self) -> float:
        """From 0 to 1."""
        try:
            reported = self._played.progress(self.view)
            if reported is None:
                reported = self.steps / (self.subtask.step_limit or math.inf)
                if seconds := self.subtask.time_limit:
                    reported = max(reported, self._context.elapsed_seconds / seconds)
            return min(max(float(reported), 0.0), 1.0)
        except Exception as error:
            raise self._blame(error) from error

    def save(self) -> Any:
        if not self.running:
            return None
        # A run that has taken no step is cheaper to start again than to copy.
        return (self._given, self._parent) if self.steps == 0 else self._copy(vars(self))

    def restore(self, state: Any) -> None:
        if state is None:
            self.running = False
        elif isinstance(state, tuple):
            self._given, observation = state
            self._begin()
            self.advance(observation)
        else:
            vars(self).update(self._copy(state))

    def replace_leaves(self, replacement: Callable[[Phase], Phase]) -> Phase:
        return replacement(self)

    def _copy(self, state: dict[str, Any]) -> dict[str, Any]:
        constants = (state[name] for name in ("observers", "_types", "spec", "world"))
        shared = (state["_context"].episode, *constants)
        try:
            return copy.deepcopy(state, {id(part): part for part in shared})
        except TypeError as error:
            raise within(f"skill {self} cannot be stored in mid-run; use bank=0", error) from error

    def _begin(self) -> None:
        self._context = self._given.private_copy()
        self.running = True
        self.steps = 0
        self.termination_probability = 0.0
        self._begun = False
        self._taken = None
        self.latest_step: Step | None = None

    def _look(self, observation: Observation) -> Observation:
        if self._teaching:
            self._teaching.look(observation)
        return self.subtask.view(observation)

    def _first_tick(self, observation: Observation) -> tuple[Observation, Outcome | None]:
        self.subtask.start(self._context)
        if self._teaching:
            self._teaching.start_view(self._context)
        view = self._look(observation)
        _require_promised(view, self.spec)
        allowed = self.subtask.allows_start(observation, view, self._context)
        if not (allowed and self._played.can_start(view)):
            return view, Outcome.failure("its start condition does not hold")
        self._begun = True
        self._played.start(view, self._context)
        return view, self._ending(observation, view)

    def _ending(self, parent: Observation, view: Observation) -> Outcome | None:
        """Reaching an end state comes before running out of time."""
        context = self._context
        # A skill that has yet to take a step is not the one that pressed.
        if context.episode.trip and self._taken is not None and "arm" in self.groups:
            return context.episode.trip
        ruled = self.subtask.ending(parent, view, context)
        # A script that finishes on the tick that meets the goal still has its say.
        if ruled is not None and not (ruled.succeeded and self._reports):
            return ruled
        probability = require_probability(self._played.termination(view))
        self.termination_probability = probability
        if probability and (probability == 1 or context.rng.random() < probability):
            outcome = _checked(self._played.outcome(view))
            return outcome if ruled else self._doubted(outcome)
        return ruled or self.time_up()

    def _doubted(self, outcome: Outcome) -> Outcome:
        """A model's success is only a claim. `succeed_when` is known not to hold."""
        if not (outcome.succeeded and isinstance(model := self._decider, Learned)):
            return outcome
        if self.has_goal:
            text = f"it stopped, but it is not true that {self.subtask.succeed_when}"
            return replace(outcome, status=Status.FAILED, text=text)
        # A transition answers to the skill that it leads into.
        checked = self._reports or model.borrows_termination or self.is_transition
        return outcome if checked else replace(outcome, cause=Cause.UNCHECKED)

    def bounded(self, action: Any) -> Array:
        """What an option's `action` comes to in the action space."""
        if action is None:
            raise InputError("`act` returned None, not an action")
        values = np.array(action, np.float64)
        if values.shape != self._shape:
            if values.shape != () or self._shape != (1,):
                raise InputError(
                    f"its action has shape {values.shape}, but must have {self._shape[0]} values: "
                    f"{', '.join(self.spec.action.names)}"
                )
            values = values.reshape(1)
        # For so few values Python compares faster than NumPy clips. NaN fails every comparison.
        listed, spec = values.tolist(), self.spec.action
        if not (all(map(le, spec.low, listed)) and all(map(le, listed, spec.high))):
            if not all(map(math.isfinite, listed)):
                raise InputError(f"its action holds NaN or infinity: {listed}")
            values = np.array([*map(min, map(max, listed, spec.low), spec.high)], np.float64)
        return spec.rounded(values)

    def _complete_step(
        self, parent: Observation, view: Observation, outcome: Outcome | None
    ) -> None:
        if self.observers and self._taken is not None:
            self._report()
            action, command = self._taken
            self.latest_step = Step(
                context=self._context,
                index=self.steps,
                tick=self._tick,
                observation=self.view,
                action=action,
                reward=self.subtask.pay(parent, view, self._context, outcome),
                next_observation=view,
                parent_observation=self._parent,
                command=command,
                next_parent_observation=parent,
                stamps=self._stamps,
                next_stamps=self._context.episode.stamps,
                given=self._given,
            )
        self.steps += 1
        self._taken = None

    def _report(self, outcome: Outcome | None = None) -> None:
        step, self.latest_step = self.latest_step, None
        if step is not None:
            step.outcome = outcome
            for observer in self.observers:
                observer(step)

    def _finish(self, outcome: Outcome) -> None:
        self.running = False
        # The option may have changed its own copy of the arguments.
        arguments = as_payload(self._given.arguments)
        self._context.episode.add_run(
            SkillRun(self.name, outcome, self.steps, self.model, arguments, self.by_hand)
        )
        try:
            self._report(outcome)
        finally:
            if self._begun:
                self._played.stop()

    def _blame(self, error: Exception) -> InputError:
        return within(f"skill {self.name!r}", self.subtask.explain(error), "skills", self.name)


def skills_in(phase: Phase) -> dict[str, Skill]:
    """The skills of `phase` by name, in the order in which they first appear."""
    return {leaf.name: leaf for leaf in phase.walk() if isinstance(leaf, Skill)}


def require_probability(termination: float | None) -> float:
    if termination is None or not 0 <= termination <= 1:
        raise InputError(f"termination must be a probability from 0 to 1, not {termination}")
    return termination


def _sensors_for(option: Option) -> list[str]:
    listed = requested_by(getattr(option, "sensors", ()))
    return sorted(requested_by(option).intersection(ON_REQUEST) | listed)


def _require_promised(view: Observation, spec: SkillSpec) -> None:
    shapes = {name: np.shape(values) for name, values in view.items()}
    promised = {name: kind.shape for name, kind in spec.types.items()}
    if shapes != promised:
        raise InputError(f"its preprocessors promise {promised} but give {shapes}")
    for name, kind in spec.arrays.items():
        if (dtype := getattr(view[name], "dtype", None)) != kind.dtype:
            raise InputError(
                f"its preprocessors promise {name!r} as {kind.dtype} but give {dtype}; "
                "state the new type in `output_types`"
            )


def _checked(outcome: Outcome) -> Outcome:
    if not isinstance(outcome, Outcome) or outcome.status not in (Status.SUCCEEDED, Status.FAILED):
        raise InputError(f"outcome must be Outcome.success() or Outcome.failure(), not {outcome}")
    return replace(outcome, data=as_payload(outcome.data)) if outcome.data else outcome
