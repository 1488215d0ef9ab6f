"""Could a tracker have produced these poses? Puts each object into the arm's base frame."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.poses import IDENTITY
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import LENGTHS, TopicMapping
from skill_nodes.recording.importing.sense import glitches
from skill_nodes.recording.importing.series import Mask, Series, stretches
from skill_nodes.recording.importing.signals import Transform
from skill_nodes.robots.hardware.frames import FrameTree
from skill_nodes.robots.profile import Profile
from skill_nodes.robots.sensors import QUATERNION_TOLERANCE

_FARTHEST = 5.0
"""No object of a cell is more than so many arm's lengths away."""
_SPEED, _SCATTER = 5.0, 0.05
"""How fast an object may move, in m/s, and how far noise may put it off, in m."""
_SPIN, _WOBBLE = 30.0, 0.5
"""The same for its orientation, in rad/s and rad."""
_LEAST_FLICKER, _LEAST_TURN = 0.01, 0.02
"""Less than this is taken for noise however steady a tracker is, in m and rad."""


class ObjectReadings(NamedTuple):
    """In the base frame, in m, with unit quaternions.

    Attributes:
        leaps: When it went somewhere faster than objects move, and stayed there, in s.
        static: It needs no fresh reading.
    """

    poses: Series
    leaps: Array
    static: bool


def check_object(
    name: str,
    frame: str,
    transforms: Mapping[str, Transform],
    mapping: TopicMapping,
    notes: list[str],
) -> ObjectReadings:
    """The object `name`, which is at `frame`."""
    route = _Route(name, frame, transforms, mapping, notes)
    stated, reach = mapping.unit_of(name), _reach(mapping.hardware.profile)
    poses = route.poses(unit := stated or 1.0)
    if (distance := _distance(poses)) > _FARTHEST * reach:
        poses = route.poses(unit := LENGTHS["mm"])
        # Any nearer, and it could as well be centimetres.
        if stated or not 0.2 * reach < _distance(poses) < 2 * reach:
            raise InputError(
                f"the {name} is {distance:.3g} m from the arm's base, and the recording does not "
                f"show its unit; look up the tracker's, and set `units: {{{name}: METRES}}` to its "
                "length, which is 0.0254 for an inch, 0.01 for a cm and 0.001 for a mm"
            )
        notes.append(f"the positions of the {name} can only be in mm, and were read so")
    misplaced = np.linalg.norm(poses.values[:, :3], axis=1) > _FARTHEST * reach
    if unit < 1:
        misplaced |= route.in_metres(poses.times)
    reason = "it is far from where it can be, as if in another unit than the rest"
    poses = glitches.left_out(poses, misplaced, frame, reason, notes)
    if rotation := mapping.orientations.get(name):
        poses.values[:, 3:] = np.divide(rotation, math.hypot(*rotation))
    places = poses.values[:, :3]
    if glitches.flickers(places, 2 * _SCATTER) or glitches.interleaved(places, _LEAST_FLICKER):
        raise InputError(
            f"the {name} flickers between places, as if two markers or trackers had its name; "
            f"record one on {frame}"
        )
    away = glitches.excursions(poses, _reachable)
    poses = glitches.left_out(poses, away, frame, "it jumps away and back", notes)
    return ObjectReadings(poses, poses.times[glitches.leaps(poses, _reachable) + 1], route.static)


