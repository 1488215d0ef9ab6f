"""The options that make skills of other programs' actions, services and topics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from skill_nodes.options.call import Call, CallStandIn


@dataclass
class CallAction(Call):
    """Sends a goal to another program's action, and ends with its result.

    Attributes:
        name: The action's.
        type: Such as control_msgs/action/FollowJointTrajectory.
        fields: Values for the goal, by field.
        fields_from: By field, the argument or earlier result to fill it with.
        fields_observed: By field, the observation to fill it with.
        expect: It fails unless these fields of the result have these values.
        expect_from: Likewise, with the values of arguments or earlier results.
        returns: The name by which later phases read the result.
        timeout: Then the goal is canceled and the skill fails, in s of the clock.
        lend: The actuator groups that the server moves: arm, gripper or both.
        stand_in: What happens instead in a simulation.
    """

    name: str
    type: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    fields_from: Mapping[str, str] = field(default_factory=dict)
    fields_observed: Mapping[str, str] = field(default_factory=dict)
    expect: Mapping[str, Any] = field(default_factory=dict)
    expect_from: Mapping[str, str] = field(default_factory=dict)
    returns: str = "result"
    timeout: float = 60.0
    lend: Sequence[str] = ()
    stand_in: CallStandIn | None = None
    kind = "action"


@dataclass
class CallService(Call):
    """Calls another program's service, and ends with its response.

    Attributes:
        name: The service's.
        type: Such as std_srvs/srv/SetBool.
        fields: Values for the request, by field.
        fields_from: By field, the argument or earlier result to fill it with.
        fields_observed: By field, the observation to fill it with.
        expect: It fails unless these fields of the response have these values.
        expect_from: Likewise, with the values of arguments or earlier results.
        returns: The name by which later phases read the response.
        timeout: Then the skill fails, in s of the clock.
        stand_in: What happens instead in a simulation.
    """

    name: str
    type: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    fields_from: Mapping[str, str] = field(default_factory=dict)
    fields_observed: Mapping[str, str] = field(default_factory=dict)
    expect: Mapping[str, Any] = field(default_factory=dict)
    expect_from: Mapping[str, str] = field(default_factory=dict)
    returns: str = "result"
    timeout: float = 10.0
    stand_in: CallStandIn | None = None
    kind = "srv"


@dataclass
class Publish(Call):
    """Publishes one message, and ends once its subscribers have it.

    Attributes:
        name: The topic's.
        type: Such as std_msgs/msg/Bool.
        fields: Values for the message, by field.
        fields_from: By field, the argument or earlier result to fill it with.
        fields_observed: By field, the observation to fill it with.
        latched: Later subscribers get it too, and none need be there now.
        timeout: Then the skill fails, in s of the clock.
        stand_in: What happens instead in a simulation.
    """

    name: str
    type: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    fields_from: Mapping[str, str] = field(default_factory=dict)
    fields_observed: Mapping[str, str] = field(default_factory=dict)
    latched: bool = False
    timeout: float = 10.0
    stand_in: CallStandIn | None = None
    kind = "msg"
    answered = False


@dataclass
class WaitForTopic(Call):
    """Waits for a message, and ends with it.

    Attributes:
        name: The topic's.
        type: Such as std_msgs/msg/Bool.
        expect: Only a message whose fields have these values counts.
        expect_from: Likewise, with the values of arguments or earlier results.
        returns: The name by which later phases read the message.
        latched: The last message from before the start counts too, if its publisher has kept it.
        timeout: Then the skill fails, in s of the clock.
        stand_in: What happens instead in a simulation.
    """

    name: str
    type: str
    expect: Mapping[str, Any] = field(default_factory=dict)
    expect_from: Mapping[str, str] = field(default_factory=dict)
    returns: str = "result"
    latched: bool = False
    timeout: float = 60.0
    stand_in: CallStandIn | None = None
    kind = "msg"
