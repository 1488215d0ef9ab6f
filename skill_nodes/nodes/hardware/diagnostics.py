"""What the hardware bridge says of itself on `/diagnostics` and in its log."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from skill_nodes.robots.hardware.real_arm import RealArm

_PERIOD = 1.0


class Diagnostics:
    """One status, published every second and whenever it changes."""

    def __init__(self, node: Node, arm: RealArm) -> None:
        self._node = node
        self._arm = arm
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._summary = ""
        self._logged = ""
        self._due = self._log_due = 0.0
        self._lost = {name: feed.lost for name, feed in arm.sensors.cameras.items()}

    def update(self, in_use: bool) -> None:
        """`in_use` says whether a goal holds the arm."""
        arm, now = self._arm, time.monotonic()
        level, summary = _summarize(arm)
        self._log(summary, now)
        if summary == self._summary and now < self._due:
            return
        self._summary, self._due = summary, now + _PERIOD
        values = {
            "mode": arm.hardware.arm.mode,
            "dry_run": str(arm.dry_run).lower(),
            "stop_latched": str(arm.stopped is not None).lower(),
            "speed_scale": f"{arm.speed_scale:g}",
            **{f"age of {name} (s)": f"{age:.3f}" for name, age in arm.sensors.ages(now).items()},
        }
        for name, feed in arm.sensors.cameras.items():
            values[f"lost frames of {name}"] = str(feed.lost)
            if (lost := feed.lost - self._lost[name]) and in_use:
                self._node.get_logger().warning(
                    f"lost {lost} frames of {name}; take load off the machine or the network, "
                    "raise net.core.rmem_max, or use the compressed topic"
                )
            self._lost[name] = feed.lost
        if (lag := arm.stream.lag()) is not None:
            values["lag (s)"] = f"{lag:.2f}"
        if controller := arm.sensors.controller:
            values["speed_scaling"] = f"{controller.scaling:g}"
        status = DiagnosticStatus(
            level=level,
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: arm",
            message=summary,
            hardware_id=arm.spec.robot,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _log(self, summary: str, now: float) -> None:
        """At most once a period, or a sensor that comes and goes would flood the log."""
        if summary == self._logged or now < self._log_due:
            return
        self._logged, self._log_due = summary, now + _PERIOD
        if self._arm.hindrance:
            self._node.get_logger().warning(f"refusing goals: {summary}")
        else:
            self._node.get_logger().info(summary)


def _summarize(arm: RealArm) -> tuple[bytes, str]:
    if arm.hindrance:
        return DiagnosticStatus.ERROR, arm.hindrance
    if arm.overloaded:
        return DiagnosticStatus.WARN, "over the force limit: the arm may only back away"
    if arm.stream.motion.held_back_by:
        return DiagnosticStatus.WARN, f"held back by {arm.stream.motion.held_back_by}"
    if arm.dry_run:
        return DiagnosticStatus.WARN, "dry run: nothing is sent to the arm"
    return DiagnosticStatus.OK, "ready"