class _Route:
    """The transforms between an object and the base. The first that moves is its tracker's."""

    def __init__(
        self,
        name: str,
        frame: str,
        transforms: Mapping[str, Transform],
        mapping: TopicMapping,
        notes: list[str],
    ) -> None:
        self._name, self._frame, self._mapping, self._notes = name, frame, mapping, notes
        self._tree = FrameTree()
        for child, transform in transforms.items():
            self._tree.add(transform.parent, child, IDENTITY)
        up, down = self._tree.route(frame, mapping.hardware.base_frame)
        if not (children := up + down):
            raise InputError(f"the {name} is at the base frame itself; correct `objects`")
        moving = [child for child in children if not transforms[child].static]
        self.static, self._tracked = not moving, (moving or children)[0]
        self._links = {child: self._usable(child, transforms[child]) for child in children}

    def poses(self, unit: float) -> Series:
        """`unit` is that of the tracker, in m."""
        hardware, tracked = self._mapping.hardware, self._links[self._tracked]
        times = tracked.poses.times
        for link in self._links.values():
            if not (link.static or link is tracked):
                times = times[link.poses.covers(times, hardware.stale_after.objects)]
        if not len(times):
            raise InputError(
                f"TF never has all transforms to the {self._name} at once; if some are slow, set "
                "`stale_after: {objects: 1}`"
            )
        rows = {}
        for child, link in self._links.items():
            rows[child] = link.poses.held(times) if link.static else link.poses.poses(times)
            # A tracker that sees the arm's base too gives that in the same unit.
            if link is tracked or _distance(link.poses) > _FARTHEST * _reach(hardware.profile):
                rows[child][:, :3] *= unit
        if len(rows) == 1 and self._tracked == self._frame:
            return Series(times, rows[self._frame])
        poses = np.empty((len(times), len(IDENTITY)))
        for index in range(len(times)):
            for child, link in self._links.items():
                self._tree.add(link.parent, child, tuple(rows[child][index].tolist()))
            poses[index] = self._tree.lookup(self._frame, hardware.base_frame, 0.0)
        return Series(times, poses)

    def in_metres(self, times: Array) -> Mask:
        """When a tracker that mostly counts in a small unit gave what can only be metres."""
        poses, reach = self._links[self._tracked].poses, _reach(self._mapping.hardware.profile)
        distances = np.linalg.norm(poses.held(times)[:, :3], axis=1)
        return np.asarray(distances < min(2 * reach, _distance(poses) / 20))

    def _usable(self, child: str, link: Transform) -> Transform:
        notes, tracked = self._notes, child == self._tracked and not link.static
        poses = Series(link.poses.times, link.poses.values.copy())
        if tracked and self._name in self._mapping.orientations:
            poses.values[:, 3:] = IDENTITY[3:]
        poses = self._rotations(child, glitches.finite(poses, child, notes))
        at_origin = np.asarray(~poses.values[:, :3].any(axis=1))
        # A joint's frame may well lie at its parent's origin.
        if tracked or not at_origin.all():
            lost = "it is at the origin, as a lost marker is"
            poses = glitches.left_out(poses, at_origin, child, lost, notes)
        if tracked:
            lost = "its orientation drops to the identity, as a lost marker's does"
            poses = glitches.left_out(poses, _unoriented(poses.values[:, 3:]), child, lost, notes)
            frozen = glitches.frozen(poses.times, poses.values[:, :3])
            poses = glitches.left_out(poses, frozen, child, "it is frozen", notes)
        constant = not (tracked or np.ptp(poses.values, axis=0).any())
        return Transform(link.parent, poses, link.static or constant)

    def _rotations(self, child: str, poses: Series) -> Series:
        """A quaternion of any steady length is a rotation. One whose length varies is not."""
        lengths = np.linalg.norm(poses.values[:, 3:], axis=1)
        given = lengths > 1e-6
        usual = np.median(lengths[given]) if given.any() else 1.0
        good = np.abs(lengths - 1) <= QUATERNION_TOLERANCE
        good |= np.abs(lengths / usual - 1) < 0.01
        if good.sum() <= 0.7 * given.sum():
            raise InputError(
                f"the orientations of {child} are not rotations; if the {self._name} does not "
                f"turn, give its quaternion, as `orientations: {{{self._name}: [1, 0, 0, 0]}}`"
            )
        reason = "its orientation is not a unit quaternion"
        poses = glitches.left_out(poses, ~good, child, reason, self._notes)
        poses.values[:, 3:] /= lengths[good, None]
        return poses


def one_sign(poses: Array) -> Array:
    """`poses` with quaternions that never flip their sign, and that start with w above zero."""
    rotations = poses[:, 3:]
    flips = np.sum(rotations[1:] * rotations[:-1], axis=1) < 0
    first = rotations[0]
    # At half a turn w is noise.
    lead = first[0] if abs(first[0]) > 0.01 else first[np.abs(first).argmax()]
    signs = np.cumprod(np.where([lead < 0, *flips], -1, 1))
    return np.hstack((poses[:, :3], rotations * signs[:, None]))


def _unoriented(rotations: Array) -> Mask:
    """The runs of exactly no rotation that a live reading leaps into and out of."""
    identity = np.asarray(~rotations[:, 1:].any(axis=1))
    lost, live = np.zeros_like(identity), np.flatnonzero(~identity)

    def leaps_from(nearest: Array) -> bool:
        steps = _turn(nearest[:-1], nearest[1:])
        if not len(steps) or glitches.repeats(nearest).any():
            return False
        return bool(_turn(nearest[:1], np.array([IDENTITY[3:]]))[0] > _LEAST_TURN + 3 * steps.max())

    for run in stretches(identity):
        place = int(np.searchsorted(live, run.start))
        sides = [side for side in (live[:place][::-1][:4], live[place:][:4]) if len(side) > 1]
        lost[run.start : run.stop] = bool(sides) and all(leaps_from(rotations[s]) for s in sides)
    return lost


def _turn(start: Array, end: Array) -> Array:
    """The angle between each pair of unit quaternions, in rad."""
    return np.asarray(2 * np.arccos(np.minimum(np.abs(np.sum(start * end, axis=1)), 1)))


def _reachable(start: Array, end: Array, elapsed: Array) -> Mask:
    moved = np.linalg.norm(end[:, :3] - start[:, :3], axis=1)
    turned = _turn(start[:, 3:], end[:, 3:])
    near: Mask = (moved <= _SCATTER + _SPEED * elapsed) & (turned <= _WOBBLE + _SPIN * elapsed)
    return near


def _distance(poses: Series) -> float:
    return float(np.median(np.linalg.norm(poses.values[:, :3], axis=1)))


def _reach(profile: Profile) -> float:
    """The arm's length, in m. One that slides is taken to reach a metre at least."""
    length = sum(math.hypot(*link.position) for link in profile.chain)
    return max(length + math.hypot(*profile.tool.position), float(any(profile.slides)))
