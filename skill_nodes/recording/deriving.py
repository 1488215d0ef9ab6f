"""Recorded runs as a skill would see them today: its view, actions and rewards, from the world."""

import copy
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, within
from skill_nodes.options import Context, Observation, Outcome, Preprocessor, Skill
from skill_nodes.options.choosing import Choose, inputs_in_run
from skill_nodes.options.context import Episode
from skill_nodes.options.meaning import CODE, WORLD, Meaning, Term, changes_between
from skill_nodes.options.outcome import Cause
from skill_nodes.options.plain import words_in
from skill_nodes.options.spec import Array, Layout, WorldSpec, listed
from skill_nodes.options.traced import is_built_in, world_term
from skill_nodes.recording.columns import before_and_after
from skill_nodes.recording.episodes import Bag, RecordedRun, complete_runs, read_runs
from skill_nodes.recording.importing.inversion import Inverse
from skill_nodes.recording.messages import RunContext
from skill_nodes.recording.world_reader import RecordedWorld

_ROUNDING = 1e-8
"""By how much two commands may differ and be the same, in their own units."""
_BROKEN_OFF = Outcome.interruption("steps are left out after this one", Cause.INTERRUPTION)
_Views = tuple[list[Observation], list[Observation]]
"""Before and after each step."""


def derive_runs(paths: Iterable[Path], skill: Skill, rewards: bool = True) -> Iterator[RecordedRun]:
    """As `read_runs`, with all that the prepared `skill` sees, does and is paid as it now stands.

    A bag without the world gives what it holds, if that fits.

    Args:
        rewards: False leaves the recorded ones, for a learner that reads none. A run then has
            its `world` only if something had to be derived from it.
    """
    return read_runs(paths, skill.spec, partial(_derived, skill, rewards))


def unbroken(run: RecordedRun) -> list[RecordedRun]:
    """`run`, cut wherever steps are left out. Only the last piece has its outcome."""
    starts = np.flatnonzero(np.diff(run.ticks) != 1) + 1
    if not len(starts):
        return [run]
    return [_only(run, steps) for steps in np.split(np.arange(len(run.ticks)), starts)]


def _derived(skill: Skill, rewards: bool, bag: Bag) -> Iterator[RecordedRun]:
    source, recorded = f"the bag {bag.folder}", bag.specs[skill.name]
    if bag.world is None or recorded.meaning is None:
        skill.spec.require_match(recorded, f"{source}, which holds one view and not the world,")
        yield from complete_runs(bag, skill.name)
        return
    for part in ("robot", "rate"):
        if (was := getattr(recorded, part)) != (now := getattr(skill.spec, part)):
            raise InputError(
                f"{source} was made for another spec: it has {part} {was}, but skill "
                f"{skill} has {part} {now}; record and train for this skill and robot"
            )
    derivation, lost = _Derivation(skill, bag, rewards), 0
    if derivation.changes_nothing:  # The world is three quarters of the time that reading takes.
        yield from complete_runs(bag, skill.name, world=False)
        return
    for run in complete_runs(bag, skill.name):
        try:
            derived = derivation.of(run)
        except Exception as error:  # The skill's own code may raise anything.
            raise within(f"{source} cannot serve skill {skill}", error) from error
        lost += len(run.ticks) - (len(derived.ticks) if derived else 0)
        if derived:
            yield derived
    if lost:
        print(
            f"warning: left out {lost} steps of {skill} in {bag.folder}, because their view "
            "needs earlier ticks that came late and were not recorded",
            file=sys.stderr,
        )


