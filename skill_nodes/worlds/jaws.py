"""Cuts a gripper's concave meshes into convex pieces.

MuJoCo collides with a mesh's convex hull. That of a bent finger, or of a wrist that is also the
fixed jaw, fills the gap that the gripper should grip in.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from skill_nodes.options.spec import Array
from skill_nodes.robots.model_file import attaching, refusing
from skill_nodes.worlds.couplings import Coupling
from skill_nodes.worlds.solids import ancestors

_SLABS, _CELLS = 16, 100
"""How many of each lie along a mesh."""
_CONCAVE = 0.8
"""A mesh is cut if its pieces have less than this share of the volume of its hull."""
_WORTH_A_CUT = 0.015
"""Two pieces stay apart if their common hull would add this share of the whole one's volume."""
_LEAST_VOLUME = 1e-10
"""Of a piece, in m³."""
_CONTACT = (
    *("contype", "conaffinity", "condim", "priority", "friction"),
    *("adhesion", "solref", "solimp", "margin", "gap"),
)
_MESH, _HIDDEN_GROUP = int(mujoco.mjtGeom.mjGEOM_MESH), 3


def split_jaws(spec: mujoco.MjSpec, fingers: Sequence[str]) -> list[str]:
    """Let the jaws collide as they look, and say for which that took a repair.

    Args:
        fingers: The gripper's driven joints. Those that follow them need not be named.
    """
    if not fingers or not spec.meshes:
        return []
    with attaching(), refusing("the arm"):
        model = spec.compile()
    geoms, paired = spec.geoms, {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
    cut = []
    for index in _jaw_meshes(model, fingers):
        if index not in paired and (pieces := _convex_pieces(_triangles(model, index).tobytes())):
            _replace(spec, geoms[index], pieces, f"jaw_{index}")
            cut.append(geoms[index].parent.name)
    names = ", ".join(dict.fromkeys(cut))
    return [f"cut the concave shapes of {names} into convex pieces"] if cut else []


def _jaw_meshes(model: mujoco.MjModel, fingers: Sequence[str]) -> list[int]:
    """The colliding geoms of each finger's last link, and of the link opposite a lone finger."""
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    link_of = {int(geom): int(model.body_weldid[model.geom_bodyid[geom]]) for geom in solid}
    moved = set(model.jnt_bodyid[Coupling(model, list(fingers)).moving].tolist())
    roots = [body for body in moved if moved.isdisjoint(ancestors(model, body))]
    links = {link for link in link_of.values() if moved & {link, *ancestors(model, link)}}
    jaws = links - {above for link in links for above in ancestors(model, link)}
    if any(model.geom_type[geom] != _MESH for geom, link in link_of.items() if link in links):
        jaws.clear()  # The model's author has given the fingers pads to grip with.
    if len(roots) == 1:
        jaws.add(int(model.body_weldid[model.body_parentid[roots[0]]]))
    return [
        geom for geom, link in link_of.items() if link in jaws and model.geom_type[geom] == _MESH
    ]


def _triangles(model: mujoco.MjModel, geom: int) -> Array:
    """In the frame of the geom's body."""
    mesh, rotation = model.geom_dataid[geom], np.empty(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[geom])
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    corners = model.mesh_vert[model.mesh_vertadr[mesh] + faces].astype(float)
    placed: Array = corners @ rotation.reshape(3, 3).T + model.geom_pos[geom]
    return placed


@lru_cache(maxsize=32)
def _convex_pieces(triangles: bytes) -> list[Array]:
    """The corners of each piece, or none for a mesh that is convex enough.

    The pieces are slabs, across whichever axis leaves the least air in them. That suits a finger,
    and takes a fraction of the time of a general decomposition.
    """
    corners = np.frombuffer(triangles).reshape(-1, 3, 3)
    points, faces = _simplified(corners)
    edges = np.unique(
        np.sort(np.stack([faces, np.roll(faces, 1, axis=1)], -1).reshape(-1, 2)), axis=0
    )
    whole = ConvexHull(points)
    longest = np.linalg.eigh(np.cov(_corners(whole).T)).eigenvectors[:, -1]
    ways = (
        _merged(_slabs(points, edges, axis), _WORTH_A_CUT * whole.volume)
        for axis in (*np.eye(3), longest)
    )
    best = min(ways, key=_volume)
    if _volume(best) > _CONCAVE * whole.volume:
        return []
    return [_corners(piece) for piece in best if piece.volume > _LEAST_VOLUME]


def _simplified(corners: Array) -> tuple[Array, NDArray[np.intp]]:
    """Points and faces, with one point for each cell of a grid. Screw holes cost the most time."""
    points = corners.reshape(-1, 3)
    cells = ((points - points.min(axis=0)) * _CELLS / np.ptp(points, axis=0)).astype(np.intp)
    numbers = np.ravel_multi_index(tuple(cells.T), (_CELLS + 1,) * 3)
    _, first, faces = np.unique(numbers, return_index=True, return_inverse=True)
    return points[first], faces.reshape(-1, 3)


def _slabs(points: Array, edges: NDArray[np.intp], axis: Array) -> list[ConvexHull]:
    """The hulls of equally thick slices of a surface."""
    heights = points @ axis
    (starts, ends), (start, end) = points[edges.T], heights[edges.T]
    levels = np.linspace(heights.min(), heights.max(), _SLABS + 1)
    sections = []
    for level in levels:
        cut = (start - level) * (end - level) < 0
        share = (level - start[cut]) / (end[cut] - start[cut])
        sections.append(starts[cut] + share[:, None] * (ends[cut] - starts[cut]))
    slabs = []
    for (low, high), (below, above) in zip(pairwise(levels), pairwise(sections), strict=True):
        inside = np.vstack([below, above, points[(low <= heights) & (heights <= high)]])
        with suppress(QhullError, ValueError):  # It is flat or empty.
            slabs.append(ConvexHull(inside))
    return slabs


def _merged(pieces: list[ConvexHull], allowance: float) -> list[ConvexHull]:
    """With neighbours joined, the best fitting first, while that adds at most `allowance` m³."""

    def joined(first: int) -> ConvexHull:
        return ConvexHull(np.vstack([_corners(piece) for piece in pieces[first : first + 2]]))

    unions = [joined(first) for first in range(len(pieces) - 1)]
    while unions:
        added = [union.volume - _volume(pieces[at : at + 2]) for at, union in enumerate(unions)]
        if added[best := int(np.argmin(added))] > allowance:
            break
        pieces[best : best + 2] = [unions.pop(best)]
        for neighbour in {best - 1, best} & set(range(len(unions))):
            unions[neighbour] = joined(neighbour)
    return pieces


def _corners(hull: ConvexHull) -> Array:
    corners: Array = hull.points[hull.vertices]
    return corners


def _volume(pieces: list[ConvexHull]) -> float:
    return float(sum(piece.volume for piece in pieces))


def _replace(spec: mujoco.MjSpec, geom: mujoco.MjsGeom, pieces: list[Array], name: str) -> None:
    """The mesh keeps its looks and its mass, and hidden pieces collide in its place."""
    contact = {setting: getattr(geom, setting) for setting in _CONTACT}
    for number, corners in enumerate(pieces):
        mesh = spec.add_mesh(name=f"{name}_{number}", uservert=corners.ravel(), scale=(1, 1, 1))
        geom.parent.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=mesh.name,
            pos=(0, 0, 0),
            quat=(1, 0, 0, 0),
            mass=0,
            material="",
            group=_HIDDEN_GROUP,
            **contact,
        )
    geom.contype = geom.conaffinity = 0
