"""The real ros2_control on mock joints, where it is installed, and what it is commanded."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.serialization import deserialize_message
from ruamel.yaml import YAML
from std_msgs.msg import String

import skill_nodes.cli
from skill_nodes.nodes.hardware.listening import seconds
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import OnHardware, plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import confine_to_localhost, private_domain
from skill_nodes.nodes.process.fast_lane import tick_qos
from skill_nodes.nodes.process.node import LATCHED
from tests.hardware.cell import Cell, turning_procedure

ARM_URDF = (Path(skill_nodes.cli.__file__).with_name("template") / "arm.urdf").read_text()
HOME = {"pan": 0, "shoulder": 0.3, "elbow": 1.5, "roll": 0, "pitch": 1.34, "turn": -1.5}
ACCELERATION = 8
PROFILE = f"""
version: 1
robot: {{name: arm, tool: {{body: hand}}}}
base_frame: base
arm: {{topic: arm_controller/joint_trajectory, joints: [{", ".join(HOME)}]}}
gripper: {{mode: MODE, action: hand/gripper_cmd, joints: finger, open: 0.04, closed: 0, effort: 20}}
limits: {{acceleration: {ACCELERATION}, workspace: {{low: [0, -1, 0], high: [1, 1, 1]}}}}
"""
GRIPPERS = {
    "gripper_command": "position_controllers/GripperActionController",
    "parallel_gripper_command": "parallel_gripper_action_controller/GripperActionController",
}


def program(name):
    """The path of one of controller_manager's executables, or None."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    paths = (Path(prefix, "lib", "controller_manager", name) for prefix in prefixes)
    return next((str(path) for path in paths if path.is_file()), None)


def trajectory_controller(joints, **more):
    """Its type, and only those parameters that have no default."""
    interfaces = {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
    kind = "joint_trajectory_controller/JointTrajectoryController"
    return kind, {"joints": list(joints), **interfaces, **more}


def with_mock_joints(urdf, start, **parameters):
    """`urdf` with mock hardware for the joints of `start`, at those positions."""
    robot = ElementTree.fromstring(urdf)
    for block in robot.findall("ros2_control"):
        robot.remove(block)
    settings = {"calculate_dynamics": "true", **parameters}.items()
    joints = "".join(
        f'<joint name="{name}"><command_interface name="position"/>'
        '<state_interface name="position">'
        f'<param name="initial_value">{position}</param></state_interface>'
        '<state_interface name="velocity"/></joint>'
        for name, position in start.items()
    )
    block = (
        '<ros2_control name="mock" type="system"><hardware>'
        "<plugin>mock_components/GenericSystem</plugin>"
        + "".join(f'<param name="{name}">{value}</param>' for name, value in settings)
        + f"</hardware>{joints}</ros2_control>"
    )
    robot.append(ElementTree.fromstring(block))
    return ElementTree.tostring(robot, encoding="unicode")


@contextmanager
def running_manager(folder, urdf, controllers, rate=100, inactive=(), prefix=(), remappings=()):
    """A private domain with a controller_manager in it. `prefix` goes before its command."""
    controllers = {
        "broadcaster": ("joint_state_broadcaster/JointStateBroadcaster", {}),
        **controllers,
    }
    manager = {"update_rate": rate, **{name: {"type": it[0]} for name, it in controllers.items()}}
    nodes = {"controller_manager": manager, **{name: it[1] for name, it in controllers.items()}}
    parameters = Path(folder, "controllers.yaml")
    YAML().dump({name: {"ros__parameters": it} for name, it in nodes.items() if it}, parameters)
    confine_to_localhost()
    with ExitStack() as owned:
        domain = owned.enter_context(private_domain())
        environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(folder)}
        log = owned.enter_context(Path(folder, "manager.log").open("w"))
        options = {"env": environment, "stdout": log, "stderr": log}
        # The manager reads the URDF from its topic, as robot_state_publisher would latch it.
        describer = owned.enter_context(StackClient(NodeStack([], domain, "describer"))).node
        describer.create_publisher(String, "/robot_description", LATCHED).publish(String(data=urdf))
        command = [*prefix, program("ros2_control_node"), "--ros-args", "--params-file", parameters]
        command += [word for rule in remappings for word in ("-r", rule)]
        process = subprocess.Popen(command, start_new_session=True, **options)
        owned.callback(process.wait)
        owned.callback(os.killpg, process.pid, signal.SIGKILL)
        active = [name for name in controllers if name not in inactive]
        for words in (active, [*inactive, "--inactive"])[: 1 + bool(inactive)]:
            subprocess.run([program("spawner"), *words], check=True, timeout=90, **options)
        yield domain


