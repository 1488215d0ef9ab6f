"""What a classifier is to see."""

import copy
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict

from skill_nodes.errors import InputError
from skill_nodes.options import Crop, Preprocessor, Rename, Resize, Skill, Subtask, WorldSpec
from skill_nodes.options.learned import Untrained
from skill_nodes.options.meaning import WORLD, Term
from skill_nodes.policies.classifier import IMAGE_STEPS, prepare_view, view_of
from skill_nodes.procedures.procedure import Procedure


def onlooker(procedure: Procedure, skill: str, robot: str | None, observes: str) -> Skill:
    """A prepared namesake of `skill` with the classifier's view, in which bags can be read.

    No condition is prepared, since one may name the very file that is yet to be trained.
    """
    own, named = procedure.skill(skill).subtask, observes.replace(",", " ").split()
    with closing(procedure.make_world(robot, named)) as world:
        names = named or _sources(skill, own, world.spec)
        view = view_of(names, image_steps(own.observe, names))
        prepare_view(skill, view, world.spec)
        looking = Skill(skill, Untrained(), Subtask(observe=view, action=own.action))
        looking.prepare(world.spec)
    return looking


def image_steps(observe: Sequence[Preprocessor], names: Sequence[str]) -> tuple[Term, ...]:
    """Those of `observe` that crop or resize one of the world's `names`, by whatever name."""
    words, steps = {kind: word for word, kind in IMAGE_STEPS.items()}, []
    sources = {name: name for name in names}
    for step in observe:
        if isinstance(step, Rename):
            touched = {*step.names, *step.names.values()}
            moved = {step.names[name]: each for name, each in sources.items() if name in step.names}
            sources = {name: each for name, each in sources.items() if name not in touched} | moved
        elif isinstance(step, Crop | Resize) and type(step) in words and step.name in sources:
            steps.append(Term(words[type(step)], asdict(step) | {"name": sources[step.name]}))
    return tuple(steps)


def _sources(skill: str, own: Subtask, world: WorldSpec) -> list[str]:
    bare = Subtask(sensors=own.sensors, observe=own.observe, action=own.action)
    meaning = copy.deepcopy(bare).prepare(skill, world).meaning
    assert meaning
    read = {term.settings["name"] for term in meaning.view_terms() if term.kind == WORLD}
    names = [name for name, kind in world.types.items() if name in read and not kind.privileged]
    if not names:
        raise InputError(
            f"skill {skill!r} sees nothing that a robot has; say what the classifier is to see, "
            "with --set observes=NAME,NAME"
        )
    return names
