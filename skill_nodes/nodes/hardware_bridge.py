"""The bridge to a real arm. Skills cannot tell it from the bridge to a simulation."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.bridge import RealBridge
from skill_nodes.nodes.hardware.node import HardwareNode
from skill_nodes.nodes.process.node import run_node
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.plausibility import require_drivable
from skill_nodes.robots.hardware.real_arm import RealArm

_FINDING_TIME = 2.0


class HardwareBridge(HardwareNode):
    def __init__(self) -> None:
        super().__init__("bridge")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        if procedure.environment:
            raise InputError("this procedure runs in an environment, so it cannot drive an arm")
        hardware = self.hardware_setting(procedure.robot)
        from skill_nodes.nodes.hardware.driver import CommandingDriver, ListeningDriver

        require_drivable(hardware)
        if topic := hardware.awaited_description:
            urdfs = self.listen_for_urdf(topic)
            self.wait_for(lambda: urdfs, f"the arm's URDF on {self.resolve_topic_name(topic)}")
            hardware = hardware.described_by(urdfs[-1])
        hardware = hardware.limited_by(procedure.force_limit)
        dry_run = self.setting("dry_run", False, "Compute every command, and send none")
        procedure.prepare(hardware.world_spec(), real=True, calls=not dry_run)
        hardware = hardware.judged_by(procedure.judge)
        make_driver = ListeningDriver if dry_run else CommandingDriver
        driver = make_driver(self, hardware, LiveSensors(hardware))
        self._arm = RealArm(hardware, driver, self.latch_of(hardware), dry_run)
        self._declare_speed_scale()
        # A client takes the bridge's appearance to mean "ready", so let a running driver be found.
        self.spin_until(self._has_found_driver, _FINDING_TIME)
        RealBridge(self, self._arm).serve()

    def _has_found_driver(self) -> bool:
        self._arm.sense(in_use=False)
        return self._arm.obstacle is None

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