class _Derivation:
    """Plays the runs of one bag through a copy of `skill`'s subtask.

    Attributes:
        changes_nothing: That would give the steps as they were recorded.
    """

    def __init__(self, skill: Skill, bag: Bag, rewards: bool) -> None:
        self._spec, self._types = skill.spec, skill.world.types
        self._subtask, self._rewards = copy.deepcopy(skill.subtask), rewards
        self._recorded = bag.specs[skill.name]
        now, was = self._spec.meaning, self._recorded.meaning
        assert now and was and bag.world
        self._intermittent = bag.world.intermittent
        self._altered = _altered(bag.world, skill.world)
        terms = now.view_terms()
        self._meaning, self._memory = now, _memory(skill, now, _observed(terms))
        self._needs_start = any(
            t.kind == "relative_pose" and "frame" not in t.inputs for t in terms
        )
        self._same_view = list(now.view) == list(was.view) and not now.view_changes(was)
        self._action_changes = now.action_changes(was)
        if not self._action_changes and self._recorded.action != self._spec.action:
            self._action_changes = [f"it was {self._recorded.action}, is now {self._spec.action}"]
        self._groups = set(was.groups)
        # A user's code may call other code, and a change to that shows in no fingerprint.
        own_code = any(CODE in term.facts for term in terms)
        self.changes_nothing = self._same_view and not (rewards or own_code or self._action_changes)

    def of(self, run: RecordedRun) -> RecordedRun | None:
        """None if the view of no step can be known."""
        assert run.world is not None
        world, given = run.world, run.context or RunContext(started=int(run.ticks[0]))
        rows = np.searchsorted(world.ticks, run.ticks)
        held = [name for name in self._types if name in world.observations]
        held = [name for name in held if name not in self._altered]
        parents = [
            {name: world.observations[name][row] for name in held}
            for row in range(len(world.ticks))
        ]
        context = self._context(run, given)
        known = self._known(world.ticks, given.started)
        known = known[rows] & known[rows + 1]
        terms = self._meaning.view_terms(partial(inputs_in_run, context=context))
        lacking = _observed(terms) - set(held)
        if not self._same_view:
            self._require_fresh(_observed(terms), world, rows)
        has_view = self._same_view and run.arrays.keys() == self._spec.arrays.keys()
        if has_view and (lacking or not known.all()):
            views, known = self._recorded_views(run), np.ones_like(known)
            for step in self._subtask.observe:
                if isinstance(step, Choose):  # For the time stamps of what it chose.
                    step.start(context)
        elif lacking:
            raise self._lacks(sorted(lacking), "view")
        else:
            seen = self._views(parents, world, context)
            views = [seen[row] for row in rows], [seen[row + 1] for row in rows]
        run = self._with_views(run, views, world, rows, context)
        if self._action_changes:
            run = replace(run, actions=self._actions([parents[row] for row in rows], world))
        if self._rewards:
            run = replace(run, rewards=self._paid(run, parents, views[1], rows + 1, context))
        return run if known.all() else _only(run, np.flatnonzero(known)) if known.any() else None

    def _context(self, run: RecordedRun, given: RunContext) -> Context:
        return Context(
            Episode(given.seed, run.episode),
            given.arguments,
            given.previous,
            skill=self._spec.skill,
            run=run.run,
            started=given.started,
            lag_at_start=given.lag,
            rate=self._spec.rate,
            types=self._types | self._spec.types,
        ).private_copy()

    def _require_fresh(self, read: set[str], world: RecordedWorld, rows: NDArray[np.intp]) -> None:
        """Nothing stopped the arm for an intermittent object that the run had not chosen."""
        for name in read & self._intermittent.keys():
            for row in rows:
                now = world.ticks[row] / self._spec.rate
                if now - world.stamps[row].get(name, now) > self._intermittent[name]:
                    raise InputError(
                        f"{name!r}, which the view needs, was out of sight in a run; leave that "
                        "out, or record again"
                    )

    def _known(self, ticks: NDArray[np.int64], started: int) -> NDArray[np.bool_]:
        """For each row, whether the bag holds all the ticks that its view remembers."""
        rows = np.arange(len(ticks))
        follows_gap = np.diff(ticks, prepend=started - 1) != 1
        if self._needs_start and follows_gap[0]:
            return np.zeros(len(ticks), bool)
        latest_gap = np.maximum.accumulate(np.where(follows_gap, rows, -np.inf))
        known: NDArray[np.bool_] = rows - latest_gap >= self._memory
        return known

    def _views(
        self, parents: Sequence[Observation], world: RecordedWorld, context: Context
    ) -> list[Observation]:
        # A built-in step may name what the view goes on to drop. Nothing is made of these zeros.
        named = set(words_in([vars(step) for step in self._subtask.observe if is_built_in(step)]))
        blanks = {
            name: np.zeros(kind.shape, kind.dtype)
            for name, kind in self._types.items()
            if name in named and name not in parents[0]
        }
        views = []
        with self._reading("view"):
            _move_to(context.episode, world, 0)
            self._subtask.start(context)
            for row, parent in enumerate(parents):
                _move_to(context.episode, world, row)
                views.append(self._subtask.view({**parent, **blanks}))
        return views

    def _recorded_views(self, run: RecordedRun) -> _Views:
        layout = Layout(self._recorded.vectors)

        def split(vectors: Array, arrays: dict[str, NDArray[Any]]) -> list[Observation]:
            return [
                layout.split(row) | {name: values[step] for name, values in arrays.items()}
                for step, row in enumerate(vectors)
            ]

        return split(run.observations, run.arrays), split(run.next_observations, run.next_arrays)

    def _with_views(
        self,
        run: RecordedRun,
        views: _Views,
        world: RecordedWorld,
        rows: NDArray[np.intp],
        context: Context,
    ) -> RecordedRun:
        spec, layout = self._spec, Layout(self._spec.vectors)
        columns: dict[str, Any] = {"arrays": {}, "next_arrays": {}}
        for name, kind in spec.arrays.items():
            before, after = ([view[name] for view in seen] for seen in views)
            pair = before_and_after(before, after, kind)
            columns["arrays"][name], columns["next_arrays"][name] = pair
        sources = {name: context.source_of(kind.source) for name, kind in spec.types.items()}
        for prefix, seen, at in zip(("", "next_"), views, (rows, rows + 1), strict=True):
            times = [(world.stamps[row], world.ticks[row] / spec.rate) for row in at]
            columns[f"{prefix}observations"] = np.array(list(map(layout.join, seen)), np.float64)
            columns[f"{prefix}stamps"] = {
                name: np.array([stamps.get(source, now) for stamps, now in times])
                for name, source in sources.items()
            }
        return replace(run, **columns)

    def _actions(self, parents: Sequence[Observation], world: RecordedWorld) -> Array:
        """Those with which the present space gives the very commands that were recorded."""
        space, bounds = self._subtask.action, self._spec.action
        inverse, actions = Inverse(space, bounds), []
        if dropped := self._groups - set(space.groups):
            raise self._other_action(f"it no longer drives {min(dropped)!r}")
        if not np.isfinite([bounds.low, bounds.high]).all():
            raise self._other_action("its actions have no bounds")
        for parent, command in zip(parents, world.commands, strict=True):
            if idle := set(space.groups) - command.keys():
                raise self._other_action(f"the bag holds no commands for {min(idle)!r}")
            with self._reading("action"):
                own = {group: command[group] for group in space.groups}
                action = inverse.action(own, parent).clip(bounds.low, bounds.high)
                actions.append(bounds.rounded(action))
                given = self._subtask.command(actions[-1], parent)
            if not all(np.abs(given[group] - own[group]).max() <= _ROUNDING for group in own):
                raise self._other_action("no action within its bounds gives the recorded commands")
        return np.array(actions)

    def _paid(
        self,
        run: RecordedRun,
        parents: Sequence[Observation],
        views: Sequence[Observation],
        rows: NDArray[np.intp],
        context: Context,
    ) -> Array:
        assert run.world is not None
        # A success that is truncated came with a late step, which is left out.
        ending = None if run.outcome.succeeded and run.outcome.truncated else run.outcome
        paid = []
        with self._reading("reward"):
            for row, view in zip(rows, views, strict=True):
                _move_to(context.episode, run.world, row)
                outcome = ending if row == rows[-1] else None
                paid.append(self._subtask.pay(parents[row], view, context, outcome))
        return np.array(paid)

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            if names := [name for name in self._types if name in error.args]:
                raise self._lacks(names, part) from error
            raise

    def _lacks(self, names: Sequence[str], part: str) -> InputError:
        if changes := [change for name in names for change in self._altered.get(name, ())]:
            return InputError(f"{listed(changes)}; undo that change, or record again")
        return InputError(
            f"it lacks {', '.join(map(repr, names))}, which the {part} needs; leave that out, or "
            "record again in a world that has it"
        )

    def _other_action(self, problem: str) -> InputError:
        return InputError(
            f"the action space has changed ({listed(self._action_changes)}), and {problem}; "
            "undo that change, or record or import again"
        )


