"""Changes the option behind a served skill, without a restart."""

from collections import deque
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError, describe
from skill_nodes.nodes.process import StackNode
from skill_nodes.options.option import Option
from skill_nodes.options.skill import Skill
from skill_nodes.skills.declared_model import require_runnable
from skill_nodes.skills.onnx_file import OnnxOption

_DESCRIPTION = "An ONNX file to serve from the next goal on; empty for the skill's own option"
_KEPT = 10
"""How many options stay in memory, so that a roll-back works even if its file has changed."""


class _Choice(NamedTuple):
    model: str
    option: Option


class HotSwap:
    """The parameter `model` and the service `roll_back` of a prepared `skill`.

    A file is checked when it is set, and a goal under way keeps the option that it began with.
    """

    def __init__(self, node: StackNode, skill: Skill) -> None:
        self._node = node
        self._skill = skill
        self._own = copy(skill)
        model = node.setting("model", "", _DESCRIPTION, read_only=False)
        self._choices = deque([self._load(model)], maxlen=_KEPT)
        node.add_on_set_parameters_callback(self._on_set)
        node.create_service(Trigger, f"skills/{skill.name}/roll_back", self._on_roll_back)

    def apply(self) -> None:
        """Put the newest choice behind the skill. Call this between goals."""
        option = self._choices[-1].option
        if option is not self._skill.option:
            self._skill.use(option)

    def _load(self, model: str) -> _Choice:
        if not model:
            require_runnable(self._own)
            return _Choice(model, self._own.option)
        path = Path(model).expanduser()
        if not path.is_file():  # Reading a pipe or a device could block the node for ever.
            raise InputError(f"there is no model file {path.absolute()}")
        option = OnnxOption(path)
        copy(self._skill).use(option)  # On a copy, because the skill itself may be running.
        blank = np.zeros((1, self._skill.spec.observation_size))
        if not all(np.isfinite(output).all() for output in option.run(blank)):
            raise InputError(f"{path} gives NaN or infinity; train it again")
        return _Choice(model, option)

    def _on_set(self, parameters: list[Any]) -> Any:
        models = [parameter.value for parameter in parameters if parameter.name == "model"]
        try:
            self._choices.extend([self._load(model) for model in models])
        except Exception as error:  # No file may take the node down.
            reason = f"{describe(error)}; still serving {self._serving()}"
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
