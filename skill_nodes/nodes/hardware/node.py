"""What the nodes that face a driver have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from std_msgs.msg import String

from skill_nodes.nodes.hardware import require_driver_types
from skill_nodes.nodes.process.node import LATCHED, StackNode
from skill_nodes.robots.hardware import Hardware, load_hardware
from skill_nodes.robots.hardware.latch import Latch
from skill_nodes.robots.profile import RobotName, locate_robot, robot_names


class HardwareNode(StackNode):
    """A node that is configured by a hardware profile."""

    def hardware_setting(
        self, default_robot: str | None, usual: Callable[[RobotName], Hardware] | None = None
    ) -> Hardware:
        """`usual` makes the default for an arm of the user's, which otherwise has none."""
        require_driver_types()
        robot = self.setting("robot", "", "The arm; empty for that of the profile or the procedure")
        path = self.setting("hardware", "", "A hardware profile; empty for the robot's default")
        if path:
            return load_hardware(robot, Path(path))
        arm = robot or default_robot
        if usual and arm and (own := locate_robot(arm)) not in robot_names():
            return usual(own)
        return load_hardware(arm)

    def latch_of(self, hardware: Hardware) -> Latch:
        topic = self.resolve_topic_name(hardware.arm.topic)
        return Latch.of_arm(self.context.get_domain_id(), topic)

    def listen_for_urdf(self, topic: str) -> list[str]:
        """A list that will hold each URDF that is published on `topic`."""
        texts: list[str] = []

        def keep(message: Any) -> None:
            texts.append(message.data)

        self.create_subscription(String, topic, keep, LATCHED)
        return texts
