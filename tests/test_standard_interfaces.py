"""The types under ros_ws/wheels must be the ones that a real driver speaks."""

import importlib
import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import REPOSITORY

# As ROS 2 Jazzy's control_msgs 5.8.0, ros2_control 4.46.0 and geometry2 0.36.4 have them.
TYPE_HASHES = {
    "control_msgs/action/FollowJointTrajectory": (
        "RIHS01_738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    ),
    "control_msgs/action/GripperCommand": (
        "RIHS01_e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84"
    ),
    "control_msgs/action/ParallelGripperCommand": (
        "RIHS01_adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18"
    ),
    "control_msgs/msg/GripperCommand": (
        "RIHS01_57eb8f326c9889ca8bb34ead82cc94cc09bf6bc5c3b6c09546dca3a00b589890"
    ),
    "control_msgs/msg/JointComponentTolerance": (
        "RIHS01_739ea7566931944d33830fa10f1bf5e7a7fbdc3172bce7a7eaac642bd6e3ffa4"
    ),
    "control_msgs/msg/JointTolerance": (
        "RIHS01_c254f9cece0f3b733017b6990fd46d1326e25242d6b8844398c97d9a88e7d648"
    ),
    "control_msgs/msg/JointTrajectoryControllerState": (
        "RIHS01_51d8dd89cc624cbe9daaeeb4d80d6de9b86168ffdc3be41fefc0953e3c26e480"
    ),
    "controller_manager_msgs/msg/ChainConnection": (
        "RIHS01_2daecd1da4b171f48b291c79747657a651eb1ab8821b68e38b1c88c736bba91c"
    ),
    "controller_manager_msgs/msg/ControllerState": (
        "RIHS01_9a8780ab9814b6032978a07c6c7033cf1a7894ac8d948a6fb72afea07b04cc83"
    ),
    "controller_manager_msgs/srv/ListControllers": (
        "RIHS01_4f8e36bb1fa5afdeba45c2d56ae6a2097b1493a253f961dd6290c085033bd189"
    ),
    "tf2_msgs/msg/TFMessage": (
        "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"
    ),
}


def test_every_declared_type_has_a_known_hash():
    wheels = REPOSITORY / "ros_ws/wheels"

    declared = {str(file.relative_to(wheels).with_suffix("")) for file in wheels.glob("*/*/*")}

    assert declared == set(TYPE_HASHES)


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_a_type_loads_and_has_the_standard_hash(name):
    from rclpy.type_support import check_for_type_support

    package, kind, type_name = name.split("/")
    # The wheels do not set AMENT_PREFIX_PATH, and a system ROS 2 has its own copies.
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    description = next(file for at in prefixes for file in Path(at).glob(f"share/{name}.json"))

    check_for_type_support(getattr(importlib.import_module(f"{package}.{kind}"), type_name))

    hashes = json.loads(description.read_text())["type_hashes"]
    assert {"type_name": name, "hash_string": TYPE_HASHES[name]} in hashes
