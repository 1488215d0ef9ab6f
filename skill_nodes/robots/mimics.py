"""Takes the joints that mimic others out of those that an arm's commands drive."""

from collections.abc import Mapping

from skill_nodes.errors import InputError
from skill_nodes.robots.parts import UNLIMITED, Geometry, Mimic


def with_mimics(arm: Geometry, mimics: Mapping[str, Mimic]) -> Geometry:
    """`arm`, in which every joint is driven, with the followers among `mimics` left to follow.

    A follower's range and speed bound those of its leader.
    """
    roots = {name: _root(name, mimics) for name in arm.joints}
    leaders = {name: name for name in arm.joints if name not in mimics}
    for name, root in roots.items():
        # Of a motor that lies beside the chain, the first follower in the chain takes the place.
        if root.multiplier:
            leaders.setdefault(root.leader, name)
    joints = tuple(name for name in arm.joints if name in leaders.values())
    if joints == arm.joints:
        return arm

    drives, ranges, speeds = [], dict(arm.range), dict(arm.speed)
    for name, root in roots.items():
        if not root.multiplier:
            raise InputError(f"{name} is a mimic joint with a multiplier of 0; make it fixed")
        leader = leaders[root.leader]
        multiplier = root.multiplier / roots[leader].multiplier
        offset = root.offset - multiplier * roots[leader].offset
        drives.append(Mimic(leader, multiplier, offset))
        if name != leader and name in ranges:
            low, high = sorted((end - offset) / multiplier for end in ranges.pop(name))
            least, most = ranges.get(leader, UNLIMITED)
            ranges[leader] = max(low, least), min(high, most)
        if name != leader and name in speeds:
            fastest = speeds.pop(name) / abs(multiplier)
            speeds[leader] = min(fastest, speeds.get(leader, fastest))
    return arm._replace(joints=joints, range=ranges, speed=speeds, drives=tuple(drives))


def _root(name: str, mimics: Mapping[str, Mimic]) -> Mimic:
    """How `name` follows a joint that follows none."""
    leader, multiplier, offset = Mimic(name)
    for _ in range(len(mimics) + 1):
        if (step := mimics.get(leader)) is None:
            return Mimic(leader, multiplier, offset)
        leader, offset = step.leader, offset + multiplier * step.offset
        multiplier *= step.multiplier
    raise InputError(f"the mimic joints that {name} follows form a loop; let one follow none")
