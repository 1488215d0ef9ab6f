"""Finds the mistakes in a well-formed hardware profile that would move the arm wrongly.

A file with one of them still loads, for importing bags, but drives no arm.
"""

import math

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.poses import rotation_between
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.model_xml import read_xml
from skill_nodes.robots.parts import Assembly
from skill_nodes.robots.profile import Profile, measured_profile
from skill_nodes.robots.urdf import Urdf

SAME_ARM = 0.01
"""Two models that put the tool within this many m of each other are of one arm."""
_LIKELY_DEGREES = {"range": 4 * math.pi, "speed": 10.0, "acceleration": 100.0}
"""No arm's limit is above these, in rad, rad/s and rad/s²."""
FINGER_SLACK = 0.25
"""A gripper may be told to go this share of its travel past an end, so that it presses."""


def require_drivable(hardware: Hardware) -> None:
    """Stop at any mistake that shows without the driver."""
    arm, limits = hardware.arm, hardware.limits
    if arm.mode == "velocity" and arm.timeout is None:
        raise InputError(
            "in `mode: velocity` the arm would keep moving if the bridge died; use `mode: "
            "trajectory`, or a driver that stops by itself, and give its delay as `arm.timeout`"
        )
    ends = [abs(end) for span in limits.range.values() for end in span]
    given = {"range": ends, "speed": limits.speed or (), "acceleration": limits.acceleration}
    for name, most in _LIKELY_DEGREES.items():
        if (largest := max(given[name], default=0)) > most:
            raise InputError(f"`limits.{name}` has {largest:g}, as if in degrees; give it in rad")
    if hardware.awaited_description:
        return
    own = tuple(joint.name for joint in hardware.profile.joints)
    if arm.joints != own and sorted(arm.joints) == sorted(own):
        raise InputError(f"`arm.joints` are out of order; from the base they are {', '.join(own)}")
    files = hardware.profile.model
    if (
        isinstance(files, Assembly)
        and (root := read_xml(files.model, files.arguments)).tag == "robot"
    ):
        _require_same_tool(hardware, Urdf(root, str(files.model)))


def require_agreement(hardware: Hardware, urdf: Urdf) -> None:
    """Stop if the driver's `urdf` contradicts the profile. Another robot's says nothing."""
    joints = list(hardware.arm.joints)
    if not urdf.joints.keys() >= set(joints):
        return
    if (ordered := urdf.in_chain_order(joints)) != joints:
        problem = "`arm.joints` are out of order"
        raise InputError(f"{problem}; from the base they are {', '.join(ordered)}")
    _require_same_tool(hardware, urdf)
    if (gripper := hardware.gripper) is None:
        return
    for name in gripper.joints:
        if name in urdf.joints and (span := urdf.joints[name].range):
            (low, high), slack = span, FINGER_SLACK * (span[1] - span[0])
            if not all(
                low - slack <= end <= high + slack for end in (gripper.open, gripper.closed)
            ):
                raise InputError(
                    f"{urdf.source} lets {name} move from {low:g} to {high:g}; give `gripper.open` "
                    "and `gripper.closed` in those units"
                )


def fitting_base(profile: Profile, urdf: Urdf) -> str | None:
    """The link nearest to the arm from which `urdf` puts the tool where `profile` does, if any."""
    path = urdf.path_to(profile.tool.body)
    first = next((n for n, joint in enumerate(path) if joint.kind != "fixed"), -1)
    links = [joint.parent for joint in reversed(path[: first + 1])]
    return next((link for link in links if disagreement(profile, urdf, link) <= SAME_ARM), None)


def disagreement(profile: Profile, urdf: Urdf, base: str) -> float:
    """How far apart two models put the tool at worst, in m plus a tenth of the rad."""
    described = measured_profile("", urdf.measure(profile.tool.body, base), profile.tool, 1)
    if len(described.joints) != len(profile.joints):
        return math.inf
    misses = []
    for positions in np.random.default_rng(0).uniform(-1, 1, (10, len(profile.joints))):
        ours, theirs = tool_pose(profile, positions), tool_pose(described, positions)
        turn = math.hypot(*rotation_between(ours[3:], theirs[3:]))
        misses.append(math.dist(ours[:3], theirs[:3]) + turn / 10)
    return max(misses)


def _require_same_tool(hardware: Hardware, urdf: Urdf) -> None:
    profile, base = hardware.profile, hardware.base_frame.lstrip("/")
    if not {base, profile.tool.body} <= set(urdf.links):
        return
    if (apart := disagreement(profile, urdf, base)) > SAME_ARM:
        fitting = fitting_base(profile, urdf)
        fix = f"set `base_frame: {fitting}`" if fitting else "correct `robot`"
        raise InputError(
            f"seen from {base}, {urdf.source} puts the tool {1000 * apart:.0f} mm from where the "
            f"profile of the {profile.name} has it; {fix}"
        )
