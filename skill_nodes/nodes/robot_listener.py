"""Listens to a robot's driver for `doctor`. It has no publisher on any of the driver's topics."""

import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from skill_nodes.nodes.hardware.driver import DriverTopics
from skill_nodes.nodes.hardware_bridge import HardwareNode
from skill_nodes.nodes.process import StoppedError, run_node
from skill_nodes.robots.hardware.inspection import Endpoint, Survey, TimedSensors

_LISTENING_TIME = 2.0
_DISCOVERY_TIME = 4.0
"""In s. A node, such as a rival for the arm, may go unseen until it next announces itself, which
with Fast DDS is every 3 s."""
_POLL_PERIOD = 0.005


class RobotListener(HardwareNode):
    """Writes a `Survey` to the file that the parameter `report` names, and ends."""

    def __init__(self) -> None:
        super().__init__("doctor")

    def work(self) -> None:
        report = Path(self.setting("report", "", "The file to write"))
        self._hardware = hardware = self.hardware_setting(None)
        self._sensors = sensors = TimedSensors(hardware)
        self._driver = DriverTopics(self, hardware, dry_run=True)
        all_announced = time.monotonic() + _DISCOVERY_TIME
        self._listen(self.patience, until=self._has_found_all)
        start = time.monotonic()
        end = self._listen(max(_LISTENING_TIME, all_announced - start))
        topics = [*self._sensor_topics(), hardware.arm.topic, hardware.gripper.topic]
        survey = Survey(
            topics={topic: self.resolve_topic_name(topic) for topic in topics},
            endpoints=self._endpoints(),
            joint_names=sorted(sensors.joint_names),
            joints={name: sensors.stream(it, start, end) for name, it in sensors.joints.items()},
            objects={name: sensors.stream(it, start, end) for name, it in sensors.objects.items()},
        )
        report.write_bytes(msgspec.json.encode(survey))

    def _listen(self, seconds: float, until: Callable[[], bool] = lambda: False) -> float:
        """Returns the time up to which every message has been read."""
        end = time.monotonic() + seconds
        while not self.stopping:
            now = time.monotonic()
            self._driver.read(self._sensors)
            if now > end or until():
                return now
            time.sleep(_POLL_PERIOD)
        raise StoppedError

    def _sensor_topics(self) -> list[str]:
        return [*self._hardware.joint_states, *self._hardware.objects.values()]

    def _has_found_all(self) -> bool:
        objects, controllers = self._sensors.objects, (self._hardware.arm, self._hardware.gripper)
        return (
            bool(self._sensors.joint_names)
            and all(reading.complaint or reading.heard > 0 for reading in objects.values())
            and all(map(self.count_publishers, self._sensor_topics()))
            and all(self.count_subscribers(controller.topic) for controller in controllers)
        )

    def _endpoints(self) -> list[Endpoint]:
        endpoints = []
        for topic, _ in self.get_topic_names_and_types():
            for publishes, infos in (
                (True, self.get_publishers_info_by_topic(topic)),
                (False, self.get_subscriptions_info_by_topic(topic)),
            ):
                endpoints += [
                    Endpoint(topic, info.topic_type, info.node_name, publishes)
                    for info in infos
                    if info.node_name != self.get_name()
                ]
        return endpoints


def main() -> None:
    run_node(RobotListener)


if __name__ == "__main__":
    main()
