import dataclasses
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec.structs import replace as changed
from sensor_msgs.msg import JointState

from skill_nodes import robots
from skill_nodes.doctor.examination import Concerns, check_concerns
from skill_nodes.doctor.robot import examine
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.inspection import Endpoint, StreamStatistics, Survey
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.hardware.sections import Judge
from tests.released.conftest import FILES

SAWYER = load_hardware("sawyer")
PROFILE = (Path(robots.__file__).with_name("hardware_profiles") / "sawyer.yaml").read_text()
SENSORS = """
sensors:
  tool_wrench: {topic: ft, mass: 2, center_of_mass: [0, 0, 0.1], stale_after: 5}
  joint_efforts: {scale: 1}
"""
TRAJECTORY, POSE = "trajectory_msgs/msg/JointTrajectory", "geometry_msgs/msg/PoseStamped"
STATE = "sensor_msgs/msg/JointState"
ARM = "/arm_controller/joint_trajectory"
RECORDER = Endpoint(ARM, TRAJECTORY, "/cell/rosbag2_recorder", False)
ENDPOINTS = [
    Endpoint("/joint_states", STATE, "driver", True),
    Endpoint(ARM, TRAJECTORY, "arm_controller", False),
    Endpoint(ARM, TRAJECTORY, "bridge", True),
    Endpoint(ARM, TRAJECTORY, "bridge", False),
    Endpoint("/gripper_controller/joint_trajectory", TRAJECTORY, "gripper_controller", False),
    Endpoint("/objects/block/pose", POSE, "tracker", True),
    Endpoint("/objects/target/pose", POSE, "tracker", True),
]
JOINTS = {
    joint.name: StreamStatistics(100, 0.01, (joint.home, 0)) for joint in SAWYER.profile.joints
}
JOINTS[FINGER := SAWYER.gripper.joints[0]] = StreamStatistics(20, 0.05, (0.04, 0))
OBJECTS = dict.fromkeys(SAWYER.objects, StreamStatistics(30, 0.04, (0.5, 0, 0, 1, 0, 0, 0)))
TOPICS = {end.topic[1:]: end.topic for end in ENDPOINTS}
HEALTHY = Survey(TOPICS, ENDPOINTS, list(JOINTS), JOINTS, OBJECTS)


def concerns(**fields):
    return {each.check: each for each in check_concerns(Concerns(**fields), has_ros=True)}


def problems(findings):
    return [finding for finding in findings if finding.status != "ok"]


def joint(name, **fields):
    return {"joints": {**JOINTS, name: changed(JOINTS[name], **fields)}}


def block(**fields):
    return {"objects": {**OBJECTS, "block": changed(OBJECTS["block"], **fields)}}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    (path := tmp_path_factory.mktemp("driver") / "cell.yaml").write_text(PROFILE + SENSORS)
    plan = NodePlan("stand_in_driver", "stand_in", {"hardware": str(path)})
    with (
        private_domain() as domain,
        NodeStack([plan], domain, "cell") as stack,
        StackClient(stack) as client,
    ):
        heard = []
        client.node.create_subscription(JointState, "joint_states", heard.append, 1)
        client.wait_until(lambda: heard, "the stand-in driver", 90)
        yield client, domain


@pytest.fixture
def listen(driver, monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(driver[1]))

    def check(profile, sensors=SENSORS):
        # A loaded machine must not make the driver look slow.
        lenient = (
            profile.partition("stale_after")[0] + "stale_after: {arm: 5, gripper: 5, objects: 5}"
        )
        (tmp_path / "cell.yaml").write_text(lenient + sensors)
        return concerns(on_hardware=True, profile=tmp_path / "cell.yaml", namespace="cell")

    return check


def test_a_running_driver_passes_and_is_only_listened_to(driver, listen):
    client, seen = driver[0], set()

    def watch():
        commanders = sum(map(client.node.count_publishers, (ARM[1:], SAWYER.gripper.topic)))
        seen.add((client.node.count_subscribers("objects/block/pose"), commanders))
        return checking.done()

    with ThreadPoolExecutor() as pool:
        checking = pool.submit(listen, PROFILE)
        client.wait_until(watch, "the doctor", 120)
    findings = checking.result()

    assert seen - {(0, 0)} == {(1, 0)}
    assert not [finding for finding in findings.values() if finding.status == "error"]
    assert "Hz" in findings["arm joints"].text
    for check in ("block pose", "sensor tool_wrench", "sensor joint_efforts"):
        assert "Hz" in findings[check].text
    assert findings["arm controller"].text.endswith(f"listens on /cell{ARM}")


