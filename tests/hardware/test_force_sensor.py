"""A driver's wrench and efforts, from their messages to the observations."""

import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, Task, load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.hardware.sensor_sections import (
    CellSensors,
    EffortSource,
    Mount,
    WrenchSource,
)
from skill_nodes.worlds.arm_world import ArmWorld
from tests.hardware.bench import Bench
from tests.worlds.test_wrench import assert_matches, in_tool_axes, turned

SAWYER = replace(load_hardware(), objects={}, gripper=None)
HOME = [joint.home for joint in SAWYER.profile.joints]
PLACE, TURN = (0.01, -0.02, 0.03), (0.8, 0.0, 0.6, 0.0)
WEIGHED = {"mass": 1.2, "center_of_mass": (0.01, 0, 0.06)}


def cell(**settings):
    source = WrenchSource(topic="wrench", **settings)
    return replace(SAWYER, sensors=CellSensors(tool_wrench=source, joint_efforts=EffortSource()))


class Listener:
    def __init__(self, hardware):
        self.sensors, self.now = LiveSensors(hardware), 100.0

    def hear(self, wrench, frame="right_hand", positions=HOME, times=25, efforts=(0,) * 7):
        """Returns the problem, if any."""
        for _ in range(times):
            self.now += 0.01
            envelope = Envelope("", self.now, self.now, self.now)
            self.sensors.receive_joints(SAWYER.arm.joints, positions, [0] * 7, envelope, efforts)
            if wrench is not None:
                self.sensors.receive_wrench(frame, wrench, envelope)
            self.sensors.process(self.now)
        return self.sensors.problem(self.now)


class Instrumented(Task):
    """MuJoCo's own force and torque sensors, askew beneath a heavy tool."""

    def build(self, scene):
        tool = scene.body("right_hand").add_body(name="heavy", gravcomp=1)
        ball = {"type": mujoco.mjtGeom.mjGEOM_SPHERE, "size": (0.02, 0, 0)}
        tool.add_geom(**ball, pos=WEIGHED["center_of_mass"], mass=1.2, contype=0, conaffinity=0)
        tool.add_site(name="cell", pos=PLACE, quat=TURN)
        for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
            scene.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="cell")


@pytest.mark.parametrize("told_by", ["mount", "tf"])
def test_a_known_push_is_felt_in_any_orientation_beneath_a_heavy_tool(told_by):
    mount = Mount(position=PLACE, rotation=TURN) if told_by == "mount" else None
    # MuJoCo gives what the wrist puts on the tool.
    listener = Listener(cell(**WEIGHED, mount=mount, scale=(-1,)))
    listener.sensors.receive_transform("right_hand", "cell", (*PLACE, *TURN), None)
    world, rng = ArmWorld(SAWYER.profile, Instrumented()), np.random.default_rng(0)
    world.reset(0)
    world.keep_solved()
    heavy, offset = world.data.body("heavy"), np.array([1, -2, 0.5, 0.1, 0, -0.1])
    for push in (np.zeros(3), *rng.normal(0, 3, (4, 3))):
        heavy.xfrc_applied[:3] = push
        seen = turned(world, rng)
        listener.now += 10  # Time enough for the arm to have got there.

        raw = world.data.sensordata[-6:] + offset
        assert listener.hear(raw.tolist(), "cell", seen["joint_positions"].tolist()) is None

        if push.any():
            lever = in_tool_axes(seen, heavy.xipos - seen["tool_pose"][:3])
            assert_matches(np.array(listener.sensors.wrench.value), in_tool_axes(seen, push), lever)


def test_a_wrench_in_the_base_frame_is_moved_to_the_tool():
    listener, push = Listener(cell(compensated=True)), np.array([3.0, 0, 4])
    listener.hear([0] * 6, "base")
    seen = listener.sensors.observation()

    listener.hear([*push, *np.cross(seen["tool_pose"][:3], push)], "base")

    wanted = [*in_tool_axes(seen, push), 0, 0, 0]
    np.testing.assert_allclose(listener.sensors.wrench.value, wanted, atol=1e-4)


def test_the_filter_has_its_time_constant():
    listener = Listener(cell(compensated=True, filter=0.05))
    listener.hear([0] * 6)

    listener.hear([0, 0, 10, 0, 0, 0], times=5)

    assert listener.sensors.wrench.value[2] == pytest.approx(10 * (1 - 1 / math.e))


def test_no_zero_and_no_tare_hides_a_load_from_the_limit():
    listener, pressed = Listener(cell(compensated=True)), [0, 0, -30, 0, 0, 0]
    sensor, wrench = listener.sensors.force_sensor, listener.sensors.wrench

    assert "reads 30 N" in listener.hear(pressed)
    assert listener.hear([0, 0, 2, 0, 0, 0], times=35) is None
    assert wrench.offset[2] == pytest.approx(2)
    listener.hear(pressed)
    load = wrench.load
    sensor.restart()
    assert wrench.value == load
    wrench.obey({"tare": np.ones(1)})
    assert wrench.load == load and np.abs(wrench.value).max() < 1e-9


