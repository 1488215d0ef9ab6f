"""The names by which procedure files pick classes."""

from collections.abc import Callable, Mapping
from typing import Any

from skill_nodes import options
from skill_nodes.options.conditions import OBSERVED_CONDITIONS
from skill_nodes.policies.classifier import Classifier
from skill_nodes.skills.calls import CallAction, CallService, Publish, WaitForTopic
from skill_nodes.skills.contact import MoveUntilContact
from skill_nodes.skills.goals import Goal, GoalReached
from skill_nodes.skills.motion import Constant, MoveTo
from skill_nodes.skills.offset import Offset
from skill_nodes.skills.pick_place import Align, Grasp, Place
from skill_nodes.skills.push import Planar
from skill_nodes.skills.taring import Tare
from skill_nodes.yaml_files.builder import Family


def _with(
    do: options.Phase,
    arguments: dict[str, Any] | None = None,
    arguments_from: Mapping[str, str] | None = None,
) -> options.With:
    """Gives arguments to every skill in `do`.

    Args:
        arguments: Their values, by name.
        arguments_from: More of them, each read at the start from the argument or result named.
    """
    return options.With(arguments or {}, do, arguments_from)


CONTROL_FLOW: dict[str, Callable[..., Any]] = {
    "sequence": options.Sequence,
    "repeat": options.Repeat,
    "while": options.While,
    "if": options.If,
    "fallback": options.Fallback,
    "retry": options.Retry,
    "timeout": options.Timeout,
    "concurrent": options.Concurrent,
    "with": _with,
    "for_each": options.ForEach,
}

OPTIONS: dict[str, Callable[..., Any]] = {
    "move_to": MoveTo,
    "move_until_contact": MoveUntilContact,
    "constant": Constant,
    "align": Align,
    "grasp": Grasp,
    "place": Place,
    "tare": Tare,
    "call_action": CallAction,
    "call_service": CallService,
    "publish": Publish,
    "wait_for_topic": WaitForTopic,
}

SUBTASK_PARTS: dict[type, Family] = {
    options.Preprocessor: Family(
        "preprocessor",
        {
            "keep": options.Keep,
            "drop": options.Drop,
            "rename": options.Rename,
            "choose": options.Choose,
            "merge": options.Merge,
            "stack": options.Stack,
            "crop": options.Crop,
            "resize": options.Resize,
            "relative_pose": options.RelativePose,
            "offset": Offset,
            "compute": options.Compute,
            "argument": options.Argument,
            "goal": Goal,
        },
    ),
    options.ActionSpace: Family(
        "action space",
        {
            "actuators": options.Actuators,
            "cartesian": options.Cartesian,
            "compliant": options.Compliant,
            "planar": Planar,
            "slice": options.Slice,
            "fix": options.Fix,
            "scale": options.Scale,
            "compose": options.Compose,
        },
    ),
    options.Condition: Family(
        "condition",
        {
            **OBSERVED_CONDITIONS,
            "force": options.Force,
            "torque": options.Torque,
            "steps": options.Steps,
            "seconds": options.Seconds,
            "previous": options.Previous,
            "flag": options.Flag,
            "goal_reached": GoalReached,
            "classifier": Classifier,
        },
    ),
    options.Reward: Family(
        "reward",
        {
            "success": options.SuccessReward,
            "distance": options.DistanceReward,
            "condition": options.ConditionReward,
            "observed": options.ObservedReward,
            "computed": options.ComputedReward,
        },
    ),
}
