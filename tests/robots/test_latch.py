import pytest

from skill_nodes.errors import InputError
from skill_nodes.robots.hardware.latch import Latch

TOPIC = "/arm_controller/joint_trajectory"


def test_a_stop_keeps_its_first_reason_for_that_arm_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    first = Latch.of_arm(0, TOPIC)
    first.set("a person asked")
    first.set("a joint strayed")

    assert Latch.of_arm(0, TOPIC).reason == "a person asked"
    assert Latch.of_arm(1, TOPIC).reason is None
    assert Latch.of_arm(0, f"/left{TOPIC}").reason is None

    Latch.of_arm(0, TOPIC).reset()
    assert first.reason is None


def test_a_home_that_cannot_keep_a_stop_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "file"))

    with pytest.raises(InputError, match="set ROS_HOME"):
        Latch.of_arm(0, TOPIC)