@pytest.mark.parametrize(
    ("heard", "complaint"),
    [
        ({"wrench": None}, "nothing has been heard of the sensor tool_wrench on wrench"),
        ({"frame": "ft_link"}, "nothing relates its frame 'ft_link' to 'right_hand'"),
        ({"wrench": [math.nan] * 6}, "tool_wrench on wrench is unusable: it holds NaN"),
        ({"efforts": ()}, "joint_efforts on joint_states is unusable: the joint states have no"),
    ],
)
def test_an_unusable_sensor_is_named(heard, complaint):
    assert complaint in Listener(cell(compensated=True)).hear(**{"wrench": [0] * 6, **heard})


def noisy(listener, wrench, times, highest=math.inf, repeats=1):
    rng = np.random.default_rng(times)
    for _ in range(times):
        values = np.minimum(wrench + rng.normal(0, 0.05, 6), highest).round(1).tolist()
        problem = listener.hear(values, times=repeats)
    return problem


def test_a_noisy_sensor_that_freezes_or_saturates_is_unusable_until_it_recovers():
    listener, pressed = Listener(cell(compensated=True)), [0, 0, 35, 0, 0, 0]
    assert noisy(listener, [0] * 6, 30, repeats=2) is None

    assert "its values have frozen" in listener.hear([0] * 6)
    assert noisy(listener, pressed, 200) is None
    assert "fz stays at 40, so it is saturated" in noisy(listener, [0, 0, 90, 0, 0, 0], 25, 40)
    assert noisy(listener, pressed, 1) is None


def test_the_stand_in_gives_what_the_simulation_does_and_silence_stops_the_arm():
    bench = Bench(cell(**WEIGHED, mount=Mount(position=PLACE, rotation=TURN), scale=(-0.001,)))
    bench.reset(0)
    bench.world.data.body("hand").xfrc_applied[:3] = 4, -3, -6

    seen = bench.run({}, ticks=10)

    np.testing.assert_allclose(seen["tool_wrench"], bench.world.wrench.value, atol=0.15)
    np.testing.assert_allclose(seen["joint_efforts"], bench.world.efforts(), atol=0.5)
    assert np.abs(bench.run({"tare": np.ones(1)}, ticks=5)["tool_wrench"]).max() < 0.15
    bench.numb = True
    bench.run({}, ticks=6)
    assert "the sensor tool_wrench on wrench is stale" in bench.arm.hindrance


@pytest.mark.parametrize(
    ("sensors", "complaint"),
    [
        ("tool_wrench: {topic: w}", "either the `mass`"),
        ("tool_wrnch: {topic: w, compensated: true}", "did you mean 'tool_wrench'"),
        ("tool_wrench: {topic: w, mass: 900, center_of_mass: [0, 0, 0]}", "kg, not 900"),
        ("tool_wrench: {topic: w, mass: 1, center_of_mass: [0, 0, 60]}", "write it in m"),
        ("tool_wrench: {topic: w, compensated: true, filter: 30}", "time constant"),
        ("tool_wrench: {topic: w, compensated: true, stale_after: 100}", "for 100 ms write 0.1"),
        ("tool_wrench: {topic: w, compensated: true, max_offset: [5, 900]}", "would hide a load"),
        ("tool_wrench: {topic: w, mount: {rotation: [0, 0, 1, 90]}}", "and no angles"),
        ("pad: {topic: p, rate: 25, stale_after: 100}", "for 100 ms write 0.1"),
        ("tool_wrench: {topic: w, compensate: true}", "did you mean 'compensated'"),
        ("joint_efforts: {scale: [1, 2]}", "each of the 7 values"),
        ("pad: {topic: p, field: 'data[x]'}", "is not a field"),
        ("pad: {topic: p, type: Float64}", "is not a message type"),
        ("pad: {topic: 'a b'}", "is not a ROS topic"),
        ("pad: {topic: p, rate: 100}", "ticks at 50 Hz"),
        ("tool_pose: p", "there is an observation 'tool_pose' already"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, sensors, complaint):
    text = (SHIPPED / "sawyer.yaml").read_text()
    (path := tmp_path / "cell.yaml").write_text(f"{text}sensors:\n  {sensors}\n")

    with pytest.raises(InputError, match=complaint):
        load_hardware(path=path)


def test_a_procedure_that_needs_a_wrench_is_told_what_to_add_and_others_keep_their_specs():
    procedure, sensing = load_procedure("pick_place"), cell(compensated=True).sensors
    specs = []
    for hardware in (load_hardware(), replace(load_hardware(), sensors=sensing)):
        procedure.prepare(hardware.world_spec(), real=True)
        specs.append([skill.spec for skill in procedure.skills.values()])
    procedure.skill("place").subtask.sensors = ["tool_wrench"]

    assert specs[0] == specs[1]
    with pytest.raises(InputError, match=r"add `sensors: \{tool_wrench: \{topic: TOPIC"):
        procedure.prepare(load_hardware().world_spec(), real=True)