@contextmanager
def served(folder, domain, profile, joints=6, speed=0.5):
    """The procedure of `turning_procedure`, served by `profile` to the driver in `domain`."""
    procedure, hardware = Path(folder, "turn.yaml"), Path(folder, "served.yaml")
    procedure.write_text(turning_procedure(joints, speed))
    hardware.write_text(profile)
    plans = plan_nodes(procedure, hardware=OnHardware(hardware))
    with NodeStack(plans, domain) as stack, StackClient(stack) as client:
        client.wait_until_ready()
        yield Cell(client, joints)


class Run(NamedTuple):
    """What the controller commanded of the last joint, in rad/s, rad/s² and s.

    Attributes:
        speeds: In each control cycle of the steady part, from the positions that it wrote.
        tick_speeds: The same over 20 ms.
        acceleration: The highest of the whole run, from the velocities of its setpoint.
        lag: Of the joint behind its command.
        rest: From the kill to the joint's last move.
    """

    speeds: np.ndarray
    tick_speeds: np.ndarray
    acceleration: float
    lag: float
    rest: float


def turn_and_kill(cell, duration=2.5):
    """Run `turn` for `duration` s, then kill the bridge."""
    kind, heard = JointTrajectoryControllerState, []

    def keep(data, info):
        heard.append((info["received_timestamp"] / 1e9, data))

    topic = "arm_controller/controller_state"
    cell.node.create_subscription(kind, topic, keep, tick_qos(5000), raw=True)
    cell.until(lambda: heard)
    cell.until_ready()
    result = cell.send("turn").get_result_async()
    began = time.time()
    cell.pause(duration)
    assert not result.done(), result.result().result
    killed = time.time()
    cell.end_bridge(signal.SIGKILL)
    cell.pause(1.0)

    def row(arrived, data):
        state = deserialize_message(data, kind)
        parts = state.output.positions, state.reference.velocities, state.feedback.positions
        return arrived, seconds(state.header.stamp), *(part[-1] for part in parts)

    arrived, stamps, commands, velocities, positions = np.array([row(*it) for it in heard]).T
    steady = (arrived > began + 0.6) & (arrived < killed)
    times, path = stamps[steady], commands[steady]
    ticks = np.arange(times[0], times[-1], 0.02)
    speeds = np.diff(path) / np.diff(times)
    return Run(
        speeds,
        np.diff(np.interp(ticks, times, path)) / 0.02,
        np.abs(np.diff(velocities) / np.diff(stamps)).max(),
        np.median(path - positions[steady]) / np.median(speeds),
        arrived[np.flatnonzero(np.abs(positions - positions[-1]) > 1e-4)[-1] + 1] - killed,
    )


@contextmanager
def mock_arm(folder, gripper="gripper_command", scaling=1.0, hardware=None, **options):
    """The arm of `skill-nodes new`. Its hardware profile is PROFILE, with `gripper` for MODE."""
    more = {"speed_scaling": {"initial_scaling_factor": scaling}} if scaling != 1 else {}
    controllers = {
        "arm_controller": trajectory_controller(HOME, **more),
        "hand": (GRIPPERS[gripper], {"joint": "finger"}),
    }
    urdf = with_mock_joints(ARM_URDF, {**HOME, "finger": 0.04}, **(hardware or {}))
    with running_manager(folder, urdf, controllers, **options) as domain:
        yield domain
