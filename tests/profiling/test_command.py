import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skill_nodes.robots.hardware.usual_driver import usual_driver
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.profile import load_profile
from tests.own.support import successes
from tests.support import REPOSITORY, cli, cli_json, refusal

SAMPLE = REPOSITORY / "skill_nodes/cli/template/arm.urdf"
LINKAGE = Path(__file__).with_name("linkage.xml")
BARE = re.sub(r'<(link|joint) name="\w*finger".*?</\1>', "", SAMPLE.read_text(), flags=re.S)


def saved(path, text):
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The profile of five joints and one jaw, in a folder whose name must stay text."""
    folder = tmp_path_factory.mktemp("cell") / "my arm's: #1, [é]"
    folder.mkdir()
    model = shutil.copy(REPOSITORY / "tests/own/five_joints.urdf", folder / "a: #b.urdf")
    return Path(cli_json("profile", model, "--out", folder / "arm.yaml")["profile"])


def test_a_small_arm_with_one_jaw_picks_and_places(small):
    profile = load_profile(small)
    x, y, _, w, _, _, z = tool_pose(profile, [joint.home for joint in profile.joints])

    assert (len(profile.joints), profile.gripper.joints) == (5, ("jaw",))
    assert (x, y, w, z) == pytest.approx((*profile.workspace.center, 0, 0), abs=0.01)
    assert successes("pick_place", "--robot", small, count=2) == 2


def test_the_picture_shows_the_jaw_open_and_closed(small):
    red, _, blue = np.moveaxis(np.asarray(Image.open(small.with_suffix(".png")), int), 2, 0)
    jaw = (red > 230) & (blue < 150)
    opened, closed = (np.nonzero(panel)[1].mean() for panel in np.hsplit(jaw[500:], 2))

    assert abs(opened - closed) > 30


def test_a_new_project_takes_the_arm(small):
    project = small.parent.with_name("drawer")

    assert cli("new", project, "--robot", small).status == 0

    assert not (project / "arm.urdf").exists()
    assert successes(project / "procedure.yaml", count=2) == 2


def test_the_stand_in_has_a_driver_for_the_arm(small):
    driver, profile = usual_driver(str(small), ["knob"]), load_profile(small)

    assert driver.world_spec().observations == profile.world_spec(("knob",)).observations
    assert driver.gripper.position(0) == profile.gripper.open


def test_a_profile_is_never_replaced(small):
    before = small.read_text()

    assert "exists" in refusal("profile", SAMPLE, "--out", small)
    assert small.read_text() == before


def test_a_linkage_is_attached_to_an_arm_from_xacro(tmp_path):
    text = BARE.replace("<robot ", '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" ')
    arm = saved(tmp_path / "arm.xacro", text.replace('"0 0 0.4"', '"0 0 $(arg upper)"'))
    out = tmp_path / "arm.yaml"

    written = cli_json("profile", arm, "upper:=0.42", "--gripper", LINKAGE, "--out", out)

    profile = load_profile(out)
    assert profile.gripper.joints == ("gripper/motor",)
    assert profile.workspace.grip == pytest.approx(0.084, abs=0.001)
    assert any("face of the last link" in guess for guess in written["guesses"])
    assert out.read_text().count("# GUESS:") == len(written["guesses"])
    assert successes("pick_place", "--robot", out, count=2) == 2


def test_limits_that_are_placeholders_are_replaced_and_marked(tmp_path):
    text = BARE.replace('effort="60" velocity="2"', 'effort="1" velocity="100"')
    out = tmp_path / "arm.yaml"
    out.with_suffix(".png").write_text("mine")

    written = cli_json("profile", saved(tmp_path / "arm.urdf", text), "--out", out)

    profile = load_profile(out)
    _, shoulder, elbow, *_ = profile.joints
    assert (shoulder.speed, elbow.torque, profile.gripper.joints) == (2, 40, ())
    assert shoulder.torque > 30
    assert {"speed", "torque", "tool"} <= {it.partition(":")[0] for it in written["guesses"]}
    assert [path.read_text() for path in tmp_path.glob("earlier/*/arm.png")] == ["mine"]


def test_the_flange_chooses_one_of_two_arms_and_the_other_is_named(tmp_path):
    parts = re.search(r"<robot [^>]*>(.*)</robot>", BARE, flags=re.S)[1]
    arms = "".join(
        re.sub(r'(<link name|<joint name| link)="', rf'\1="{side}_', parts)
        + f'<joint name="{side}" type="fixed"><parent link="world"/><child link="{side}_base"/>'
        + f'<origin xyz="0 {y} 0"/></joint>'
        for side, y in (("left", 1), ("right", 0))
    )
    model = saved(tmp_path / "two.urdf", f'<robot name="two"><link name="world"/>{arms}</robot>')

    written = cli_json("profile", model, "--flange", "right_hand", "--out", tmp_path / "arm.yaml")

    assert load_profile(written["profile"]).joints[0].name == "right_pan"
    assert any("not driven: left_pan, left_shoulder" in guess for guess in written["guesses"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([SAMPLE, "--gripper", LINKAGE], "has a gripper"),
        ([SAMPLE, "upper=1"], "NAME:=VALUE"),
        ([LINKAGE], "is a gripper alone"),
        (["bare.urdf", "--gripper", "bare.urdf"], "has no fingers that meet"),
        (["bare.urdf", "--flange", "wrist"], "valid choices: hand"),
        (["still.urdf"], "no joint that moves"),
        (["bare.urdf", "--gripper", "nameless.xml"], "has no name"),
        (["long.urdf"], "lies 400 m from its parent"),
        (["thick.urdf"], 'scale="0.001 0.001 0.001"'),
        (["wide.urdf"], "write their limits in m"),
        (["absent.urdf"], "no model file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "bare.urdf", BARE)
    nameless = re.sub(r'<joint joint1.*| name="motor"', "", LINKAGE.read_text())
    saved(tmp_path / "nameless.xml", nameless)
    saved(tmp_path / "still.urdf", BARE.replace("revolute", "fixed"))
    saved(tmp_path / "wide.urdf", SAMPLE.read_text().replace('upper="0.04"', 'upper="40"'))
    saved(tmp_path / "long.urdf", BARE.replace('"0 0 0.4"', '"0 0 400"'))
    saved(tmp_path / "thick.urdf", BARE.replace('radius="0.0', 'radius="50.', 1))

    assert message in refusal("profile", *words, "--out", "arm.yaml")
    assert not [*tmp_path.glob("arm.*")]
