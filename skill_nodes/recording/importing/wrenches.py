"""A recorded wrench, processed as the bridge processes a live one."""

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.requests import TARE, TOOL_WRENCH
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import Series
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.force_sensor import ForceSensor
from skill_nodes.robots.hardware.frames import FrameError
from skill_nodes.robots.hardware.sensor_sections import WrenchSource
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.wrench import ToolWrench, WrenchSettings


def loads(signals: Signals, joints: Series, hardware: Hardware, source: WrenchSource) -> Series:
    """Each row is `ToolWrench.load`, and then gravity along the tool's axes."""
    (times, raw), sensor = signals.sensors[TOOL_WRENCH], ForceSensor(hardware, source)
    rows, unzeroed = np.empty((len(times), 9)), 0
    for row, time, values, angles in zip(rows, times, raw, joints.linear(times), strict=True):
        pose = tool_pose(hardware.profile, angles.tolist())
        try:
            place = sensor.locate(signals.wrench_frame, pose, signals.static_frames, time)
        except FrameError as error:
            raise InputError(f"{source.topic}: {error}") from error
        sensor.take(values.tolist(), time, place, pose)
        row[:] = *sensor.wrench.load, *sensor.gravity
        unzeroed += sensor.unready is not None
    if sensor.unready:
        raise InputError(f"{source.topic} is unusable: {sensor.unready}")
    rows[:unzeroed, :6] -= sensor.wrench.offset
    return Series(times, rows)


def observed(rows: list[Array], tared: bool) -> list[Array]:
    """`tool_wrench` for an episode's rows of `loads`. With `tared`, the first tick is its zero."""
    wrench, values = ToolWrench(WrenchSettings(filter=0)), list[Array]()
    for row in rows:
        wrench.update(tuple(row[:6].tolist()), row[6:].tolist())
        if tared and not values:
            wrench.obey({TARE: np.ones(1)})
        values.append(np.array(wrench.value))
    return values
