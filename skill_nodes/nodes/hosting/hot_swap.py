"""Changes the option behind a served skill, without a restart."""

from collections import deque
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError, describe
from skill_nodes.nodes.hosting.model_check import ModelCheck, load_checked
from skill_nodes.nodes.process.node import POLL_PERIOD, StackNode
from skill_nodes.nodes.protocol.shift_log import model_name, one_line
from skill_nodes.options.context import Model
from skill_nodes.options.option import Option
from skill_nodes.options.skill import Skill
from skill_nodes.options.teacher import TEACHER
from skill_nodes.policies.declared_model import require_runnable

_DESCRIPTION = "An ONNX file to serve from the next goal on; empty for the skill's own option"
_KEPT = 10
"""How many options stay in memory, so that a roll-back works even if its file has changed."""


class _Choice(NamedTuple):
    model: str
    option: Callable[[], Option]


class HotSwap:
    """The parameter `model` and the service `roll_back` of a prepared `skill`.

    A file is checked when it is set, and a goal under way keeps the option that it began with.
    Loading a model holds the GIL, so during a goal another process does the checking, and this
    one loads the model once that goal is over.

    Args:
        busy: Whether this process has a goal.
    """

    def __init__(self, node: StackNode, skill: Skill, busy: Callable[[], bool]) -> None:
        self._node = node
        self._skill = skill
        self._own = copy(skill)
        self._busy = busy
        self._served: Model | None = None
        self._checks: dict[str, ModelCheck] = {}
        model = node.setting("model", "", _DESCRIPTION, read_only=False)
        self._choices = deque([self._load(model)], maxlen=_KEPT)
        node.add_on_set_parameters_callback(self._on_set)
        for service in node.services:
            if service.srv_type in (SetParameters, SetParametersAtomically):
                service.callback = self._checking_first(service.callback)
        node.create_service(Trigger, f"skills/{skill.name}/roll_back", self._on_roll_back)

    def apply(self) -> None:
        """Put the newest choice behind the skill. Call this between goals."""
        option = self._choices[-1].option()
        if option is not self._skill.option:
            self._skill.use(option)
        before, self._served = self._served, self._skill.model
        if before and before != self._served:
            change = f"{model_name(self._served)}, in place of {model_name(before)}"
            self._node.get_logger().info(f"{self._skill.name} now runs {change}")

    def _load(self, model: str) -> _Choice:
        if not model:
            require_runnable(self._own)
            return _Choice(model, lambda: self._own.option)
        if self._skill.call:
            raise InputError(f"skill {self._skill} calls another program, so it takes no model")
        if model == TEACHER:
            teaching = self._own.teaching()
            copy(self._own).use(teaching)  # An unfit one is refused now, and not at the next goal.
            return _Choice(model, lambda: teaching)
        if check := self._checks.get(model):
            check.require_passed()
            return _Choice(model, lambda: check.option)
        option = load_checked(Path(model), self._skill.spec, self._skill.chunks)
        return _Choice(model, lambda: option)

    def _checking_first(self, set_parameters: Callable[[Any, Any], Any]) -> Any:
        """A parameter callback cannot wait, but the service that leads to it can."""

        async def callback(request: Any, response: Any) -> Any:
            models = {
                each.value.string_value for each in request.parameters if each.name == "model"
            }
            files = models - {"", TEACHER}
            checks = {model: await self._check(model) for model in files if self._busy()}
            self._checks = checks
            try:
                return set_parameters(request, response)
            finally:
                self._checks = {}

        return callback

    async def _check(self, model: str) -> ModelCheck:
        check, over = ModelCheck(Path(model), self._skill.spec, self._skill.chunks), Future()

        def look() -> None:
            if check.poll() and not over.done():
                over.set_result(None)

        steady = Clock(clock_type=ClockType.STEADY_TIME)
        timer = self._node.create_timer(POLL_PERIOD, look, clock=steady)
        await over
        self._node.destroy_timer(timer)
        return check

    def _on_set(self, parameters: list[Any]) -> Any:
        models = [parameter.value for parameter in parameters if parameter.name == "model"]
        try:
            self._choices.extend([self._load(model) for model in models])
        except Exception as error:  # No file may take the node down.
            reason = f"{describe(error)}; still serving {self._serving()}"
            self._node.get_logger().warning(f"refused a model: {one_line(reason)}")
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _on_roll_back(self, request: Any, response: Any) -> Any:
        if len(self._choices) == 1:
            response.message = f"there is no earlier model; still serving {self._serving()}"
            return response
        self._choices.pop()
        # The parameter must tell what is served, but the file must not be read again.
        self._node.remove_on_set_parameters_callback(self._on_set)
        self._node.set_parameters([Parameter("model", value=self._choices[-1].model)])
        self._node.add_on_set_parameters_callback(self._on_set)
        response.success, response.message = True, f"serving {self._serving()}"
        return response

    def _serving(self) -> str:
        return self._choices[-1].model or "the skill's own option"
