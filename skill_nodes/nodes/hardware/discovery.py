"""What the ROS graph says of a driver. Every name here is fully qualified."""

from typing import Any

from rclpy.node import Node, NodeNameNonExistentError

from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.inspection import Endpoint

DISCOVERY_TIME = 4.0
"""In s. A node may go unseen until it next announces itself, which with Fast DDS is every 3 s."""
JOINT_STATE = "sensor_msgs/msg/JointState"
_REPEATER = "joint_state_publisher"


def controller_of(address: str) -> tuple[str, str]:
    """The namespace and the name of the controller that a topic or an action lies under."""
    namespace, _, name = address.rpartition("/")[0].rpartition("/")
    return namespace, name


def controllers_of(node: Node, hardware: Hardware) -> dict[str, tuple[str, str]]:
    """`controller_of` for `arm` and, if there is one, for `gripper`."""
    addresses = {"arm": hardware.arm.topic}
    if hardware.gripper:
        addresses["gripper"] = hardware.gripper.address
    return {group: controller_of(node.resolve_topic_name(at)) for group, at in addresses.items()}


def node_of(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def endpoints(node: Node) -> list[Endpoint]:
    """Every publisher and subscription but those of `node`."""
    topics = node.get_topic_names_and_types()
    return [end for topic, _ in topics for end in endpoints_on(node, topic)]


def endpoints_on(node: Node, topic: str) -> list[Endpoint]:
    sides = {
        True: node.get_publishers_info_by_topic(topic),
        False: node.get_subscriptions_info_by_topic(topic),
    }
    return [
        Endpoint(topic, info.topic_type, node_of(info), publishes)
        for publishes, infos in sides.items()
        for info in infos
        if node_of(info) != node.get_fully_qualified_name()
    ]


def sources_of(node: Node, topic: str) -> set[str] | None:
    """The topics on which the joint states of `topic` come first hand. None if nobody publishes it.

    joint_state_publisher repeats its sources' last values under new stamps for ever, so a dead
    driver behind it looks alive. Those sources are read in its place.
    """
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return None
    # Only the name tells: a driver, too, may subscribe to joint states, as its commands.
    if not all(_REPEATER in publisher.node_name for publisher in publishers):
        return {topic}
    try:
        inputs = [
            each
            for it in publishers
            for each in node.get_subscriber_names_and_types_by_node(it.node_name, it.node_namespace)
        ]
    except NodeNameNonExistentError:  # It has just left.
        return None
    sources = {name for name, types in inputs if JOINT_STATE in types} - {topic}
    # With no source, one of another name is somebody's driver.
    is_stock = all(it.node_name.removesuffix("_gui") == _REPEATER for it in publishers)
    return sources if sources or is_stock else {topic}