def test_a_running_driver_fails_a_profile_that_is_not_its_own(listen):
    profile = PROFILE.replace("base_frame: base", "base_frame: world").replace("right_j3", "elbow")
    profile = profile.replace("gripper:\n  mode: trajectory", "gripper:\n  mode: position")

    findings = listen(profile, "\nsensors: {pad: {topic: ft, field: wrench.forse}}")

    assert "elbow not among right_gripper_l_finger_joint, right_j0" in findings["arm joints"].text
    assert "no way from its frame 'base' to 'world'" in findings["block pose"].text
    assert "not a std_msgs/msg/Float64MultiArray" in findings["gripper controller"].text
    assert "unknown field 'forse' (did you mean 'force'?)" in findings["sensor pad"].text
    assert findings["gripper joints"].status != "error"


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (joint("right_j2", rate=5), "error", "right_j2 comes at 5 Hz"),
        (joint("right_j2", rate=30), "warning", "skills act at 50 Hz"),
        (joint("right_j2", longest_silence=0.3), "warning", "would stop the arm"),
        (joint("right_j2", rate=0, complaint="it holds NaN"), "error", "NaN"),
        (joint("right_j6", values=(125, 0)), "warning", "right_j6 is at 125"),
        (joint("right_j0", values=(2, 0)), "warning", "`limits.workspace`"),
        (joint(FINGER, values=(0.8, 0)), "warning", "`gripper.open`"),
        (block(rate=0), "error", "no message arrives"),
        ({"joint_names": []}, "error", "FASTDDS_BUILTIN_TRANSPORTS"),
        ({"endpoints": ENDPOINTS[:-1]}, "error", "no node publishes /objects/target/pose"),
        ({"endpoints": ENDPOINTS[:1] + ENDPOINTS[2:]}, "error", f"no node listens on {ARM}"),
        ({"endpoints": [ENDPOINTS[0], RECORDER, *ENDPOINTS[2:]]}, "error", "no node listens"),
        ({"stopped": "a stop was requested"}, "warning", "bridge/reset_stop"),
        (block(lateness=4), "error", "4 s off its stamp"),
        ({"unready": {"arm": "the controller is not ready"}}, "error", "not ready"),
        ({"contradiction": "joint right_j0 has two sources"}, "error", "one source"),
        (
            {"endpoints": [Endpoint("/left/joint_states", STATE, "driver", True), *ENDPOINTS[1:]]},
            "error",
            "topics of that type: /left/joint_states",
        ),
    ],
)
def test_each_fault_gives_one_finding_with_a_fix(change, status, said):
    assert problems(examine(HEALTHY, SAWYER)) == []

    [finding] = problems(examine(changed(HEALTHY, **change), SAWYER))

    assert finding.status == status
    assert finding.fix
    assert said in f"{finding.text} {finding.fix}"


def test_a_camera_that_never_changes_or_has_another_calibration_is_found():
    cell = load_hardware(path=SHIPPED / "sawyer_plug.yaml")
    stated = cell.sensors.cameras["left_image"].calibration
    survey = Survey(
        defaultdict(str),
        [],
        objects=dict.fromkeys(cell.objects, OBJECTS["block"]),
        sensors=dict.fromkeys(cell.sensors.topics, StreamStatistics(30, 0.04, ())),
        unchanging=["left_image"],
        calibrations={"left_image": stated, "right_image": dataclasses.replace(stated, fx=90)},
    )

    found = [each for each in examine(survey, cell) if each.check.startswith("camera")]

    assert [(each.check, each.status) for each in found] == [
        ("camera left_image", "warning"),
        ("camera right_image", "error"),
    ]


def test_a_camera_without_a_calibration_is_offered_its_drivers(tmp_path):
    text = (SHIPPED / "sawyer_plug.yaml").read_text()
    (tmp_path / "cell.yaml").write_text(text.replace("calibration: {frame: left", "# "))
    cell = load_hardware(path=tmp_path / "cell.yaml")
    told = cell.sensors.cameras["right_image"].calibration
    survey = Survey(
        defaultdict(str),
        [],
        objects=dict.fromkeys(cell.objects, OBJECTS["block"]),
        sensors=dict.fromkeys(cell.sensors.topics, StreamStatistics(30, 0.04, ())),
        calibrations=dict.fromkeys(cell.sensors.cameras, told),
    )

    [found] = [each for each in examine(survey, cell) if each.check.startswith("camera")]

    assert (found.check, found.status) == ("camera left_image", "warning")
    assert f"calibration: {told}" in found.fix


def test_a_velocity_controller_without_a_timeout_is_an_error():
    hardware = replace(SAWYER, arm=replace(SAWYER.arm, mode="velocity"))

    assert "would keep moving" in problems(examine(HEALTHY, hardware))[-1].text


def test_a_judge_that_is_not_there_and_an_arm_that_brakes_slowly_are_found():
    limits = replace(SAWYER.limits, acceleration=(1,))
    hardware = replace(SAWYER, judge=Judge(service="check"), limits=limits)
    survey = changed(HEALTHY, topics={**TOPICS, "check": "/check"})

    assert [finding.check for finding in problems(examine(survey, hardware))] == [
        "braking",
        "judge",
    ]
    assert len(problems(examine(changed(survey, triggers=["/check"]), hardware))) == 1


def test_a_model_is_checked_against_the_skill_on_that_robot(tmp_path):
    model = FILES / "align.onnx"
    use = {"align": model, "grasp": model, "place": tmp_path / "absent.onnx"}

    sawyer = concerns(procedure="pick_place", use=use)
    jaco = concerns(procedure="pick_place", robot="jaco", use=use)

    assert "fits" in sawyer["model align"].text
    assert "it has observations" in sawyer["model grasp"].text
    assert "cannot read the model" in sawyer["model place"].text
    assert "it has robot sawyer" in jaco["model align"].text
    assert jaco["model align"].fix == "record and train for this skill and robot"


def test_a_procedure_that_needs_an_object_the_cell_lacks_is_an_error(tmp_path):
    (tmp_path / "cell.yaml").write_text(PROFILE.replace("  block: objects/block/pose\n", ""))
    asked = Concerns(procedure="pick_place", on_hardware=True, profile=tmp_path / "cell.yaml")

    finding = next(check_concerns(asked, has_ros=False))

    assert finding.status == "error"
    assert "block_pose" in finding.text
    assert "`objects`" in finding.fix