def _altered(recorded: WorldSpec, present: WorldSpec) -> dict[str, list[str]]:
    """The observations whose names have stayed and whose meanings have not, with the changes."""
    changes = {}
    for name in present.types.keys() & recorded.types.keys():
        was, now = recorded.types[name], present.types[name]
        terms = world_term(name, was, recorded.tool), world_term(name, now, present.tool)
        changes[name] = list(changes_between(*terms))
        if (was.rate is None) != (now.rate is None):
            rates = was.rate or recorded.rate, now.rate or present.rate
            if rates[0] != rates[1]:
                changes[name].append(
                    f"the rate of `{name}` was `{rates[0]:g}`, is now `{rates[1]:g}`"
                )
    return {name: words for name, words in changes.items() if words}


def _observed(terms: Iterable[Term]) -> set[str]:
    return {term.settings["name"] for term in terms if term.kind == WORLD}


def _memory(skill: Skill, meaning: Meaning, read: Iterable[str]) -> float:
    """For how many ticks, at most, an observation shows in the view."""
    terms = meaning.view_terms()
    for step in skill.subtask.observe:
        has_state = not is_built_in(step) and type(step).start is not Preprocessor.start
        if has_state and any(term.kind == type(step).__name__ for term in terms):
            return math.inf
    depths = [term.settings["depth"] for term in terms if term.kind == "stack"]
    if rates := [rate for name in read if (rate := skill.world.types[name].rate)]:
        return float(sum(depths) * math.ceil(skill.spec.rate / min(rates)))
    return float(sum(depths) - len(depths))


def _move_to(episode: Episode, world: RecordedWorld, row: int) -> None:
    episode.tick, episode.stamps = int(world.ticks[row]), world.stamps[row]
    episode.lag = float(world.lags[row])


def _only(run: RecordedRun, steps: NDArray[np.intp]) -> RecordedRun:
    columns = ("ticks", "observations", "actions", "rewards", "next_observations")
    # A slice copies no image.
    rows = slice(steps[0], steps[-1] + 1) if steps[-1] - steps[0] < len(steps) else steps
    kept: dict[str, Any] = {name: getattr(run, name)[rows] for name in columns}
    for name in ("arrays", "next_arrays", "stamps", "next_stamps"):
        kept[name] = {key: values[rows] for key, values in getattr(run, name).items()}
    ends = steps[-1] == len(run.ticks) - 1
    return replace(run, **kept, outcome=run.outcome if ends else _BROKEN_OFF, world=None)
