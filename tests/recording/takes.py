"""Three seconds of a Jaco whose true motion is known, as messages that a test can spoil."""

from dataclasses import dataclass
from types import SimpleNamespace as Message

import numpy as np

from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.kinematics import tool_state
from tests.recording.teleoperation import ARRAY, JOINT_STATE, POSE, TRAJECTORY, TYPES, nanoseconds

JACO = load_hardware("jaco")
JOINTS, FINGERS, BASE = JACO.arm.joints, JACO.finger_joints, JACO.base_frame
HOME = np.array([joint.home for joint in JACO.profile.joints])
TF = "tf2_msgs/msg/TFMessage"
_DRIFT = np.array([-0.2, 0.05, 0.1, -0.08, 0.0, 0.15])
_SWAY = np.array([0.03, 0.05, -0.04, 0.06, 0.08, -0.02])
_PACE = np.array([2.0, 2.6, 1.5, 3.0, 2.2, 1.8])


def angles(time):
    """The first joint passes through π, and the last through zero."""
    return HOME + _DRIFT * time + _SWAY * np.sin(_PACE * time)


def speeds(time):
    return _DRIFT + _SWAY * _PACE * np.cos(_PACE * time)


def twist(time):
    return tool_state(JACO.profile, angles(time))[1] @ speeds(time)


def block(time):
    yaw = 0.2 * time
    return np.array([0.5 + 0.05 * time, 0.1, 0.02, np.cos(yaw), 0, 0, np.sin(yaw)])


def closure(time):
    return np.clip((time - 1) * 4, 0, 0.8)


def every(rate, start=0.0, end=3.0):
    return np.arange(start, end, 1 / rate)


@dataclass
class Sent:
    """A message, which is recorded at `time`."""

    topic: str
    kind: str
    time: float
    message: Message

    def raw(self):
        data = bytes(TYPES.serialize_cdr(self.message, self.kind))
        return self.topic, self.kind, nanoseconds(self.time), data


def joint_states(
    position=angles, velocity=speeds, stamp=lambda t: t, *, names=JOINTS, times=None, effort=()
):
    def state(time):
        return Message(
            header=_header(stamp(time), ""),
            name=list(names),
            position=np.array(position(time), float),
            velocity=np.array(velocity(time) if velocity else [], float),
            effort=np.array(effort, float),
        )

    times = every(100) if times is None else times
    return [Sent("/joint_states", JOINT_STATE, time, state(time)) for time in times]


def fingers(position=lambda t: [0.35 + closure(t)] * 3):
    return joint_states(position, None, names=FINGERS, times=every(25))


def poses(pose=block, stamp=lambda t: t, frame=BASE):
    def stamped(time):
        position, orientation = _parts(pose(time))
        place = Message(position=position, orientation=orientation)
        return Message(header=_header(stamp(time), frame), pose=place)

    return [Sent("/block", POSE, time, stamped(time)) for time in every(30)]


def transforms(parent, child, pose, rate=30):
    """Without a `rate`, it is static."""

    def message(time):
        translation, rotation = _parts(pose(time))
        link = Message(translation=translation, rotation=rotation)
        stamped = Message(header=_header(time, parent), child_frame_id=child, transform=link)
        return Message(transforms=[stamped])

    topic, times = ("/tf", every(rate)) if rate else ("/tf_static", [0.0])
    return [Sent(topic, TF, time, message(time)) for time in times]


def lists(values=speeds, topic="/commands", times=None):
    layout = Message(dim=[], data_offset=0)
    return [
        Sent(topic, ARRAY, time, Message(layout=layout, data=np.array(values(time + 0.01), float)))
        for time in (every(50) if times is None else times)
    ]


def twists(values=twist):
    def message(time):
        linear, angular = (Message(x=x, y=y, z=z) for x, y, z in np.reshape(values(time), (2, 3)))
        return Message(linear=linear, angular=angular)

    return [Sent("/commands", "geometry_msgs/msg/Twist", t, message(t + 0.01)) for t in every(50)]


def trajectory(position, duration):
    """One message for the whole motion."""
    nothing = dict.fromkeys(("velocities", "accelerations", "effort"), np.empty(0))
    points = [
        Message(positions=position(due), time_from_start=_time(round(due * 1e9)), **nothing)
        for due in np.linspace(0, duration, 61)[1:]
    ]
    message = Message(header=_header(None, ""), joint_names=list(JOINTS), points=points)
    return [Sent("/commands", TRAJECTORY, 0.0, message)]


def switches(*changes, topic="/grip"):
    return [Sent(topic, "std_msgs/msg/Bool", time, Message(data=on)) for time, on in changes]


def recorded(sent, when):
    """The same messages, each recorded `when` its time says."""
    return [Sent(one.topic, one.kind, when(one.time), one.message) for one in sent]


def during(start, end, spoiled, otherwise):
    return lambda time: spoiled(time) if start < time < end else otherwise(time)


def _header(stamp, frame):
    return Message(seq=0, stamp=_time(0 if stamp is None else nanoseconds(stamp)), frame_id=frame)


def _time(whole_nanoseconds):
    return Message(sec=whole_nanoseconds // 10**9, nanosec=whole_nanoseconds % 10**9)


def _parts(pose):
    x, y, z, qw, qx, qy, qz = map(float, pose)
    return Message(x=x, y=y, z=z), Message(x=qx, y=qy, z=qz, w=qw)
