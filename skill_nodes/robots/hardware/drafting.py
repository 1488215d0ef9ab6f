"""Writes a hardware profile for a scanned driver, and marks what a person must decide."""

import json
import math
import os
import re
import textwrap
from collections.abc import Container, Iterable
from itertools import chain, count
from pathlib import Path

from skill_nodes.errors import InputError
from skill_nodes.options.workspace import FULL_SIZE
from skill_nodes.robots.hardware import recognition
from skill_nodes.robots.hardware.plausibility import SAME_ARM, disagreement, fitting_base
from skill_nodes.robots.hardware.profile import HARDWARE_VERSION, MAX_OBJECTS
from skill_nodes.robots.hardware.recognition import Found
from skill_nodes.robots.hardware.scan import CameraSighting, Scan, Sighting, WrenchSighting
from skill_nodes.robots.hardware.sections import DescribedRobot, Staleness
from skill_nodes.robots.hardware.sensor_sections import WrenchSource
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.parts import GRIPPER_PREFIX, Tool
from skill_nodes.robots.profile import Profile, RobotName, load_profile, measured_profile

_ACCELERATION, _SPEED = 2.0, 0.3
"""Gentle limits, in rad/s² and rad/s. From that speed the arm stops in 0.15 s."""
_REACH = 0.15
"""The first workspace goes this far around and above the tool, in m, and not at all below it."""
_MISSED_READINGS = 3
_PLAIN = re.compile(
    r"(?!(true|false|null|yes|no|on|off)$)[a-z_/][\w/.-]*", re.ASCII | re.IGNORECASE
)
_NOT_OBJECTS = {"pose", "poses", "objects", "object", "stamped", "tool"}


