"""Gives a skill's stiffness and damping to ros2_control's admittance_controller."""

import math
import time
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python

from skill_nodes.nodes.hardware.discovery import controller_of
from skill_nodes.nodes.hardware.manager import ControllerManager
from skill_nodes.options.compliant import Gains
from skill_nodes.robots.hardware import Hardware

_LAG = 0.01
"""Its mass over its damping, in s. Its explicit integration needs over half of a cycle."""
_JOINT_DAMPING = 1.0
"""In 1/s. It adds this times `_LAG` to the damping, as a share."""
_IN_FORCE = 0.25
"""Gains that it was sent within so many s, and took, count as those of the present skill."""
_PATIENCE = 1.0
_CHECKED = ("control.frame.id", "enable_parameter_update_without_reactivation")


def parameters_for(gains: Gains) -> dict[str, Any]:
    """The controller takes a damping as a ratio, and so none without a stiffness."""
    # It divides by the masses along the base's axes, whatever its control frame is.
    masses = [_LAG * max(gains.damping[:3])] * 3 + [_LAG * max(gains.damping[3:])] * 3
    ratios = [
        damping / (2 * math.sqrt(mass * stiffness))
        for mass, stiffness, damping in zip(masses, gains.stiffness, gains.damping, strict=True)
    ]
    return {
        "admittance.selected_axes": [True] * 6,
        "admittance.mass": masses,
        "admittance.stiffness": gains.stiffness,
        "admittance.damping_ratio": ratios,
        "admittance.joint_damping": _JOINT_DAMPING,
    }


class AdmittanceLink:
    """The controller lies behind the arm's trajectory controller, which gives it its reference."""

    def __init__(self, node: Node, hardware: Hardware, manager: ControllerManager) -> None:
        assert hardware.admittance_controller
        self._section, self._base_frame = hardware.admittance_controller, hardware.base_frame
        self._name, self._manager = node.resolve_topic_name(self._section.name), manager
        self._getter = node.create_client(GetParameters, f"{self._name}/get_parameters")
        self._setter = node.create_client(
            SetParametersAtomically, f"{self._name}/set_parameters_atomically"
        )
        self._question: Any = None
        self._request: Any = None
        self._sent: Gains | None = None
        self._asked_at = self._sent_at = self._in_force_since = self._refused_at = -math.inf
        self._misfit: str | None = f"{self._name} has not answered; is that its name?"
        self._refusal = ""

    def problem(self) -> str | None:
        _, name = controller_of(f"{self._name}/")
        listed = (self._manager.controllers or {}).get(name)
        if listed and listed.state == "active" and not listed.is_chained:
            return (
                f"{self._name} is not chained behind the arm's trajectory controller; set that "
                f"one's `command_joints` to {name}/JOINT, and activate it"
            )
        refusal = self._refusal if time.monotonic() - self._refused_at < _PATIENCE else None
        return self._manager.problem(name) or self._misfit or refusal

    def poll(self) -> None:
        """Take its answers, and now and then look at its settings again."""
        now = time.monotonic()
        if self._question and self._question.done():
            self._misfit, self._question = self._misfit_of(self._question.result().values), None
        if now - self._asked_at > _PATIENCE and self._getter.service_is_ready():
            if self._question:
                self._getter.remove_pending_request(self._question)
            self._question = self._getter.call_async(GetParameters.Request(names=_CHECKED))
            self._asked_at = now
        if self._request and self._request.done():
            result = self._request.result().result
            self._settle(None if result.successful else f"refused the gains: {result.reason}")
        elif self._request and now - self._sent_at > _PATIENCE:
            self._setter.remove_pending_request(self._request)
            self._settle("did not answer when it was sent the gains")

    def comply(self, gains: Gains) -> bool:
        """As `Driver.comply`. Gains that stay the same are repeated, in case it has restarted."""
        now = time.monotonic()
        if gains != self._sent and now - self._sent_at > _IN_FORCE / 2:
            self._in_force_since = -math.inf
        if not self._request and (gains != self._sent or now - self._sent_at > _IN_FORCE / 3):
            named = parameters_for(gains).items()
            parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in named]
            request = SetParametersAtomically.Request(parameters=parameters)
            self._request, self._sent, self._sent_at = self._setter.call_async(request), gains, now
        return now - self._in_force_since < _IN_FORCE

    def _settle(self, failure: str | None) -> None:
        self._request, self._in_force_since = None, -math.inf if failure else self._sent_at
        if failure:
            self._refusal, self._refused_at = f"{self._name} {failure}", time.monotonic()

    def _misfit_of(self, values: list[Any]) -> str | None:
        frame, updates = [*map(parameter_value_to_python, values), None, None][:2]
        if not isinstance(frame, str):
            return f"{self._name} has no `{_CHECKED[0]}`, so it is no admittance_controller"
        if not updates:
            return f"{self._name} would ignore new gains; set its `{_CHECKED[1]}` to true"
        if (frame.lstrip("/") == self._base_frame.lstrip("/")) != (self._section.frame == "base"):
            return (
                f"the `{_CHECKED[0]}` of {self._name} is {frame!r}, which does not fit "
                f"`admittance_controller.frame: {self._section.frame}`; correct one of them"
            )
        return None
