"""Stands in for a real arm's driver and tracker, so that the hardware bridge can be rehearsed.

To the bridge it offers the standard interfaces alone. `stand_in/reset` and `stand_in/judge` are for
whoever would set a real table and look at it afterwards.
"""

import math
import time
from collections import deque
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped
from rclpy.task import Future
from sensor_msgs.msg import JointState
from skill_interfaces import srv
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.listening import time_message
from skill_nodes.nodes.hardware.node import HardwareNode
from skill_nodes.nodes.process.node import run_node
from skill_nodes.options.payload import encode_payload
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.overrides import parse_overrides
from skill_nodes.procedures.task_settings import make_task
from skill_nodes.robots.hardware.sections import TfFrame
from skill_nodes.robots.hardware.usual_driver import usual_driver
from skill_nodes.worlds.imperfections import LOOKS

_STEPS_PER_JOINT_STATE = 2
_STEPS_PER_POSE = 6
_IMAGE_RATE = 30.0
_MAX_CATCH_UP = 0.5
"""After a longer stall the physics skips the rest, in s."""
_SETTLING = 0.4
"""A reset is answered this many s late, once a bridge has seen the arm rest in its new place."""


class StandInDriver(HardwareNode):
    """Runs its controllers at 200 Hz. Reports joints and force at 100 Hz, and objects at 33 Hz."""

    def __init__(self) -> None:
        super().__init__("stand_in")

    def work(self) -> None:
        override = parse_overrides("override", self.override_setting())
        procedure = load_procedure(self.procedure_setting(), override=override)
        for name in procedure.overrides:
            if name.partition(".")[0] not in ("task", *LOOKS):
                raise InputError(
                    f"the stand-in has flaws of its own; leave out the override {name}"
                )
        self._hardware = hardware = self.hardware_setting(
            procedure.robot, lambda robot: usual_driver(robot, make_task(procedure.task).objects)
        )
        hardware.profile  # noqa: B018  It refuses an arm that only a running driver describes.
        # This also says how to install MuJoCo, so the imports that need it come after.
        requested = [*hardware.sensors.built_in, *hardware.sensors.cameras]
        make_world = partial(procedure.make_world, str(hardware.robot), requested, perfect=True)
        world = make_world()
        from skill_nodes.nodes.hardware.stand_in_cameras import StandInCameras
        from skill_nodes.nodes.hardware.stand_in_controllers import StandInControllers
        from skill_nodes.nodes.hardware.stand_in_sensors import StandInSensors
        from skill_nodes.worlds.arm_world import ArmWorld
        from skill_nodes.worlds.physics_options import PHYSICS_STEP
        from skill_nodes.worlds.stand_in import DelayLine, Flaws, StandIn

        if not isinstance(world, ArmWorld):
            raise InputError("this procedure has no arm to stand in for")
        usual = asdict(Flaws()).items()
        flaws = Flaws(**{name: self.setting(name, value, "From 0 to 1") for name, value in usual})
        self._epoch = time.time() - time.monotonic()
        self._arm = StandIn(hardware, world, flaws, now=time.time())
        rng = np.random.default_rng(0)
        inward = DelayLine[tuple[str, Any]](0, flaws.jitter, rng)
        self._outward = DelayLine[list[tuple[Any, Any]]](0, flaws.jitter, rng)
        self._controllers = StandInControllers(self, hardware, self._arm, inward)
        rate = self.setting("image_rate", _IMAGE_RATE, "Frames per second of each camera")
        self._cameras = StandInCameras(self, hardware, self._arm, make_world, flaws, rate)
        self._sensors = StandInSensors(self, hardware, self._arm, self._cameras.names)
        self._resets: deque[tuple[float, Future]] = deque()
        self._connect()
        with closing(self._cameras):
            self._run(PHYSICS_STEP)

    def _connect(self) -> None:
        from tf2_msgs.msg import TFMessage

        hardware = self._hardware
        self._joint_states = [
            self.create_publisher(JointState, topic, 10) for topic in hardware.joint_states
        ]
        self._poses = {
            name: self.create_publisher(TFMessage, "/tf", 10)
            if isinstance(source, TfFrame)
            else self.create_publisher(PoseStamped, source, 10)
            for name, source in hardware.objects.items()
        }
        self.create_service(srv.Reset, "stand_in/reset", self._on_reset)
        self.create_service(srv.Judge, "stand_in/judge", self._on_judge)
        if hardware.judge and hardware.judge.service:
            self.create_service(Trigger, hardware.judge.service, self._on_users_judge)

    def _run(self, period: float) -> None:
        """`now` is the time of the physics. After a stall it catches up before it reports again."""
        now = time.monotonic()
        steps = joints_due = poses_due = 0
        while not self.stopping:
            time.sleep(max(now + period - time.monotonic(), 0))
            present = time.monotonic()
            self.catch_up()
            now = max(now, present - _MAX_CATCH_UP)
            while now + period <= present:
                now += period
                self._controllers.obey(now)
                self._arm.step(self._epoch + now)
                self._cameras.expose()
                steps += 1
            if steps >= joints_due:
                joints_due = steps + _STEPS_PER_JOINT_STATE
                self._outward.put([*self._joint_reports(), *self._sensors.reports()], now)
                if steps >= poses_due:
                    poses_due = steps + _STEPS_PER_POSE
                    self._outward.put([*map(self._pose_report, self._poses)], now)
            for reports in self._outward.due(present):
                for publisher, report in reports:
                    publisher.publish(report)
            self._cameras.publish(self._epoch + present)
            while self._resets and self._resets[0][0] < now:
                self._resets.popleft()[1].set_result(None)

    def _joint_reports(self) -> list[tuple[Any, Any]]:
        """Messages, each with its publisher. Of several topics, the last has the fingers."""
        header, topics = Header(stamp=time_message(self._arm.now)), self._joint_states
        reports = self._controllers.reports(header.stamp)
        for names, positions, velocities in self._arm.joint_states(apart=len(topics) > 1):
            state = JointState(
                header=header,
                name=names,
                position=positions.tolist(),
                velocity=velocities.tolist(),
                effort=self._arm.efforts(names),
            )
            reports.append((topics[0 if names[0] in self._hardware.arm.joints else -1], state))
        return reports

    def _pose_report(self, name: str) -> tuple[Any, Any]:
        seen_at, (x, y, z, qw, qx, qy, qz) = self._arm.pose(name)
        header = Header(stamp=time_message(seen_at), frame_id=self._hardware.base_frame)
        publisher, turn = self._poses[name], Quaternion(w=qw, x=qx, y=qy, z=qz)
        source = self._hardware.objects[name]
        if not isinstance(source, TfFrame):
            pose = Pose(position=Point(x=x, y=y, z=z), orientation=turn)
            return publisher, PoseStamped(header=header, pose=pose)
        edge = TransformStamped(header=header, child_frame_id=source.frame)
        shift, edge.transform.rotation = edge.transform.translation, turn
        shift.x, shift.y, shift.z = x, y, z
        return publisher, publisher.msg_type(transforms=[edge])

    async def _on_reset(self, request: Any, response: Any) -> Any:
        self._arm.reset(request.seed)
        settled = Future()
        self._resets.append((time.monotonic() + _SETTLING, settled))
        await settled
        return response

    def _on_judge(self, request: Any, response: Any) -> Any:
        verdict = self._arm.world.verdict()
        response.judged, response.success = verdict.success is not None, bool(verdict.success)
        response.score, response.metrics = math.nan, encode_payload(verdict.metrics)
        response.qpos = self._arm.world.qpos()
        return response

    def _on_users_judge(self, request: Any, response: Any) -> Any:
        return Trigger.Response(success=bool(self._arm.world.verdict().success))


def main() -> None:
    run_node(StandInDriver)


if __name__ == "__main__":
    main()
