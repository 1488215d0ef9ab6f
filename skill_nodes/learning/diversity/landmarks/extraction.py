"""Fact landmarks of the delete relaxation (Zhu and Givan, 2003; Keyder et al., 2010)."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from skill_nodes.errors import InputError
from skill_nodes.learning.diversity.landmarks.grounding import GroundAction, ground
from skill_nodes.learning.diversity.landmarks.order import Order
from skill_nodes.learning.diversity.landmarks.pddl import Atom, SymbolicModel, spell

MAX_LANDMARKS = 2000


def find_landmarks(model: SymbolicModel) -> tuple[Order, dict[str, tuple[str, ...]]]:
    """The facts that are false at first and that every plan makes true, and their order.

    The order has one entry for facts that become true together, and the mapping gives its facts.
    """
    actions = ground(model)
    initial = {*model.initial, *(("=", name, name) for name in model.objects)}
    facts = sorted({fact for action in actions for fact in action.adds} - initial)
    number = {fact: index for index, fact in enumerate(facts)}
    goals = [fact for fact in model.goal if fact not in initial]
    for fact in goals:
        if fact not in number:
            raise InputError(
                f"the goal {spell(fact)} is unreachable: no sequence of actions adds it; check the "
                "initial facts and the actions' preconditions"
            )

    def numbered(atoms: Iterable[Atom]) -> list[int]:
        return [number[atom] for atom in atoms if atom in number]

    needed = _propagate([(numbered(action.needs), numbered(action.adds)) for action in actions])
    chosen = list(_members(_union(needed[goal] for goal in numbered(goals))))
    if len(chosen) > MAX_LANDMARKS:
        raise InputError(f"the problem has over {MAX_LANDMARKS} landmarks; split its goal")

    groups = _simultaneous([facts[index] for index in chosen], actions)
    spelled = {" ".join(map(spell, group)): group for group in groups}
    entry = {number[fact]: name for name, group in spelled.items() for fact in group}
    pairs = (
        (entry[first], name)
        for second, name in entry.items()
        for first in _members(needed[second])
        if entry[first] != name
    )
    members = {name: tuple(map(spell, group)) for name, group in spelled.items()}
    return Order(spelled, pairs), members


def _propagate(actions: Sequence[tuple[list[int], list[int]]]) -> dict[int, int]:
    """For each fact, the facts without which it cannot be reached, as a set of bits."""
    users = defaultdict(list)
    for index, (needs, _) in enumerate(actions):
        for fact in needs:
            users[fact].append(index)
    needed: dict[int, int] = {}
    queue, queued = deque(range(len(actions))), set(range(len(actions)))
    while queue:
        queued.remove(index := queue.popleft())
        needs, adds = actions[index]
        through = _union(needed[fact] for fact in needs)
        for fact in adds:
            narrowed = (through | 1 << fact) & needed.get(fact, -1)
            if narrowed != needed.get(fact):
                needed[fact] = narrowed
                queue.extend(user for user in users[fact] if user not in queued)
                queued.update(users[fact])
    return needed


def _simultaneous(facts: Sequence[Atom], actions: Sequence[GroundAction]) -> list[list[Atom]]:
    """`facts` in groups that the very same actions add."""
    adders: dict[Atom, list[int]] = {fact: [] for fact in facts}
    for index, action in enumerate(actions):
        for fact in action.adds:
            if fact in adders:
                adders[fact].append(index)
    groups = defaultdict(list)
    for fact in facts:
        groups[tuple(adders[fact])].append(fact)
    return list(groups.values())


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest
