"""MuJoCo's sensors and functions, declared in a task or in an arm's profile."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, Procedure, Task, sensor
from skill_nodes.options import Skill
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.sensor_sections import CellSensors, TopicSensor
from skill_nodes.runtime.state import Scene
from skill_nodes.skills.motion import Constant
from skill_nodes.viewing.readout import readout
from tests.sensing import Shaken, Watched

ARM = """<mujoco><worldbody><body name="link" pos="0 0 .3"><joint name="lift" type="slide"/>
<geom size=".02" mass="2"/><site name="cell"/></body></worldbody>
<sensor><clock name="unused"/><force name="cell" site="cell"/><jointpos name="z" joint="lift"/>
</sensor></mujoco>"""
PROFILE = """version: 1
model: arm.xml
home: 0.1
tool: {body: link}
sensors:
  weight: {mujoco: cell, rate: 10}
  height: {mujoco: z}
  age: {function: "arm_sensors:age", shape: 1, unit: s}
  tool_wrench: {filter: 0}
"""


def prepared(task, world=None):
    procedure = Procedure(Skill("idle", Constant()), task)
    procedure.prepare(world or procedure.make_world().spec, real=bool(world))
    return procedure.skill("idle").spec


def cell(**settings):
    sensors = CellSensors(others={"shake": TopicSensor(topic="imu", **settings)})
    return replace(load_hardware(), objects={}, sensors=sensors).world_spec()


def test_an_arms_profile_declares_sensors_of_its_model_and_functions(tmp_path):
    (tmp_path / "arm.xml").write_text(ARM)
    (tmp_path / "arm.yaml").write_text(PROFILE)
    (tmp_path / "arm_sensors.py").write_text("def age(data):\n    return data.time\n")
    world = Procedure(Skill("idle", Constant()), robot=str(tmp_path / "arm.yaml")).make_world()

    world.reset(0)
    seen = world.step({})

    types = world.spec.types
    assert world.spec.sensors == ("age", "height", "tool_wrench", "weight")
    assert (types["weight"].unit, types["weight"].frame, types["height"].unit) == ("N", "cell", "m")
    np.testing.assert_allclose(seen["weight"], [0, 0, 2 * 9.81], atol=1e-6)
    assert seen["height"] == seen["joint_positions"] and seen["age"] == 0.02


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        (sensor(mujoco="imv"), r"unknown MuJoCo sensor 'imv' \(did you mean 'imu'"),
        (sensor(mujoco="imu", unit="g"), r"'shake': MuJoCo gives it the unit 'm/s\^2', not 'g'"),
        (sensor(6, mujoco="imu"), "the size 3, not 6"),
        (sensor(mujoco="imu", frame="base"), "the frame 'tool', not 'base'"),
        (sensor(3), "either `mujoco`"),
    ],
)
def test_a_wrong_declaration_is_named(declared, complaint):
    with pytest.raises(InputError, match=complaint):
        prepared(type("Bad", (Shaken,), {"shake": declared}))


def test_a_model_notices_another_mujoco_sensor_but_takes_the_real_one():
    class Elsewhere(Shaken):
        def build(self, scene):
            super().build(scene)
            scene.sensor("imu").cutoff = 5

    trained = prepared(Shaken)

    prepared(Shaken, cell(shape=(3,), unit=("m/s^2",))).require_match(trained, "it")
    with pytest.raises(InputError, match="the MuJoCo sensor of `shake` has changed"):
        prepared(Elsewhere).require_match(trained, "it")
    with pytest.raises(InputError, match=r"'shake' has the unit 'g' in the hardware profile"):
        prepared(Shaken, cell(shape=(3,), unit=("g",)))


def test_a_model_notices_what_a_sensors_method_uses_and_nothing_else():
    class Timed(Task):
        gain = 2

        @sensor(1)
        def time(self, data):
            return self.scaled(data.time)

        def scaled(self, value):
            return self.gain * value

    class Rebuilt(Timed):
        def build(self, scene):
            scene.add_sensor(type=mujoco.mjtSensor.mjSENS_CLOCK)

    trained = prepared(Timed)
    louder = type("Louder", (Timed,), {"gain": 3})
    vouched = replace(vars(Timed)["time"], code_version=trained.types["time"].origin)

    prepared(Rebuilt).require_match(trained, "it")
    prepared(type("Vouched", (louder,), {"time": vouched})).require_match(trained, "it")
    with pytest.raises(InputError, match="`time` has changed"):
        prepared(louder).require_match(trained, "it")


def test_the_page_gets_small_sensors_whole_and_a_summary_of_large_ones():
    world = Procedure(Skill("idle", Constant()), Watched).make_world(requested=["tool_wrench"])

    scene = Scene.of(world, 0, world.reset(0))

    text = readout(scene.readings, world.spec.types)
    assert "<small>max</small> 255 " in text
    assert "<small>tz</small> 0 <small>N m</small>" in text
