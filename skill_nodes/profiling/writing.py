"""Saves a new profile and its picture, once a simulation has taken it."""

from pathlib import Path
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.files import replacing
from skill_nodes.profiling.drafting import ProfileDraft
from skill_nodes.profiling.picture import draw_profile
from skill_nodes.robots.parts import Assembly
from skill_nodes.robots.profile import load_profile
from skill_nodes.worlds.own_arm import repairs_of
from skill_nodes.worlds.scene import build_scene
from skill_nodes.worlds.task import Task


class WrittenProfile(NamedTuple):
    """Each list holds sentences. `repairs` are those that loading makes to the model, in memory."""

    picture: Path
    found: list[str]
    guesses: list[str]
    repairs: list[str]


def write_profile(
    out: Path, arm: Assembly, gripper: Assembly | None = None, flange: str | None = None
) -> WrittenProfile:
    """The picture goes beside `out`, which must not exist. See `ProfileDraft` for the rest."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"a profile is a YAML file; give --out a name such as arm.yaml, not {out}")
    if out.exists():
        raise InputError(f"{out} exists, and may hold your changes; give --out another name")
    draft = ProfileDraft(arm, gripper, flange, out.resolve().parent)
    with replacing(out) as file:
        file.write_text(draft.text, encoding="utf-8")
    try:
        profile = load_profile(out)
        picture = draw_profile(profile, build_scene(profile, Task()))
    except InputError as error:
        raise InputError(f"wrote {out}, but it needs mending: {error}") from error
    with replacing(path := out.with_suffix(".png")) as file:
        picture.save(file)
    return WrittenProfile(path, draft.summary, draft.guesses, repairs_of(profile))
