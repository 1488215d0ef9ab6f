"""The file that says what is to be discovered: a world, landmarks, and a test for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import Node

from skill_nodes.errors import InputError, choose
from skill_nodes.learning.diversity.landmarks.extraction import find_landmarks
from skill_nodes.learning.diversity.landmarks.order import Order
from skill_nodes.learning.diversity.landmarks.pddl import read_model
from skill_nodes.options import (
    ActionSpace,
    Actuators,
    AllOf,
    Condition,
    Drop,
    Preprocessor,
    Skill,
    Subtask,
)
from skill_nodes.options.durations import require_seconds, ticks_in
from skill_nodes.options.world import World
from skill_nodes.procedures.procedure import MAX_SKILLS
from skill_nodes.procedures.vocabulary import CONTROL_FLOW
from skill_nodes.procedures.yaml_format import FAMILIES, make_procedure
from skill_nodes.robots.profile import RobotName, locate_robot
from skill_nodes.skills.motion import Constant
from skill_nodes.yaml_files.builder import Builder
from skill_nodes.yaml_files.document import Document
from skill_nodes.yaml_files.imports import import_from

FORMAT_VERSION = 1
MAX_SKILLS_PER_LANDMARK = 16
_USUAL_STEPS = 700
_WORLD_KEYS = ("task", "robot", "environment")
_MODEL_KEYS = ("domain", "problem", "orders")


@dataclass(frozen=True)
class Fact:
    """An entry under `facts`. docs/guides/landmarks.md explains each field."""

    test: Condition
    name: str | None = None
    skills: int = 4
    max_steps: int | None = None
    max_seconds: float | None = None
    observe: Sequence[Preprocessor] = ()
    action: ActionSpace | None = None
    ends_by: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.skills <= MAX_SKILLS_PER_LANDMARK:
            raise InputError(f"skills must be from 1 to {MAX_SKILLS_PER_LANDMARK}", ("skills",))
        require_seconds("max_seconds", self.max_seconds)
        if self.max_steps is not None and self.max_seconds is not None:
            raise InputError("give either `max_steps` or `max_seconds`", ("max_seconds",))


@dataclass(frozen=True)
class Landmark:
    """
    Attributes:
        goal: The landmarks whose tests end the skill: its own, or all last ones for a flat policy.
        skill: Prepared, and succeeds when the test holds. Its option is what is to be found.
        skills: How many ways to reach the landmark are sought.
        ends_by: The observed values by which continuous end states are told apart.
        entry: The skill as a procedure file has it, less its option.
    """

    goal: frozenset[str]
    skill: Skill
    skills: int
    ends_by: Sequence[int] | None
    entry: dict[str, Any]
    max_steps: int


class Sketch:
    """Reading one makes its world, and finds its mistakes.

    Attributes:
        discrete: Whether the world's actions are discrete, so that tables are learned.
        world_entries: The world as a procedure file has it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._document = document = Document(path)
        import_from(path.resolve().parent)
        self._builder = builder = Builder(document, FAMILIES, {RobotName: locate_robot})
        entries = {}
        for text, (key, node) in builder.top_level(FORMAT_VERSION).items():
            with document.blaming(key):
                entries[choose("setting", text, (*_WORLD_KEYS, *_MODEL_KEYS, "facts"))] = key, node
        if "facts" not in entries:
            raise document.error(document.root, "'facts' is missing; give each landmark a test")

        model = {key: entries[key] for key in _MODEL_KEYS if key in entries}
        first_key, _ = next(iter(model.values()), entries["facts"])
        self.order, groups = builder.call(_order, first_key, model)
        self.world = self._make_world({key: entries[key] for key in _WORLD_KEYS if key in entries})
        self.discrete = all(group.discrete for group in self.world.spec.groups.values())
        self.landmarks: dict[str, Landmark] = {}
        unused = self._bind(groups, *entries["facts"])
        # A PDDL domain has other facts than landmarks, and those may have tests too.
        if unused and "orders" in entries:
            problem = f"{unused[0].value} is in none of the orders; add or remove it"
            raise document.error(unused[0], problem)

    def _bind(self, groups: Mapping[str, Sequence[str]], title: Node, facts: Node) -> list[Node]:
        """Make each landmark from its entries under `facts`, and return the keys left over."""
        document = self._document
        entries: dict[str, tuple[Node, Node]] = {}
        for text, (key, node) in document.entries(facts).items():
            if entries.setdefault(_plain(text), (key, node))[0] is not key:
                raise document.error(key, f"{text} is given twice; remove one")
        for name in self.order.landmarks:
            given = [entries.pop(fact) for fact in map(_plain, groups[name]) if fact in entries]
            if not given:
                fix = f"add `{groups[name][0]}: {{test: CONDITION}}` under `facts`"
                raise document.error(title, f"the landmark {name} has no test; {fix}")
            with document.blaming(given[0][1]):
                self.landmarks[name] = self._landmark(name, given)
        return [key for key, _ in entries.values()]

    def _make_world(self, entries: dict[str, tuple[Node, Node]]) -> World:
        root, idle = self._document.root, Skill("idle", Constant())
        procedure = self._builder.call(partial(make_procedure, idle), root, entries)
        self.world_entries = {
            key: self._builder.build(node, Any) for key, (_, node) in entries.items()
        }
        if procedure.robot:  # A profile's path is no longer relative to this file.
            self.world_entries["robot"] = procedure.robot
        with self._document.blaming(root):
            return procedure.make_world()

    def _landmark(self, name: str, given: Sequence[tuple[Node, Node]]) -> Landmark:
        """From the entries of facts that become true together. The first has the settings."""
        facts = [self._builder.build(node, Fact) for _, node in given]
        written = [
            {key.lower(): value for key, value in self._builder.build(node, Any).items()}
            for _, node in given
        ]
        fact, tests = facts[0], [entry["test"] for entry in written]
        entry = {key: written[0][key] for key in ("observe", "action") if key in written[0]}
        observe = fact.observe
        if self.discrete:
            for key in written[0].keys() & {"observe", "action", "ends_by"}:
                raise InputError(f"with discrete actions a skill sees all; remove `{key}`", (key,))
            observe, entry["observe"] = [Drop(["reward"])], {"drop": "reward"}
        entry["succeed_when"] = tests[0] if len(tests) == 1 else {"all_of": tests}
        if fact.max_seconds is None:
            steps = entry["max_steps"] = _USUAL_STEPS if fact.max_steps is None else fact.max_steps
        else:
            entry["max_seconds"] = fact.max_seconds
            steps = ticks_in(fact.max_seconds, self.world.spec.rate)

        subtask = Subtask(
            observe=observe,
            action=fact.action or Actuators(),
            succeed_when=AllOf([each.test for each in facts]),
            max_steps=steps,
        )
        skill = Skill(fact.name or _skill_name(given[0][0].value), Constant(), subtask)
        taken = {*CONTROL_FLOW, *(other.skill.name.lower() for other in self.landmarks.values())}
        if skill.name.lower() in taken:
            raise InputError(f"the name {skill.name!r} is taken; give this fact another `name`")
        skill.prepare(self.world.spec)
        skill.spec.require_vectors("discover")
        return Landmark(frozenset([name]), skill, fact.skills, fact.ends_by, entry, steps)


def _order(
    domain: Path | None = None,
    problem: Path | None = None,
    orders: Sequence[str] | Sequence[Sequence[str]] = (),
) -> tuple[Order, dict[str, tuple[str, ...]]]:
    """The landmarks, and the facts that each stands for."""
    if domain and problem and not orders:
        order, groups = find_landmarks(read_model(domain, problem))
    elif orders and not (domain or problem):
        # A single order needs no second brackets.
        chains: Any = [orders] if isinstance(orders[0], str) else orders
        order = Order.of_chains([list(map(_plain, chain)) for chain in chains])
        groups = {name: (name,) for name in order.landmarks}
    else:
        raise InputError("give either a PDDL `domain` and `problem`, or `orders`")
    if not 1 <= len(groups) <= MAX_SKILLS:
        raise InputError(f"there must be from 1 to {MAX_SKILLS} landmarks, not {len(groups)}")
    return order, groups


def _plain(fact: str) -> str:
    return " ".join(re.findall(r"[^\s()]+", fact.lower()))


def _skill_name(fact: str) -> str:
    name = "_".join(re.findall("[a-z0-9]+", fact.lower()))[:50].strip("_")
    return name if name[:1].isalpha() else f"reach_{name}".strip("_")
