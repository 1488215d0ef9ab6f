"""What an arm collides with: whatever a default geom does, and itself."""

from collections.abc import Iterator
from itertools import combinations

import mujoco

from skill_nodes.errors import InputError
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.couplings import posed

_TOUCHING = 0.001
"""Geoms that overlap by less than this only touch, in m."""


def make_solid(arm: mujoco.MjSpec) -> None:
    """Give the arm's collision shapes the masks of a default geom, besides their own."""
    for geom in arm.geoms:
        if geom.contype or geom.conaffinity:
            geom.contype, geom.conaffinity = geom.contype | 1, geom.conaffinity | 1
    for number, body in enumerate(arm.bodies):
        body.name = body.name or f"arm_body_{number}"  # An exclusion needs names.
        shapes = list(_rigid_geoms(body)) if body.joints else []
        if not any(geom.contype for geom in shapes):
            # A link that moves and has only shapes to be seen collides with those.
            for geom in shapes:
                geom.contype = geom.conaffinity = 1


def exclude_overlaps(scene: mujoco.MjSpec, model: mujoco.MjModel, profile: Profile) -> None:
    """Keep apart the links that are neighbours or overlap at home, which must clear the table.

    Args:
        model: `scene` compiled, while it holds the arm and the table alone.
    """
    pairs = set(_neighbours(model))
    table = model.geom("table").id
    # Fingers reach `closed` on nothing, so what overlaps there does not stop the real ones.
    for position in (profile.gripper.open, profile.gripper.closed):
        contacts = posed(model, profile, position).contact
        for geoms, distance in zip(contacts.geom, contacts.dist, strict=True):
            first, second = sorted(model.geom_bodyid[geoms].tolist())
            if table not in geoms:
                pairs.add((first, second))
            elif distance < -_TOUCHING and position == profile.gripper.open:
                raise InputError(
                    f"at `home`, {model.body(second).name!r} of the {profile.name} is "
                    f"{-1000 * distance:.0f} mm deep in the table; give a pose above z = 0"
                )
    known = {frozenset((each.bodyname1, each.bodyname2)) for each in scene.excludes}
    for first, second in sorted(pairs):
        names = model.body(first).name, model.body(second).name
        if frozenset(names) not in known:
            scene.add_exclude(bodyname1=names[0], bodyname2=names[1])


def require_solid_fingers(model: mujoco.MjModel, fingers: list[int]) -> None:
    """Stop unless the joints `fingers` move something to grip with."""
    moved = {int(model.jnt_bodyid[joint]) for joint in fingers}
    roots = {body for body in moved if moved.isdisjoint(ancestors(model, body))}
    solid = {above for body in _solid_bodies(model) for above in (body, *ancestors(model, body))}
    # Two solid fingers suffice: the rest may be a motor, or the bars of a linkage.
    if (bare := sorted(roots - solid)) and len(roots & solid) < 2:
        raise InputError(
            f"the finger {model.body(bare[0]).name!r} has no collision shape, so it could hold "
            "nothing; give it one that is a primitive, or a mesh in STL or OBJ"
        )


def _rigid_geoms(body: mujoco.MjsBody) -> Iterator[mujoco.MjsGeom]:
    yield from body.geoms
    for child in body.bodies:
        if not child.joints:
            yield from _rigid_geoms(child)


def _neighbours(model: mujoco.MjModel) -> Iterator[tuple[int, int]]:
    """Solid bodies with no solid link between them.

    MuJoCo's own filter misses the fixed base, and links that are joined through a shapeless one.
    """
    solid, link_of = _solid_bodies(model), model.body_weldid
    links = {link_of[body] for body in solid}
    for upper, lower in combinations(solid, 2):
        above = (link_of[body] for body in ancestors(model, link_of[lower]))
        if next((link for link in above if link in links), None) == link_of[upper]:
            yield upper, lower


def _solid_bodies(model: mujoco.MjModel) -> list[int]:
    return sorted(set(model.geom_bodyid[model.geom_contype > 0].tolist()) - {0})


def ancestors(model: mujoco.MjModel, body: int) -> Iterator[int]:
    """Nearest first, without the world."""
    while body := int(model.body_parentid[body]):
        yield body
