"""Checks what a running robot publishes and listens to against its hardware profile."""

from collections.abc import Iterator, Mapping

import numpy as np

from skill_nodes.doctor.findings import Finding, caught, error, ok, warning
from skill_nodes.errors import SkillNodesError
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.inspection import (
    StreamStatistics,
    Survey,
    action_servers,
    listeners,
)
from skill_nodes.robots.hardware.plausibility import require_drivable
from skill_nodes.robots.hardware.sections import COMMAND_TYPES, ArmController, GripperController
from skill_nodes.robots.hardware.sensor_sections import WRENCH_STAMPED, TopicSensor
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.sensors import Sensors

_JOINT_STATE = "sensor_msgs/msg/JointState"
_POSE = "geometry_msgs/msg/PoseStamped"
_GRIPPER_SLACK = 0.1
_SLOW_BRAKING = 0.4


def examine(survey: Survey, hardware: Hardware) -> Iterator[Finding]:
    absent = [
        finding
        for topic in hardware.joint_states
        if (finding := _absence("joint states", survey, topic, _JOINT_STATE, "`joint_states`"))
    ]
    yield from absent
    if survey.joint_names:
        yield from _arm(survey, hardware)
        if hardware.gripper:
            yield from _gripper(survey, hardware, hardware.gripper)
    elif not absent:
        yield _undelivered("joint states")
    for name in hardware.objects:
        yield from _object(survey, hardware, name)
    for name, reading in Sensors(hardware).declared.items():
        yield _sensor(survey, hardware, name, reading.stale_after)
    for name, camera in hardware.sensors.cameras.items():
        yield from _camera(survey, name, camera)
    yield from _controller("arm", survey, hardware.arm, hardware.arm.topic)
    if gripper := hardware.gripper:
        yield from _controller("gripper", survey, gripper, gripper.address)
    try:
        require_drivable(hardware)
    except SkillNodesError as raised:
        yield caught("profile", raised, "correct the hardware profile")
    yield from _braking(hardware)
    if survey.stopped:
        yield warning("stop", f"one is latched: {survey.stopped}", "call bridge/reset_stop")
    if hardware.judge and (service := hardware.judge.service):
        name, fix = survey.topics[service], "start its node, or correct `judge.service`"
        absence = error("judge", f"no node serves std_srvs/Trigger on {name}", fix)
        yield ok("judge", f"{name} is served") if name in survey.triggers else absence


def _braking(hardware: Hardware) -> Iterator[Finding]:
    limits, own = hardware.limits, [joint.speed for joint in hardware.profile.joints]
    longest = (np.minimum(own, limits.speed or own) / limits.acceleration).max()
    if longest > _SLOW_BRAKING:
        text = f"from its top speed the arm takes {longest:.2g} s to stop, so skills may overshoot"
        yield warning("braking", text, "lower `limits.speed` to 0.15 s times the acceleration")


def _arm(survey: Survey, hardware: Hardware) -> Iterator[Finding]:
    if survey.contradiction:
        yield error("arm joints", survey.contradiction, "leave one source of each joint running")
        return
    yield (finding := _joints("arm", survey, hardware.arm.joints, hardware))
    if finding.status == "error":
        return
    positions = {name: survey.joints[name].values[0] for name in hardware.arm.joints}
    for (name, angle), (low, high) in zip(positions.items(), hardware.joint_ranges(), strict=True):
        if not low <= angle <= high:
            yield warning(
                "arm range",
                f"{name} is at {angle:.3g}, outside {low:g} to {high:g} rad",
                "check the driver's units and zeros, and the order of `arm.joints`",
            )
    box = hardware.limits.workspace
    tool = tool_state(hardware.profile, list(positions.values()))[0][:3]
    if not all(low <= at <= high for low, at, high in zip(box.low, tool, box.high, strict=True)):
        yield warning(
            "workspace",
            f"the tool is outside it, at {', '.join(f'{at:.3f}' for at in tool)} m",
            "move the arm in, or correct `limits.workspace`",
        )


def _gripper(survey: Survey, hardware: Hardware, gripper: GripperController) -> Iterator[Finding]:
    yield (finding := _joints("gripper", survey, gripper.joints, hardware))
    for name in gripper.joints if finding.status != "error" else ():
        position = survey.joints[name].values[0]
        if not -_GRIPPER_SLACK <= gripper.closure(position) <= 1 + _GRIPPER_SLACK:
            text = f"{name} is at {position:.3g}, outside {gripper.open:g} to {gripper.closed:g}"
            yield warning("gripper range", text, "measure `gripper.open` and `gripper.closed`")


def _joints(group: str, survey: Survey, names: tuple[str, ...], hardware: Hardware) -> Finding:
    check = f"{group} joints"
    if missing := [name for name in names if name not in survey.joint_names]:
        text = f"{', '.join(missing)} not among {', '.join(survey.joint_names)}"
        return error(check, text, f"correct `{group}.joints`, or add a topic to `joint_states`")
    streams, limit = (
        {name: survey.joints[name] for name in names},
        getattr(hardware.stale_after, group),
    )
    needed = hardware.profile.rate if group == "arm" else 0
    return _rate(check, streams, f"stale_after.{group}", limit, needed)


def _object(survey: Survey, hardware: Hardware, name: str) -> Iterator[Finding]:
    check, stream = f"{name} pose", survey.objects[name]
    topic = hardware.pose_topics.get(name)
    if topic and (absence := _absence(check, survey, topic, _POSE, f"`objects.{name}`")):
        yield absence
        return
    yield _rate(check, {name: stream}, "stale_after.objects", hardware.stale_after.objects)


