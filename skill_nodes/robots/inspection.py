"""Sensors for those who examine a driver's messages and do not act on them."""

from skill_nodes.robots.sensors import Reading, Sensors


class InspectedSensors(Sensors):
    """Judges each message as the hardware bridge does, and shows the readings one by one."""

    @property
    def joints(self) -> dict[str, Reading]:
        return self._joints

    @property
    def objects(self) -> dict[str, Reading]:
        return self._objects
