"""The tree of a MuJoCo model. A *link* is a body with a joint, and all that is fixed to it."""

from collections.abc import Iterator

import mujoco

from skill_nodes.errors import InputError

HINGE, SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def lineage(model: mujoco.MjModel, body: int) -> Iterator[int]:
    """`body` and those that carry it, nearest first, without the world."""
    while body:
        yield body
        body = int(model.body_parentid[body])


def joints_above(model: mujoco.MjModel, body: int) -> list[int]:
    """Those that move `body`, base first."""
    carriers = set(lineage(model, body))
    return [joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in carriers]


def parent_link(model: mujoco.MjModel, link: int) -> int:
    return int(model.body_weldid[model.body_parentid[link]])


def last_link(model: mujoco.MjModel) -> int:
    """The one that the most joints move."""
    if not model.njnt:
        raise InputError("the model has no joint that moves; name the file of the whole arm")
    return max(map(int, model.jnt_bodyid), key=lambda body: len(joints_above(model, body)))


def end_links(model: mujoco.MjModel) -> list[int]:
    """Those that carry no other: one for each arm, if it has no gripper."""
    links = [int(model.jnt_bodyid[it]) for it in range(model.njnt) if not is_free(model, it)]
    return sorted({*links} - {parent_link(model, link) for link in links})


def is_free(model: mujoco.MjModel, joint: int) -> bool:
    """As is that of an object that lies about in the model's scene."""
    return int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_FREE)


def solid_geoms(model: mujoco.MjModel, link: int) -> list[int]:
    solid = (model.geom_contype > 0) & (model.geom_bodyid > 0)
    on_link = model.body_weldid[model.geom_bodyid] == link
    return [int(geom) for geom in (solid & on_link).nonzero()[0]]
