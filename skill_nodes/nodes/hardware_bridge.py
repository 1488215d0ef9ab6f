"""The bridge to a real arm. Skills cannot tell it from the bridge to a simulation."""

import time
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from sensor_msgs.msg import JointState
from skill_interfaces import msg
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError
from skill_nodes.nodes.bridge import Bridge
from skill_nodes.nodes.hardware.diagnostics import Diagnostics
from skill_nodes.nodes.hardware.driver import DriverTopics
from skill_nodes.nodes.process import StackNode, run_node
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import Hardware, load_hardware
from skill_nodes.robots.hardware.real_arm import RealArm

STOP = "bridge/stop"
RESET_STOP = "bridge/reset_stop"
SETPOINT = "bridge/setpoint"


class _RealBridge(Bridge):
    """Grants no lease while something hinders the arm, and ends those that it had granted."""

    def __init__(self, node: StackNode, arm: RealArm) -> None:
        super().__init__(node, arm, realtime=True)
        self._arm = arm
        self._diagnostics = Diagnostics(node, arm)
        self._setpoint = node.create_publisher(JointState, SETPOINT, 10)
        node.create_service(Trigger, STOP, self._on_stop)
        node.create_service(Trigger, RESET_STOP, self._on_reset_stop)

    def serve(self) -> None:
        try:
            super().serve()
        finally:
            while not self._arm.idle:
                self._arm.sense()
                self._arm.step({})
                time.sleep(self._period)

    def after_tick(self, moved: bool) -> None:
        self._diagnostics.update()
        if self._setpoint.get_subscription_count():
            _, position, velocity = self._arm.motion.at(self._period)
            state = JointState(
                name=self._arm.hardware.arm.joints,
                position=position.tolist(),
                velocity=velocity.tolist(),
            )
            state.header.stamp = self._node.get_clock().now().to_msg()
            self._setpoint.publish(state)

    def _on_beat(self, now: float) -> None:
        self._arm.sense()
        if self._arm.hindrance:
            self._ownership.end_all(self._refusal())
        super()._on_beat(now)

    def _on_command(self, command: Any) -> None:
        if command.kind == msg.Command.CLAIM and self._arm.hindrance:
            self._ownership.end(command.lease, self._refusal())
        super()._on_command(command)

    def _on_stop(self, request: Any, response: Any) -> Any:
        self._arm.latch = self._arm.latch or f"a stop was requested on {STOP}"
        self._ownership.end_all(self._refusal())
        response.success, response.message = True, self._refusal()
        return response

    def _on_reset_stop(self, request: Any, response: Any) -> Any:
        self._arm.latch = None
        response.success = self._arm.hindrance is None
        response.message = (
            "ready" if response.success else f"no stop is latched, but {self._arm.hindrance}"
        )
        return response

    def _refusal(self) -> str:
        advice = f" (call {RESET_STOP} to go on)" if self._arm.latch else ""
        return f"the arm is stopped: {self._arm.hindrance}{advice}"


class HardwareNode(StackNode):
    """A node that is configured by a hardware profile."""

    def hardware_setting(self, default_robot: str | None) -> Hardware:
        robot = self.setting("robot", "", "The arm; empty for that of the profile or the procedure")
        path = self.setting("hardware", "", "A hardware profile; empty for the robot's default")
        return load_hardware(robot, Path(path)) if path else load_hardware(robot or default_robot)


class HardwareBridge(HardwareNode):
    def __init__(self) -> None:
        super().__init__("bridge")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        if procedure.environment:
            raise InputError("this procedure runs in an environment, so it cannot drive an arm")
        hardware = self.hardware_setting(procedure.robot)
        procedure.prepare(hardware.world_spec())
        dry_run = self.setting("dry_run", False, "Compute every command, and send none")
        self._arm = RealArm(hardware, DriverTopics(self, hardware, dry_run), dry_run)
        self._declare_speed_scale()
        _RealBridge(self, self._arm).serve()

    def _declare_speed_scale(self) -> None:
        # Dynamic typing lets users write 0 and 1 as whole numbers.
        descriptor = ParameterDescriptor(
            description="The share of the arm's commanded speed, from 0 to 1", dynamic_typing=True
        )
        first = self._on_parameters([self.declare_parameter("speed_scale", 1.0, descriptor)])
        if not first.successful:
            raise InputError(first.reason)
        self.add_on_set_parameters_callback(self._on_parameters)

    def _on_parameters(self, parameters: list[Any]) -> Any:
        for scale in (each.value for each in parameters if each.name == "speed_scale"):
            if type(scale) not in (int, float) or not 0 <= scale <= 1:
                reason = f"speed_scale must be a number from 0 to 1, not {scale!r}"
                return SetParametersResult(successful=False, reason=reason)
            self._arm.speed_scale = float(scale)
        return SetParametersResult(successful=True)


def main() -> None:
    run_node(HardwareBridge)


if __name__ == "__main__":
    main()
