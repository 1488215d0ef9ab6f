"""An arm's driver, reached over the standard interfaces of ros2_control."""

import time
from collections.abc import Sequence
from typing import Any

from std_msgs.msg import String

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.admittance_link import AdmittanceLink
from skill_nodes.nodes.hardware.controller_state import ControllerStateReader
from skill_nodes.nodes.hardware.discovery import controllers_of
from skill_nodes.nodes.hardware.manager import ControllerManager
from skill_nodes.nodes.hardware.outlets import INTERFACES, CommandTopic, GripperAction
from skill_nodes.nodes.hardware.readings import Readings
from skill_nodes.nodes.hardware.rivals import Rivals
from skill_nodes.nodes.process.node import LATCHED, StackNode
from skill_nodes.options.compliant import Gains
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.plausibility import require_agreement
from skill_nodes.robots.hardware.sections import DescribedRobot
from skill_nodes.robots.urdf import Urdf

_DESCRIPTION = DescribedRobot.description
_GRAPH_PERIOD = 0.2
_DEAD_AFTER = 1.0
"""A controller that is silent for so many s has stopped, and is not merely held up."""


class ListeningDriver:
    """A `Driver` that has no publisher and no action client, and so cannot move anything."""

    def __init__(self, node: StackNode, hardware: Hardware, sensors: LiveSensors) -> None:
        self.sensors = sensors
        self._readings = Readings(node, hardware, sensors)
        self._state = ControllerStateReader(node, hardware.arm, sensors)
        self._node = node
        places = controllers_of(node, hardware)
        managers = {at: ControllerManager(node, at) for at in {at for at, _ in places.values()}}
        self._managers = list(managers.values())
        self._controllers = {group: (managers[at], name) for group, (at, name) in places.items()}
        self._admittance = None
        if hardware.admittance_controller:
            self._admittance = AdmittanceLink(node, hardware, self._controllers["arm"][0])
        self._graph_due = 0.0
        self._hardware = hardware
        self._misfit: str | None = None
        robot = hardware.robot
        self._description = robot.description if isinstance(robot, DescribedRobot) else _DESCRIPTION
        node.create_subscription(String, self._description, self._on_description, LATCHED)

    def update(self, in_use: bool) -> None:
        self._readings.read_all()
        self._node.catch_up()
        now = time.monotonic()
        for manager in self._managers:
            manager.poll(now)
        if self._admittance:
            self._admittance.poll()
        if now >= self._graph_due:
            self._graph_due = now + _GRAPH_PERIOD
            self._follow_graph()
        self._state.read()

    def unready(self) -> dict[str, str]:
        """Why the controller of `arm` or `gripper` is not ready, for each that is not."""
        problems = {group: at.problem(name) for group, (at, name) in self._controllers.items()}
        unread = self._state.problem() or self._readings.problem()
        unread = unread or (self._admittance.problem() if self._admittance else None)
        problems["arm"] = self._misfit or problems["arm"] or unread
        return {group: problem for group, problem in problems.items() if problem}

    def problem(self) -> str | None:
        return next(iter(self.unready().values()), None)

    def rival(self, lent: bool = False) -> str | None:
        return None

    def cancel_goals(self) -> bool:
        return False

    def follow(self, points: Sequence[Waypoint], start: float, deadline: float) -> bool:
        return True

    def forward(self, velocities: Array, deadline: float) -> bool:
        return True

    def comply(self, gains: Gains) -> bool:
        return True

    def grip(self, position: float) -> None:
        pass

    def withhold_grip(self) -> None:
        pass

    def _on_description(self, message: Any) -> None:
        self._misfit = None
        try:
            urdf = Urdf.from_topic(message.data, self._description)
        except InputError:  # It cannot be read, so it contradicts nothing.
            return
        try:
            require_agreement(self._hardware, urdf)
        except InputError as error:
            self._misfit = str(error)

    def _follow_graph(self) -> None:
        manager, name = self._controllers["arm"]
        if listed := (manager.controllers or {}).get(name):
            self._state.expect(listed.type)
        self._readings.follow_graph()


class CommandingDriver(ListeningDriver):
    """A `Driver` that moves the arm and its gripper."""

    def __init__(self, node: StackNode, hardware: Hardware, sensors: LiveSensors) -> None:
        super().__init__(node, hardware, sensors)
        self._arm = CommandTopic(node, hardware.arm)
        self._outlets: list[CommandTopic | GripperAction] = [self._arm]
        if gripper := hardware.gripper:
            outlet = GripperAction if gripper.takes_goals else CommandTopic
            self._gripper = outlet(node, gripper)
            self._outlets.append(self._gripper)
        self._actions = [each for each in self._outlets if isinstance(each, GripperAction)]
        self._rivals = Rivals(node, INTERFACES[hardware.arm.mode], hardware.arm.topic)

    def update(self, in_use: bool) -> None:
        super().update(in_use)
        for action in self._actions:
            action.poll()
        controller = self.sensors.controller
        dead = controller is not None and time.monotonic() - controller.heard > _DEAD_AFTER
        self._rivals.update(in_use, controller_alive=not dead)

    def problem(self) -> str | None:
        problems = [super().problem(), *(outlet.problem() for outlet in self._outlets)]
        return next(filter(None, problems), None)

    def rival(self, lent: bool = False) -> str | None:
        return self._rivals.rival(lent)

    def cancel_goals(self) -> bool:
        if busy := self._rivals.goals.busy:
            self._rivals.goals.cancel_all()
        return busy

    def follow(self, points: Sequence[Waypoint], start: float, deadline: float) -> bool:
        return self._arm.follow(points, start, deadline)

    def forward(self, velocities: Array, deadline: float) -> bool:
        return self._arm.forward(velocities, deadline)

    def comply(self, gains: Gains) -> bool:
        assert self._admittance
        return self._admittance.comply(gains)

    def grip(self, position: float) -> None:
        self._gripper.grip(position)

    def withhold_grip(self) -> None:
        for action in self._actions:
            action.withhold()

    def _follow_graph(self) -> None:
        super()._follow_graph()
        for outlet in self._outlets:
            outlet.follow_graph()
