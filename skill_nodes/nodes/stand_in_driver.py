"""Stands in for a real arm's driver and tracker, so that the hardware bridge can be rehearsed.

To the bridge it offers the standard topics alone. `stand_in/reset` and `stand_in/judge` are for
whoever would set a real table and look at it afterwards.
"""

import math
import time
from dataclasses import asdict
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from sensor_msgs.msg import JointState
from skill_interfaces import srv
from std_msgs.msg import Header

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.driver import Inbox, command_topics, seconds
from skill_nodes.nodes.hardware_bridge import HardwareNode
from skill_nodes.nodes.process import run_node
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware.limits import Waypoint

_STEPS_PER_JOINT_STATE = 2
_STEPS_PER_POSE = 6
_MAX_CATCH_UP = 0.5
"""After a longer stall the physics skips the rest, in s."""


class StandInDriver(HardwareNode):
    """Runs its controllers at 200 Hz, and reports joints at 100 Hz and objects at 33 Hz."""

    def __init__(self) -> None:
        super().__init__("stand_in")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        self._hardware = hardware = self.hardware_setting(procedure.robot)
        # This also says how to install MuJoCo, so the imports that need it come after.
        world = procedure.make_world(hardware.robot)
        from skill_nodes.sim.arm_world import ArmWorld
        from skill_nodes.sim.scene import PHYSICS_STEP
        from skill_nodes.sim.stand_in import DelayLine, Flaws, StandIn

        if not isinstance(world, ArmWorld):
            raise InputError("this procedure has no arm to stand in for")
        usual = asdict(Flaws()).items()
        flaws = Flaws(*(self.setting(name, value, "In s, rad or m") for name, value in usual))
        self._arm = StandIn(hardware, world, flaws)
        rng = np.random.default_rng(0)
        self._inward = DelayLine[tuple[str, Any]](flaws, rng)
        self._outward = DelayLine[list[tuple[Any, Any]]](flaws, rng)
        self._connect()
        self._run(PHYSICS_STEP)

    def _connect(self) -> None:
        hardware = self._hardware
        self._inboxes = {
            group: Inbox(self, message_type, topic, 10)
            for group, (message_type, topic) in command_topics(hardware).items()
        }
        self._joint_states = [
            self.create_publisher(JointState, topic, 10) for topic in hardware.joint_states
        ]
        self._poses = {
            name: self.create_publisher(PoseStamped, topic, 10)
            for name, topic in hardware.objects.items()
        }
        self.create_service(srv.Reset, "stand_in/reset", self._on_reset)
        self.create_service(srv.Judge, "stand_in/judge", self._on_judge)

    def _run(self, period: float) -> None:
        """`now` is the time of the physics. After a stall it catches up before it reports again."""
        now = time.monotonic()
        steps = joints_due = poses_due = 0
        while not self.stopping:
            time.sleep(max(now + period - time.monotonic(), 0))
            for group, inbox in self._inboxes.items():
                for message, heard in inbox:
                    self._inward.put((group, message), heard)
            present = time.monotonic()
            now = max(now, present - _MAX_CATCH_UP)
            while now + period <= present:
                now += period
                for group, message in self._inward.due(now):
                    self._obey(group, message)
                self._arm.step()
                steps += 1
            if steps >= joints_due:
                self._outward.put(self._measure(poses=steps >= poses_due), now)
                joints_due = steps + _STEPS_PER_JOINT_STATE
                if steps >= poses_due:
                    poses_due = steps + _STEPS_PER_POSE
                    self.spin_once(0)
            for readings in self._outward.due(present):
                for publisher, reading in readings:
                    publisher.publish(reading)

    def _obey(self, group: str, message: Any) -> None:
        try:
            if hasattr(message, "points"):
                self._arm.follow(group, message.joint_names, list(map(_waypoint, message.points)))
            else:
                self._arm.forward(group, np.array(message.data))
        except ValueError as error:
            self.get_logger().error(
                f"refused a command for the {group}: {error}", throttle_duration_sec=1
            )

    def _measure(self, poses: bool) -> list[tuple[Any, Any]]:
        """Messages, each with its publisher."""
        stamp = self.get_clock().now().to_msg()
        header = Header(stamp=stamp, frame_id=self._hardware.base_frame)
        readings = []
        for index, (names, positions, velocities) in enumerate(self._arm.joint_states()):
            state = JointState(
                header=header, name=names, position=positions.tolist(), velocity=velocities.tolist()
            )
            readings.append((self._joint_states[index % len(self._joint_states)], state))
        for name, publisher in self._poses.items() if poses else ():
            x, y, z, qw, qx, qy, qz = map(float, self._arm.pose(name))
            pose = Pose(
                position=Point(x=x, y=y, z=z), orientation=Quaternion(w=qw, x=qx, y=qy, z=qz)
            )
            readings.append((publisher, PoseStamped(header=header, pose=pose)))
        return readings

    def _on_reset(self, request: Any, response: Any) -> Any:
        self._arm.reset(request.seed)
        return response

    def _on_judge(self, request: Any, response: Any) -> Any:
        world = self._arm.world
        success = world.verdict().success
        return srv.Judge.Response(
            judged=success is not None, success=bool(success), score=math.nan, qpos=world.qpos()
        )


def _waypoint(point: Any) -> Waypoint:
    velocities = point.velocities or [0.0] * len(point.positions)
    return Waypoint(seconds(point.time_from_start), np.array(point.positions), np.array(velocities))


def main() -> None:
    run_node(StandInDriver)


if __name__ == "__main__":
    main()
