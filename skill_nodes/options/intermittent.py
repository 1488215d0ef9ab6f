"""Objects that a real cell may lose sight of. Only a skill that has chosen one depends on it."""

from collections.abc import Collection, Iterable, Mapping

from skill_nodes.errors import InputError
from skill_nodes.options.conditions import Condition, Holds, parts_of
from skill_nodes.options.context import Context
from skill_nodes.options.meaning import CHOOSE, CODE, WORLD, Meaning, Term
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.own_code import inputs_of
from skill_nodes.options.plain import words_in
from skill_nodes.options.traced import is_built_in


def lost_from_sight(stale_after: Mapping[str, float], context: Context) -> Outcome | None:
    """A failure, if an observation that the run has chosen is older than its `stale_after` s."""
    now = context.episode.tick / context.rate
    for name in context.sources.values():
        if name in stale_after and now - context.episode.stamps.get(name, now) > stale_after[name]:
            return Outcome.failure(f"{name} is stale: not seen for over {stale_after[name]:g} s")
    return None


def tested_by(condition: Condition, names: Collection[str]) -> list[str]:
    """Those of the observations `names` that `condition` reads. All, if in any doubt."""
    read = set[str]()
    for part in parts_of(condition):
        if isinstance(part, Holds) or not is_built_in(part):
            read.update(inputs_of(part.function if type(part) is Holds else part, names))
        else:
            read.update(words_in(vars(part)))
    return [name for name in names if name in read]


def require_untested(conditions: Iterable[Condition | None], names: Collection[str]) -> None:
    """Stop if one of `conditions` could go by an old reading of one of `names`."""
    for condition in filter(None, conditions) if names else ():
        for name in tested_by(condition, names):
            raise _unguarded("a condition may read", name, "test what `choose` gives")


def require_only_chosen(meaning: Meaning, names: Collection[str]) -> None:
    """Stop if a skill could act on one of `names` that it has not chosen."""

    def unchosen(term: Term) -> list[str]:
        keys = term.inputs.values()
        return [key for key in keys if term.kind != CHOOSE or meaning.terms[key].kind != WORLD]

    for term in meaning.view_terms(unchosen):
        for name in filter(term.is_observation, names):
            raise _unguarded("it sees", name, "end its `observe` with a `keep` that leaves it out")
    spaces = [meaning.terms[meaning.action]]
    while names and spaces:
        if CODE in (space := spaces.pop()).facts:
            raise _unguarded(f"its action space {space.kind} may read", min(names), "use ours")
        spaces += [meaning.terms[key] for key in space.inputs.values()]


def _unguarded(reader: str, name: str, cure: str) -> InputError:
    return InputError(
        f"{reader} {name!r}, which is known to be fresh only where `choose` picks it; {cure}, or "
        "take that object out of the hardware profile's `intermittent`"
    )