def _sensor(survey: Survey, hardware: Hardware, name: str, limit: float) -> Finding:
    check, stream, setting = f"sensor {name}", survey.sensors[name], f"sensors.{name}"
    topic, sensor = hardware.sensors.topics.get(name), hardware.sensors.on_topics.get(name)
    kind = sensor.message_type if sensor else WRENCH_STAMPED
    if topic and (absence := _absence(check, survey, topic, kind, f"`{setting}`")):
        return absence
    unready = survey.unready.get(name) if stream.rate else stream.complaint
    if unready:
        return error(
            check, f"{name} is unusable: {unready}", f"do as it says, or correct `{setting}`"
        )
    staleness = f"{setting}.stale_after" if topic else "stale_after.arm"
    # The wrench closes a control loop, and a slower sensor would repeat its readings.
    needed = (sensor.rate or 0) if sensor else hardware.profile.rate * (name == TOOL_WRENCH)
    return _rate(check, {name: stream}, staleness, limit, needed)


def _camera(survey: Survey, name: str, camera: TopicSensor) -> Iterator[Finding]:
    check, told = f"camera {name}", survey.calibrations.get(name)
    if name in survey.unchanging and survey.sensors[name].rate and camera.freeze_check == "auto":
        text = "its pictures are all the same, so unless it is simulated it is frozen"
        yield warning(check, text, "restart its driver")
    if told and not camera.calibration:
        text = "it has no `calibration`, so a model for another field of view would not be refused"
        yield warning(check, text, f"if its images are undistorted, add `calibration: {told}`")
    if told and camera.calibration and not camera.calibration.agrees_with(told):
        fix = f"set the camera as it was, or correct `sensors.{name}.calibration`"
        yield error(check, f"its CameraInfo has another calibration, {told}", fix)


def _rate(
    check: str,
    streams: Mapping[str, StreamStatistics],
    setting: str,
    limit: float,
    needed: float = 0,
) -> Finding:
    """Judges the worst of `streams`.

    Args:
        limit: The value of `setting`: after how many s they are stale.
        needed: How often skills read them, in Hz.
    """
    name = min(streams, key=lambda name: streams[name].rate)
    rate, silence = streams[name].rate, max(each.longest_silence for each in streams.values())
    too_slow, faster = rate * limit < 1, f"publish it faster, or raise `{setting}`"
    if complaint := streams[name].complaint:
        reframe = "publish the transform to the arm's base on TF, or correct `base_frame`"
        fix = reframe if "frame" in complaint else "mend the node that publishes it"
        return (error if too_slow else warning)(check, f"{name} is unusable: {complaint}", fix)
    if (lateness := streams[name].lateness) > limit:
        text = f"{name} comes {lateness:.2g} s off its stamp, and is stale after {limit:g} s"
        return error(check, text, "publish it sooner, or synchronise its clock with the driver's")
    if not rate:
        return _undelivered(check)
    if too_slow:
        return error(
            check, f"{name} comes at {rate:.3g} Hz, and is stale after {limit:g} s", faster
        )
    if silence > limit:
        text = f"{rate:.0f} Hz, with a silence of {silence:.2f} s that would stop the arm"
        return warning(check, text, f"take load off the machine or the network, {faster}")
    if rate < 0.9 * needed:
        text = f"{rate:.0f} Hz, but skills act at {needed:g} Hz"
        return warning(check, text, "raise its publisher's rate, or the manager's `update_rate`")
    return ok(check, f"{rate:.0f} Hz, silent for {1000 * silence:.0f} ms at most")


def _controller(
    group: str, survey: Survey, controller: ArmController | GripperController, address: str
) -> Iterator[Finding]:
    check, name, kind = (
        f"{group} controller",
        survey.topics[address],
        COMMAND_TYPES[controller.mode],
    )
    if group in survey.unready:
        yield error(check, survey.unready[group], "do as it says, or correct the profile")
    elif not controller.topic:
        servers = action_servers(survey.endpoints).get((name, kind))
        fix = f"start its node, or correct --namespace or `{group}.action` and `{group}.mode`"
        unserved = error(check, f"no node serves {kind} on {name}", fix)
        yield ok(check, f"{', '.join(servers)} serves {name}") if servers else unserved
    elif absence := _absence(
        check, survey, address, kind, f"`{group}.topic` and `{group}.mode`", publishes=False
    ):
        yield absence
    else:
        yield ok(check, f"{', '.join(_listeners(survey, name))} listens on {name}")


def _absence(
    check: str, survey: Survey, topic: str, kind: str, settings: str, publishes: bool = True
) -> Finding | None:
    """Unless some node publishes, or else subscribes to, `topic` with the type `kind`, if any."""
    name = survey.topics[topic]
    ends = (
        [end for end in survey.endpoints if end.publishes]
        if publishes
        else listeners(survey.endpoints)
    )
    types = sorted({end.type for end in ends if end.topic == name})
    if kind in types or (types and not kind):
        return None
    text = f"no node {'publishes' if publishes else 'listens on'} {name}"
    text = f"{name} is a {' or '.join(types)}, not a {kind}" if types else text
    others = sorted({end.topic for end in ends if end.type == kind} - set(survey.topics.values()))
    hint = f"; topics of that type: {', '.join(others)}" if others else ""
    return error(check, text, f"start its node, or correct --namespace or {settings}{hint}")


def _undelivered(check: str) -> Finding:
    fix = "publish it steadily; between containers, set FASTDDS_BUILTIN_TRANSPORTS=UDPv4"
    return error(check, "the topic has a publisher, but no message arrives", fix)


def _listeners(survey: Survey, topic: str) -> list[str]:
    return sorted({end.node for end in listeners(survey.endpoints) if end.topic == topic})