class Draft:
    """The profile to be saved in `folder`, for the arm `robot` or for whichever the driver has.

    Attributes:
        decisions: Each stands in `text` too, after `# DECIDE:`.
    """

    def __init__(self, scan: Scan, robot: RobotName | None, folder: Path) -> None:
        self.decisions: list[str] = []
        self._scan = scan
        self._lines = [
            "# Written by `skill-nodes connect`. Settle each DECIDE before the arm moves.",
            f"version: {HARDWARE_VERSION}",
        ]
        arm, *self._other_arms = recognition.find_arms(scan)
        described = recognition.find_urdf(scan, arm.joints)
        self._description = described[0] if described else ""
        self._urdf = described[1] if described else None
        if self._urdf:
            ordered = self._urdf.in_chain_order(arm.joints)
            if arm.mode == "velocity" and ordered != arm.joints:
                raise InputError(f"{arm.address} must list its joints as {', '.join(ordered)}")
            arm = arm._replace(joints=ordered)
        if silent := [name for name in arm.joints if name not in scan.joints]:
            raise InputError(
                f"no joint state has {silent[0]}; activate the joint_state_broadcaster"
            )
        self._arm = arm
        self._gripper = recognition.find_gripper(scan, arm, self._urdf)
        self._shipped = recognition.find_shipped(arm.joints, self._urdf)

        profile = self._write_robot(robot, folder)
        self._write_arm()
        self._write_gripper(profile)
        objects = self._write_objects()
        self._write_sensors(profile)
        self._write_limits(profile)
        self._write_staleness(objects)
        self._decide("without a judge, episodes are unjudged. It is a `condition` or a `service`.")
        self._add("# judge: {service: /inspection/check}")

    @property
    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _write_robot(self, asked: RobotName | None, folder: Path) -> Profile:
        urdf, shipped, joints = self._urdf, self._shipped, self._arm.joints
        base = shipped.base_frame if shipped else "base_link"
        if urdf and not (shipped and base in urdf.links):
            base = recognition.guess_base(joints, urdf)
        named = asked or (shipped.robot if shipped and isinstance(shipped.robot, str) else None)
        profile = load_profile(named) if named else None
        if profile and len(profile.joints) != len(joints):
            problem = (
                f"a {profile.name} has {len(profile.joints)} joints, and this arm {len(joints)}"
            )
            raise InputError(f"{problem}; correct --robot, or leave it out")
        comparable = urdf if profile and urdf and profile.tool.body in urdf.links else None
        fitting = None
        if profile and comparable:
            apart = disagreement(profile, comparable, base)
            fitting = base if apart <= SAME_ARM else fitting_base(profile, comparable)
            if asked and not fitting:
                raise InputError(
                    f"{asked} and {comparable.source} put the tool {1000 * apart:.0f} mm apart; "
                    "correct the profile, or leave --robot out"
                )
        if named and profile and (fitting or not comparable):
            base = fitting or base
            if not comparable:
                self._decide("no URDF could confirm this model. Check `tool_pose` with a ruler.")
            is_file = Path(named).is_absolute()
            self._add(f"robot: {_word(os.path.relpath(named, folder) if is_file else named)}")
        else:
            profile = self._write_described_robot(base)
        if not urdf:
            self._decide("the driver's name for the frame at the arm's base.")
        self._add(f"base_frame: {_word(base)}")
        return profile

    def _write_described_robot(self, base: str) -> Profile:
        if (urdf := self._urdf) is None:
            raise InputError(
                "no URDF with the arm's joints comes on robot_description; start "
                "robot_state_publisher, or name the arm's profile with --robot"
            )
        known = self._shipped.robot if self._shipped else None
        guess = Tool(body=recognition.guess_tool(self._arm.joints, urdf))
        tool = known.tool if isinstance(known, DescribedRobot) else guess
        geometry = urdf.measure(tool.body, base)
        if list(geometry.joints) != self._arm.joints:
            raise InputError(
                f"{self._arm.address} moves {', '.join(self._arm.joints)}, but the URDF has "
                f"{', '.join(geometry.joints)} between {base} and {tool.body}; load a controller "
                "for those"
            )
        self._add("robot:", f"  description: {self._description}")
        self._decide("a model fits only the arm of the name that it was trained under.", indent=2)
        self._add(f"  name: {_word(urdf.name or 'arm')}")
        self._decide(
            "the grasp point, in m. Its z must point out of the gripper, and the fingers must "
            "close along its y.",
            indent=2,
        )
        where = f"position: {_list(tool.position)}, rotation: {_list(tool.rotation)}"
        self._add(f"  tool: {{body: {_word(tool.body)}, {where}}}")
        self._decide(
            "`fitted` skills, such as those of pick_place, need the `workspace` of the profile "
            "that you simulate with. This one is a full-size arm's.",
            indent=2,
        )
        self._add(f"  # workspace: {FULL_SIZE}")
        return measured_profile(urdf.name, geometry, tool, 1)

    def _write_arm(self) -> None:
        arm, fingers = self._arm, self._gripper.joints if self._gripper else []
        sightings = map(self._sighting, [*arm.joints, *fingers])
        self._add(f"joint_states: {_list(dict.fromkeys(each.topic for each in sightings))}", "arm:")
        if others := [other.address for other in self._other_arms if other.active]:
            self._decide(f"these are active too: {', '.join(others)}.", indent=2)
        self._write_controller(arm, "topic")
        if arm.mode == "velocity":
            self._decide(
                "after how many s the driver stops the arm if no command comes. If it never does, "
                "load a trajectory controller: the bridge does not start without this.",
                indent=2,
            )
            self._add("  # timeout: 0.1")

    def _write_gripper(self, profile: Profile) -> None:
        if (gripper := self._gripper) is None:
            self._decide("no gripper was found. If the arm has one, start it and connect again.")
            return
        self._add("gripper:")
        self._write_controller(gripper, "action" if "gripper" in gripper.mode else "topic")
        known = self._shipped.gripper if self._shipped else None
        known = known if known and list(known.joints) == gripper.joints else None
        joint = self._urdf.joints.get(gripper.joints[0]) if self._urdf else None
        low, high = joint.range if joint and joint.range else (0, 1)
        # Fingers that slide mostly open upwards from zero, and those that turn mostly close so.
        ends = (high, low) if joint and joint.kind == "prismatic" else (low, high)
        own = profile.gripper
        if [name.removeprefix(GRIPPER_PREFIX) for name in own.joints] == gripper.joints:
            ends = own.open, own.closed
        now = self._sighting(gripper.joints[0]).position
        self._decide(f"check which end is open. The fingers are now at {now:.3g}.", indent=2)
        opened, closed = (known.open, known.closed) if known else ends
        self._add(f"  open: {opened:g}", f"  closed: {closed:g}")
        if gripper.mode == "gripper_command":
            self._decide("how hard to grip, in the driver's units; mostly N.", indent=2)
            self._add(f"  effort: {(known and known.effort) or 10:g}")

    def _write_controller(self, found: Found, key: str) -> None:
        if not found.active:
            self._decide("this controller is not active. Goals are refused until it is.", indent=2)
        self._add(f"  mode: {found.mode}", f"  {key}: {found.address}")
        self._add(f"  joints: {_list(found.joints)}")

    def _write_objects(self) -> list[Sighting]:
        """Controllers publish the arm's own poses, and those are no objects."""
        own = tuple(f"{controller.node}/" for controller in self._scan.controllers)
        poses = [pose for pose in self._scan.poses if not pose.topic.startswith(own)]
        objects: dict[str, Sighting] = {}
        for pose in poses[:MAX_OBJECTS]:
            objects[_object_name(pose.topic, objects)] = pose
        links = self._urdf.links if self._urdf else []
        frames = [frame for frame in self._scan.moving_frames if frame not in links][:MAX_OBJECTS]
        self._decide(
            "keep the objects that your skills use, under the names and in the order of the "
            "simulated task. The arm stops whenever one of them is not reported."
        )
        self._add("objects:" if objects else "# objects:")
        self._add(*(f"  {_word(name)}: {pose.topic}" for name, pose in objects.items()))
        self._add(*(f"#   {_object_name(it)}: {{frame: {_word(it)}}}" for it in frames))
        if not objects and not frames:
            self._add("#   block: /objects/block/pose")
        return list(objects.values())

    def _write_sensors(self, profile: Profile) -> None:
        wrenches, cameras = (
            recognition.find_wrenches(self._scan),
            recognition.find_cameras(self._scan),
        )
        if wrenches or any(camera.kind for camera in cameras.values()):
            self._add("sensors:")
        if wrenches:
            self._write_wrench(profile, *wrenches)
        for name, camera in cameras.items():
            self._write_camera(name, camera)

    def _write_camera(self, name: str, camera: CameraSighting) -> None:
        if (kind := camera.kind) is None:
            self._decide(f"{camera.topic} is left out, because {camera.complaint}.", indent=2)
            return
        self._decide(
            "remove this camera if no skill needs it. Otherwise give it the name and the `rate` "
            "that it has in the simulation.",
            indent=2,
        )
        self._add(f"  {name}:", f"    topic: {camera.topic}", f"    shape: {list(kind.shape)}")
        self._add(f"    dtype: {kind.dtype}", *[f"    unit: {kind.unit}"] * bool(kind.unit))
        self._add(f"    rate: {min(max(round(camera.rate), 1), DescribedRobot.rate):g}")
        if camera.noisy:  # So it never repeats a picture unless it is frozen.
            self._add("    freeze_check: strict")
        if camera.distorted:
            self._decide("its images are distorted. Name the rectified topic, if any.", indent=4)
        elif camera.calibration:
            self._add(f"    calibration: {camera.calibration}")

    def _write_wrench(
        self, profile: Profile, wrench: WrenchSighting, *others: WrenchSighting
    ) -> None:
        self._add("  tool_wrench:")
        also = f" There is also {', '.join(each.topic for each in others)}." * bool(others)
        self._decide(f"remove this if it is not the force sensor at the tool.{also}", indent=4)
        self._add(f"    topic: {wrench.topic}")
        self._decide(
            f"it now reads {wrench.force:.1f} N. If that changes as the free tool turns, replace "
            f"this by the tool's `mass` in kg and its `center_of_mass` in {profile.tool.body}.",
            indent=4,
        )
        self._add("    compensated: true")
        self._decide("1 if a push on the tool reads along the push, and else -1.", indent=4)
        self._add("    scale: 1")
        if wrench.frame not in (profile.tool.body, *(self._urdf.links if self._urdf else ())):
            self._decide(
                f"no URDF has its frame {wrench.frame!r}. Unless TF does, give that frame's pose "
                f"in {profile.tool.body}.",
                indent=4,
            )
            self._add("    # mount: {position: [0, 0, 0], rotation: [1, 0, 0, 0]}")
        if (age := round(_MISSED_READINGS / wrench.rate, 2)) > WrenchSource.stale_after:
            self._decide(f"it comes at only {wrench.rate:.2g} Hz. Is that enough?", indent=4)
            self._add(f"    stale_after: {age:g}")

    def _write_limits(self, profile: Profile) -> None:
        shipped = self._shipped
        acceleration = shipped.limits.acceleration if shipped else (_ACCELERATION,)
        speed = shipped.limits.speed if shipped else (_SPEED,)
        self._add("limits:")
        self._decide("in rad/s² and rad/s. Stops brake at this rate, so the arm must manage it.", 2)
        self._add(f"  acceleration: {_list(acceleration)}")
        self._add(*[f"  speed: {_list(speed)}"] if speed else [])
        x, y, z, *_ = tool_pose(profile, [self._sighting(it).position for it in self._arm.joints])
        low, high = (x - _REACH, y - _REACH, z - 0.001), (x + _REACH, y + _REACH, z + _REACH)
        kept = "This one lets it go no lower than it is now."
        if shipped and isinstance(shipped.robot, str):
            low, high = shipped.limits.workspace.low, shipped.limits.workspace.high
            kept = "This one is for a table at the height of the base."
        self._decide(f"the box that the grasp point may move in, in m. {kept}", indent=2)
        corners = [_list(round(value, 3) for value in corner) for corner in (low, high)]
        self._add(f"  workspace: {{low: {corners[0]}, high: {corners[1]}}}")

    def _write_staleness(self, objects: list[Sighting]) -> None:
        usual = self._shipped.stale_after if self._shipped else Staleness()
        fingers = self._gripper.joints if self._gripper else []
        sightings = {
            "arm": list(map(self._sighting, self._arm.joints)),
            "gripper": list(map(self._sighting, fingers)),
            "objects": objects,
        }
        ages = {}
        for kind, seen in sightings.items():
            slowest = min((each.rate for each in seen), default=math.inf)
            ages[kind] = max(getattr(usual, kind), round(_MISSED_READINGS / slowest, 2))
            if ages[kind] > getattr(usual, kind):
                self._decide(f"the {kind} readings come at only {slowest:.2g} Hz. Is that enough?")
        self._add(f"stale_after: {{{', '.join(f'{kind}: {age:g}' for kind, age in ages.items())}}}")

    def _sighting(self, joint: str) -> Sighting:
        return max(self._scan.joints[joint], key=lambda sighting: sighting.rate)

    def _add(self, *lines: str) -> None:
        self._lines += lines

    def _decide(self, what: str, indent: int = 0) -> None:
        self.decisions.append(f"line {len(self._lines) + 1}: {what}")
        margin = " " * indent + "# "
        self._add(*(margin + line for line in textwrap.wrap(f"DECIDE: {what}", 100 - len(margin))))


def _word(value: str | float) -> str:
    """As YAML. A driver's names are text, whatever they hold."""
    if not isinstance(value, str):
        return f"{value:g}"
    return value if _PLAIN.fullmatch(value) else json.dumps(value)


def _list(values: Iterable[str | float]) -> str:
    return f"[{', '.join(map(_word, values))}]"


def _object_name(source: str, taken: Container[str] = ()) -> str:
    """Such as `block` for /objects/block/pose or /block_pose."""
    parts = (re.findall("[A-Za-z0-9]+", part) for part in reversed(source.split("/")))
    names = ("_".join(word for word in words if word not in _NOT_OBJECTS) for words in parts)
    name = next((name for name in names if name[:1].isalpha()), "object")
    numbered = (f"{name}_{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)
