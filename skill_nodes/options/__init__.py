"""The option language. It knows nothing of ROS or the simulator."""

from skill_nodes.options.action_spaces import ActionSpace, Actuators, Compose, Fix, Scale, Slice
from skill_nodes.options.cartesian import Cartesian
from skill_nodes.options.choosing import Choose
from skill_nodes.options.chunks import ChunkedPolicy, Chunking
from skill_nodes.options.compliant import Chosen, Compliant
from skill_nodes.options.concurrent import Concurrent
from skill_nodes.options.conditions import (
    AllOf,
    AnyOf,
    Condition,
    Flag,
    Holds,
    NearJointLimit,
    Not,
    OutsideWorkspace,
    Previous,
    Seconds,
    Steps,
    Threshold,
)
from skill_nodes.options.context import Context
from skill_nodes.options.flow import Fallback, If, Repeat, Retry, Sequence, Timeout, While
from skill_nodes.options.force_conditions import Force, Torque
from skill_nodes.options.images import Crop, Resize
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.orders import ForEach, With
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.phase import Phase
from skill_nodes.options.preprocessors import (
    Argument,
    Compute,
    Drop,
    Keep,
    Merge,
    Preprocessor,
    RelativePose,
    Rename,
    Stack,
)
from skill_nodes.options.rewards import (
    ComputedReward,
    ConditionReward,
    DistanceReward,
    ObservedReward,
    Reward,
    SuccessReward,
)
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import ActionSpec, Observation, SkillSpec, WorldSpec
from skill_nodes.options.step import Step
from skill_nodes.options.subtask import Subtask
from skill_nodes.options.teacher import Teacher

__all__ = [
    "ActionSpace",
    "ActionSpec",
    "Actuators",
    "AllOf",
    "AnyOf",
    "Argument",
    "Cartesian",
    "Choose",
    "Chosen",
    "Chunk",
    "ChunkedPolicy",
    "Chunking",
    "Compliant",
    "Compose",
    "Compute",
    "ComputedReward",
    "Concurrent",
    "Condition",
    "ConditionReward",
    "Context",
    "Crop",
    "DistanceReward",
    "Drop",
    "Fallback",
    "Fix",
    "Flag",
    "ForEach",
    "Force",
    "Holds",
    "If",
    "Keep",
    "Merge",
    "NearJointLimit",
    "Not",
    "Observation",
    "ObservationSpec",
    "ObservedReward",
    "Option",
    "Outcome",
    "OutsideWorkspace",
    "Phase",
    "Preprocessor",
    "Previous",
    "RelativePose",
    "Rename",
    "Repeat",
    "Resize",
    "Retry",
    "Reward",
    "Scale",
    "Seconds",
    "Sequence",
    "Skill",
    "SkillSpec",
    "Slice",
    "Stack",
    "Status",
    "Step",
    "Steps",
    "Subtask",
    "SuccessReward",
    "Teacher",
    "Threshold",
    "Timeout",
    "Torque",
    "While",
    "With",
    "WorldSpec",
]
