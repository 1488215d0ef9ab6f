from dataclasses import replace
from pathlib import Path

import pytest

import skill_nodes.cli
from skill_nodes.errors import InputError
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.drafting import Draft
from skill_nodes.robots.hardware.plausibility import require_agreement, require_drivable
from skill_nodes.robots.urdf import Urdf
from tests.hardware.ros2_control import ARM_URDF, PROFILE
from tests.hardware.test_connect import ARM, scan_of

TEMPLATE = Path(skill_nodes.cli.__file__).with_name("template")
MOUNTED = ARM_URDF.replace(
    "</robot>",
    '<link name="world"/><joint name="mount" type="fixed"><parent link="world"/>'
    '<child link="base"/><origin xyz="0 0 0.1" rpy="0 0 0.5"/></joint></robot>',
)


@pytest.fixture
def own(tmp_path):
    """A hardware profile for an arm's profile whose URDF mounts the arm on a `world` link."""
    (tmp_path / "arm.urdf").write_text(MOUNTED)
    (tmp_path / "arm.yaml").write_text((TEMPLATE / "arm.yaml").read_text())

    def load(old="", new=""):
        text = PROFILE.replace("{name: arm, tool: {body: hand}}", "arm.yaml")
        text = text.replace("MODE", "gripper_command").replace("frame: base", "frame: world")
        assert old in text
        (tmp_path / "cell.yaml").write_text(text.replace(old, new))
        return load_hardware(path=tmp_path / "cell.yaml")

    return load


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("frame: world", "frame: base", "set `base_frame: world`"),
        ("roll, pitch, turn", "turn, pitch, roll", "out of order"),
        ("acceleration: 8", "acceleration: 300", "as if in degrees"),
        ("limits: {", "limits: {speed: 45, ", "as if in degrees"),
        ("limits: {", "limits: {range: {pan: [-90, 90]}, ", "as if in degrees"),
        ("arm: {", "arm: {mode: velocity, ", "would keep moving"),
    ],
)
def test_a_profile_that_would_move_the_arm_wrongly_loads_but_does_not_drive(own, old, new, message):
    require_drivable(own())

    with pytest.raises(InputError, match=message):
        require_drivable(own(old, new))


def test_the_drivers_urdf_shows_wrong_units_and_a_wrong_order_of_its_own_names(own):
    urdf = Urdf.from_topic(MOUNTED.replace('"roll"', '"a4"').replace('"turn"', '"a6"'), "model")
    renamed = own("roll, pitch, turn", "a4, pitch, a6")
    require_agreement(renamed, urdf)
    require_agreement(load_hardware("sawyer"), urdf)

    with pytest.raises(InputError, match="from the base they are pan, shoulder, elbow, a4"):
        require_agreement(own("roll, pitch, turn", "a6, pitch, a4"), urdf)
    with pytest.raises(InputError, match=r"lets finger move from 0 to 0\.04"):
        require_agreement(replace(renamed, gripper=replace(renamed.gripper, open=40)), urdf)


def test_connect_finds_the_base_from_which_the_two_models_agree(own, tmp_path):
    draft = Draft(scan_of(ARM, urdf=MOUNTED), str(tmp_path / "arm.yaml"), tmp_path)

    assert "\nbase_frame: world\n" in draft.text
