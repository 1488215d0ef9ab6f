"""Listens to a robot's driver for `doctor`. It has no publisher on any of the driver's topics."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.discovery import DISCOVERY_TIME, endpoints
from skill_nodes.nodes.hardware.node import HardwareNode
from skill_nodes.nodes.process.node import run_node
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.inspection import Survey, TimedSensors

_LISTENING_TIME = 2.0
_POLL_PERIOD = 0.01


class RobotListener(HardwareNode):
    """Writes a `Survey` to the file that the parameter `report` names, and ends."""

    def __init__(self) -> None:
        super().__init__("doctor")

    def work(self) -> None:
        report = Path(self.setting("report", "", "The file to write"))
        hardware, urdf = self.hardware_setting(None), None
        self._all_announced = time.monotonic() + DISCOVERY_TIME
        if topic := hardware.awaited_description:
            urdfs = self.listen_for_urdf(topic)
            self.spin_until(lambda: urdfs, self.patience)
            urdf = urdfs[-1] if urdfs else None
            with suppress(InputError):  # The doctor finds the same in the URDF, and says so.
                hardware = hardware.described_by(urdf) if urdf else hardware
        survey = (
            Survey({}, endpoints(self)) if hardware.awaited_description else self._hear(hardware)
        )
        report.write_bytes(msgspec.json.encode(msgspec.structs.replace(survey, urdf=urdf)))

    def _hear(self, hardware: Hardware) -> Survey:
        from skill_nodes.nodes.hardware.camera_survey import CalibrationListener
        from skill_nodes.nodes.hardware.driver import ListeningDriver

        sensors = TimedSensors(hardware)
        driver = ListeningDriver(self, hardware, sensors)
        cameras = hardware.sensors.cameras.items()
        infos = {name: CalibrationListener(self, camera.topic) for name, camera in cameras}

        def listen(seconds: float, until: Callable[[], bool] = lambda: False) -> float:
            """Returns the time up to which every message has been read."""
            end = time.monotonic() + seconds
            while True:
                now = time.monotonic()
                driver.update(in_use=False)
                sensors.process(now)
                if now > end or until():
                    return now
                self.spin_until(lambda: False, _POLL_PERIOD)

        def has_heard_all() -> bool:
            readings = (*sensors.objects.values(), sensors.joints[hardware.arm.joints[0]])
            told = all(each.heard > 0 or each.complaint for each in sensors.declared.values())
            return told and all(reading.heard > 0 for reading in readings)

        start = listen(self.patience, until=has_heard_all)
        end = listen(max(_LISTENING_TIME, self._all_announced - start))
        names = [*hardware.joint_states, *hardware.pose_topics.values(), hardware.arm.topic]
        names += hardware.sensors.topics.values()
        names += [hardware.gripper.address] if hardware.gripper else []
        names += [hardware.judge.service] if hardware.judge and hardware.judge.service else []
        services = self.get_service_names_and_types()
        unready = driver.unready()
        if sensors.force_sensor and sensors.force_sensor.unready:
            unready[TOOL_WRENCH] = sensors.force_sensor.unready
        return Survey(
            topics={name: self.resolve_topic_name(name) for name in names},
            endpoints=endpoints(self),
            joint_names=sorted(sensors.joint_names),
            joints={name: sensors.stream(it, start, end) for name, it in sensors.joints.items()},
            objects={name: sensors.stream(it, start, end) for name, it in sensors.objects.items()},
            sensors={name: sensors.stream(it, start, end) for name, it in sensors.declared.items()},
            unready=unready,
            calibrations={name: it.calibration for name, it in infos.items() if it.calibration},
            unchanging=[name for name, it in sensors.cameras.items() if not it.check.has_changed],
            contradiction=sensors.contradiction(end),
            stopped=self.latch_of(hardware).reason,
            triggers=[name for name, types in services if "std_srvs/srv/Trigger" in types],
        )


def main() -> None:
    run_node(RobotListener)


if __name__ == "__main__":
    main()
