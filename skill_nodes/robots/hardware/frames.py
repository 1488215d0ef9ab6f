"""The tree of coordinate frames that tf2 broadcasters publish."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from operator import itemgetter

from skill_nodes.options.poses import IDENTITY, Pose, compose, invert

MAX_FRAMES = 1000
_HISTORY = 2.0
"""How long transforms are kept, in s."""


class FrameError(Exception):
    """A pose cannot be looked up. The text says why."""


@dataclass
class _Edge:
    """A frame in its parent, over time. A static one has a single pose, at infinity."""

    parent: str
    poses: deque[tuple[float, Pose]] = field(default_factory=deque)

    def at(self, time: float) -> Pose:
        index = min(bisect_left(self.poses, time, key=itemgetter(0)), len(self.poses) - 1)
        end, after = self.poses[index]
        if end == math.inf or end <= time:
            return after
        if not index:
            raise FrameError(f"TF does not reach back to its stamp at {self.parent!r}")
        start, before = self.poses[index - 1]
        return _between(before, after, (time - start) / (end - start))


class FrameTree:
    """Like tf2's buffer it interpolates, and never extrapolates. Times are in s on one clock."""

    def __init__(self) -> None:
        self._edges: dict[str, _Edge] = {}

    def add(self, parent: str, child: str, pose: Pose, time: float = math.inf) -> None:
        """`child` is at `pose` in `parent`; without a `time`, for ever."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        edge = self._edges.pop(child, None)
        if edge is None or edge.parent != parent or math.inf in (time, edge.poses[-1][0]):
            edge = _Edge(parent)
        if not edge.poses or time > edge.poses[-1][0]:
            edge.poses.append((time, pose))
        while len(edge.poses) > 2 and edge.poses[1][0] < time - _HISTORY:
            edge.poses.popleft()
        self._edges[child] = edge
        if len(self._edges) > MAX_FRAMES:  # A tracker may name a new frame for each detection.
            moving = (name for name, old in self._edges.items() if old.poses[-1][0] < math.inf)
            del self._edges[next(moving, child)]

    def known_until(self, frame: str, base: str) -> float:
        """The latest time for which `lookup` works; infinite if nothing between them moves."""
        up, down = self._path(frame, base)
        return min((edge.poses[-1][0] for edge in up + down), default=math.inf)

    def lookup(self, frame: str, base: str, time: float) -> Pose:
        """The pose of `frame` in `base`."""
        up, down = self._path(frame, base)
        return compose(invert(_along(down, time)), _along(up, time))

    def route(self, frame: str, base: str) -> tuple[list[str], list[str]]:
        """The frames from each of the two up to the nearest that both hang from, without it."""
        ours, theirs = self._lineage(frame.lstrip("/")), self._lineage(base.lstrip("/"))
        common = next((name for name in ours if name in theirs), None)
        if common is None:
            raise FrameError(f"TF has no way from its frame {frame!r} to {base!r}")
        return ours[: ours.index(common)], theirs[: theirs.index(common)]

    def _path(self, frame: str, base: str) -> tuple[list[_Edge], list[_Edge]]:
        up, down = self.route(frame, base)
        return [self._edges[name] for name in up], [self._edges[name] for name in down]

    def _lineage(self, frame: str) -> list[str]:
        lineage = [frame]
        while edge := self._edges.get(lineage[-1]):
            if edge.parent in lineage:
                raise FrameError(f"TF has a loop at {edge.parent!r}")
            lineage.append(edge.parent)
        return lineage


def _along(edges: list[_Edge], time: float) -> Pose:
    pose = IDENTITY
    for edge in edges:
        pose = compose(edge.at(time), pose)
    return pose


def _between(before: Pose, after: Pose, share: float) -> Pose:
    """Over the small turn between two transforms, a normalised blend is as good as a slerp."""
    if sum(ours * theirs for ours, theirs in zip(before[3:], after[3:], strict=True)) < 0:
        after = (*after[:3], *(-part for part in after[3:]))
    blend = [start + share * (end - start) for start, end in zip(before, after, strict=True)]
    length = math.hypot(*blend[3:])
    return *blend[:3], *(part / length for part in blend[3:])
