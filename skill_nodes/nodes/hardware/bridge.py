"""The bridge's rules for a real arm."""

import math
import time
from typing import Any

from sensor_msgs.msg import JointState
from skill_interfaces import msg
from std_srvs.srv import Trigger

from skill_nodes.errors import FaultError, describe
from skill_nodes.nodes.hardware.diagnostics import Diagnostics
from skill_nodes.nodes.hardware.judge import ServiceJudge
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.nodes.protocol.bridge import Bridge
from skill_nodes.nodes.protocol.foreign_goals import action_in
from skill_nodes.nodes.protocol.goals import error_message
from skill_nodes.nodes.protocol.ownership import Lease
from skill_nodes.nodes.protocol.world_publisher import WorldPublisher
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.world import Verdict
from skill_nodes.robots.hardware.loan import RETURN_TIME
from skill_nodes.robots.hardware.real_arm import RealArm

STOP = "bridge/stop"
RESET_STOP = "bridge/reset_stop"
SETPOINT = "bridge/setpoint"


class RealBridge(Bridge):
    """Grants no lease while something hinders the arm, and ends those that it had granted."""

    def __init__(self, node: StackNode, arm: RealArm) -> None:
        super().__init__(node, arm, realtime=True, real=True, calls=not arm.dry_run)
        self._arm = arm
        self._borrower = 0
        self._borrowers: set[str] = set()
        judge = arm.hardware.judge
        self._judge = ServiceJudge(node, judge.service) if judge and judge.service else None
        self._publisher = WorldPublisher(node, arm.spec, real=True)
        self._diagnostics = Diagnostics(node, arm)
        self._setpoint = node.create_publisher(JointState, SETPOINT, 10)
        node.create_service(Trigger, STOP, self._on_stop)
        node.create_service(Trigger, RESET_STOP, self._on_reset_stop)

    def serve(self) -> None:
        try:
            super().serve()
        finally:
            self._arm.stop_yielding()
            self._arm.recall()
            give_up = time.monotonic() + RETURN_TIME
            while not self._arm.stream.idle or (self._arm.loan and time.monotonic() < give_up):
                self._arm.sense()
                self._arm.step({})
                time.sleep(self._period)

    def after_tick(self, moved: bool) -> None:
        self._diagnostics.update(in_use=bool(self._ownership.leases))
        if moved and self._arm.spec.sensors and not self._arm.sensors.problem(time.monotonic()):
            self._publisher.show({}, self.observation, self._arm.stamps, self.tick, self.clock)
        if self._judge:
            self._judge.poll()
        if self._setpoint.get_subscription_count():
            _, position, velocity = self._arm.stream.motion.at(self._period)
            state = JointState(
                name=self._arm.hardware.arm.joints,
                position=position.tolist(),
                velocity=velocity.tolist(),
            )
            state.header.stamp = self._node.get_clock().now().to_msg()
            self._setpoint.publish(state)

    def _time_after(self, ticks: int) -> int:
        """The ROS clock, by which the driver and the cameras stamp their messages too."""
        return int(self._node.get_clock().now().nanoseconds)

    def _commands_come_first(self) -> bool:
        """Joint states come at up to 1 kHz, and are cheaper to read all at once on each tick."""
        return True

    def _on_beat(self, now: float) -> None:
        self._arm.sense(in_use=bool(self._ownership.leases))
        if self._arm.hindrance:
            self._ownership.end_all(self._refusal())
            # A planner that has missed its cancel may yet send the controller its plan.
            if not self._arm.loan and any(self._actions[each].defiant for each in self._borrowers):
                self._arm.lend()
                self._arm.recall()
        super()._on_beat(time.monotonic())

    def _on_command(self, command: Any) -> None:
        if command.kind == msg.Command.CLAIM and command.lease not in self._ownership.leases:
            arm, wants_arm = self._arm, "arm" in command.groups
            lends = wants_arm and action_in(command.groups)
            if arm.hindrance:
                self._ownership.end(command.lease, self._refusal())
            elif lends and arm.lending_problem:
                self._ownership.end(command.lease, Outcome.failure(arm.lending_problem))
            elif wants_arm and self._is_changing_hands(bool(lends)):
                return  # The holder repeats its claim.
        super()._on_command(command)

    def _is_changing_hands(self, lending: bool) -> bool:
        """The arm passes to and from another program only at rest."""
        if any("arm" in lease.groups for lease in self._ownership.leases.values()):
            return False
        return self._arm.loan is not None or (lending and not self._arm.stream.idle)

    def _on_granted(self, lease: Lease) -> None:
        super()._on_granted(lease)
        if lease.action and "gripper" in lease.groups:
            self._arm.lend_gripper()
        if lease.action and "arm" in lease.groups:
            self._borrower = lease.id
            self._borrowers.add(lease.action)
            self._arm.lend()

    def _on_ended(self, lease: Lease, why: Outcome) -> None:
        super()._on_ended(lease, why)
        if lease.id == self._borrower:
            self._arm.recall()

    async def _on_judge(self, request: Any, response: Any) -> Any:
        try:
            if self._arm.dry_run:  # Whatever a judge sees, the procedure did not do it.
                verdict = Verdict()
            else:
                verdict = await self._judge.verdict() if self._judge else self._arm.verdict()
        except Exception as error:  # A user's condition may raise anything.
            response.error = error_message(FaultError(f"the judge failed: {describe(error)}"))
            verdict = Verdict()
        response.real, response.judged = True, verdict.success is not None
        response.success, response.score = bool(verdict.success), math.nan
        response.qpos = self._arm.qpos()
        return response

    def _on_stop(self, request: Any, response: Any) -> Any:
        self._arm.stop(f"a stop was requested on {STOP}")
        self._ownership.end_all(self._refusal())
        response.success, response.message = True, self._refusal().text
        return response

    def _on_reset_stop(self, request: Any, response: Any) -> Any:
        try:
            self._arm.reset_stop()
        except FaultError as error:
            response.message = str(error)
            return response
        hindrance = self._arm.hindrance
        response.success = hindrance is None
        response.message = f"no stop is latched, but {hindrance}" if hindrance else "ready"
        return response

    def _refusal(self) -> Outcome:
        advice = f" (call {RESET_STOP} to go on)" if self._arm.stopped else ""
        leases = self._ownership.leases.values()
        if "another program" in str(self._arm.obstacle) and any(each.action for each in leases):
            advice += "; if a skill's action moves the arm, give its `call_action` `lend: arm`"
        return Outcome.interruption(f"the arm is stopped: {self._arm.hindrance}{advice}")
