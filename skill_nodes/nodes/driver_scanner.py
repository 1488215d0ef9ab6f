"""Finds out what a running driver offers, for `connect`. It only listens, and asks for lists."""

import math
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from skill_nodes.nodes.hardware import require_driver_types
from skill_nodes.nodes.hardware.camera_survey import CameraListener
from skill_nodes.nodes.hardware.discovery import DISCOVERY_TIME, JOINT_STATE, endpoints, sources_of
from skill_nodes.nodes.hardware.node import HardwareNode
from skill_nodes.nodes.process.node import run_node
from skill_nodes.robots.hardware.scan import Controller, Scan, Sighting, WrenchSighting
from skill_nodes.robots.hardware.sensor_sections import WRENCH_STAMPED
from skill_nodes.robots.images import IMAGE_TYPES

_LISTENING_TIME = 2.0
_LIST = "/controller_manager/list_controllers"


class DriverScanner(HardwareNode):
    """Writes a `Scan` of its own namespace to the file that the parameter `report` names."""

    def __init__(self) -> None:
        super().__init__("connect")

    def work(self) -> None:
        require_driver_types()
        from skill_nodes.nodes.hardware.manager import ControllerManager

        report = Path(self.setting("report", "", "The file to write"))
        self._inside = self.get_namespace().rstrip("/") + "/"
        self.spin_until(lambda: False, DISCOVERY_TIME)
        managers = {
            namespace: ControllerManager(self, namespace)
            for service, _ in self.get_service_names_and_types()
            if service.endswith(_LIST) and service.startswith(self._inside)
            for namespace in [service.removesuffix(_LIST)]
        }
        self._subscribe()

        def all_answered() -> bool:
            for manager in managers.values():
                manager.poll(time.monotonic())
            return all(manager.controllers is not None for manager in managers.values())

        began = time.monotonic()
        self.spin_until(all_answered, self.patience)
        self.spin_until(lambda: False, _LISTENING_TIME)
        seconds = time.monotonic() - began
        joints = defaultdict(list)
        for (name, topic), positions in self._positions.items():
            joints[name].append(Sighting(topic, len(positions) / seconds, positions[-1]))
        scan = Scan(
            endpoints(self),
            controllers=[
                Controller(f"{namespace}/{name}", it.state, list(it.required_command_interfaces))
                for namespace, manager in managers.items()
                for name, it in (manager.controllers or {}).items()
            ],
            joints=joints,
            poses=[Sighting(topic, n / seconds) for topic, n in sorted(self._poses.items())],
            urdfs={topic: texts[-1] for topic, texts in self._urdfs.items() if texts},
            moving_frames=sorted(self._frames),
            wrenches=[
                WrenchSighting(topic, len(heard) / seconds, *heard[-1])
                for topic, heard in sorted(self._wrenches.items())
            ],
            cameras=[camera.sighting(seconds) for camera in self._cameras],
        )
        report.write_bytes(msgspec.json.encode(scan))

    def _subscribe(self) -> None:
        from tf2_msgs.msg import TFMessage

        def topics(kind: str, inside: str) -> list[str]:
            known = self.get_topic_names_and_types()
            return [name for name, types in known if kind in types and name.startswith(inside)]

        self._positions: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self._poses: defaultdict[str, int] = defaultdict(int)
        self._frames: set[str] = set()
        self._wrenches: defaultdict[str, list[tuple[str, float]]] = defaultdict(list)
        qos = qos_profile_sensor_data
        states = (name for name in topics(JOINT_STATE, self._inside) if "command" not in name)
        for topic in set().union(*(sources_of(self, name) or () for name in states)):
            self.create_subscription(JointState, topic, partial(self._on_joints, topic), qos)
        for topic in topics("geometry_msgs/msg/PoseStamped", "/"):
            self.create_subscription(PoseStamped, topic, partial(self._on_pose, topic), qos)
        for topic in topics(WRENCH_STAMPED, self._inside):
            self.create_subscription(WrenchStamped, topic, partial(self._on_wrench, topic), qos)
        self._cameras = [
            CameraListener(self, topic, kind)
            for kind in IMAGE_TYPES
            for topic in sorted(topics(kind, "/"))
            if "/observations/" not in topic  # Those are a bridge's own.
        ]
        self.create_subscription(TFMessage, "/tf", self._on_tf, qos)
        self._urdfs = {
            topic: self.listen_for_urdf(topic)
            for topic in topics("std_msgs/msg/String", "/")
            if topic.endswith("/robot_description")
            and (topic.startswith(self._inside) or topic == "/robot_description")
        }

    def _on_joints(self, topic: str, state: Any) -> None:
        for name, position in zip(state.name, state.position, strict=False):
            if abs(position) < float("inf"):
                self._positions[name, topic].append(position)

    def _on_pose(self, topic: str, _: Any) -> None:
        self._poses[topic] += 1

    def _on_wrench(self, topic: str, message: Any) -> None:
        force = message.wrench.force
        if math.isfinite(size := math.hypot(force.x, force.y, force.z)):
            self._wrenches[topic].append((message.header.frame_id.lstrip("/"), size))

    def _on_tf(self, message: Any) -> None:
        self._frames.update(edge.child_frame_id.lstrip("/") for edge in message.transforms)


def main() -> None:
    run_node(DriverScanner)


if __name__ == "__main__":
    main()
