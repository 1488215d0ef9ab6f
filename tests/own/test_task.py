import subprocess
import sys

import pytest

from tests.own.support import edit, episodes, successes
from tests.support import refusal


def test_the_new_project_is_short_and_opens_its_drawer(project):
    written = ("procedure.yaml", "drawer.py", "drawer.xml", "arm.yaml")

    assert sum(len((project / name).read_text().splitlines()) for name in written) < 60
    assert successes(project / "procedure.yaml") == 3


def test_the_drawer_stays_shut_without_a_grip(project):
    edit(project / "procedure.yaml", "[reach, grip, pull]", "[reach, pull]")

    assert successes(project / "procedure.yaml") == 0


def test_new_leaves_a_used_folder_alone(project):
    (project / "drawer.py").write_text("mine")

    assert "is not empty" in refusal("new", project)
    assert (project / "drawer.py").read_text() == "mine"


def test_a_scenes_own_sensors_and_actuators_stay_apart_from_the_arms(project):
    expected = episodes(project / "procedure.yaml", count=1)
    own = '<sensor><jointpos name="gap" joint="drawer"/></sensor>'
    own += '<actuator><motor joint="drawer" gear="-100"/></actuator>'
    edit(project / "drawer.xml", "</mujoco>", own + "</mujoco>")
    edit(project / "drawer.py", 'joint("drawer").qpos', 'sensor("gap").data')

    assert episodes(project / "procedure.yaml", count=1) == expected


def test_workers_run_a_task_of_ones_own(project):
    procedure = project / "procedure.yaml"

    assert episodes(procedure, "--workers", 2) == episodes(procedure)


def test_a_module_with_a_task_loads_without_the_simulator(project):
    code = "import sys, drawer; print('mujoco' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], cwd=project) == b"False\n"


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("procedure.yaml", "drawer:OpenDrawer", "drawer:Reach", "line 4: the task must be a subcl"),
        ("drawer.py", '"drawer.xml"', '"lost.xml"', "task OpenDrawer: there is no model file"),
        ("drawer.py", '("knob",)', '("nob",)', "unknown body 'nob' (did you mean 'knob'?)"),
        ("drawer.py", '("knob",)', '("knob")', "`objects` must be a list of names"),
        ("drawer.py", "mocap_pos[0", "mocap_pos[7", "drawer.py, line 11"),
        ("drawer.py", "Verdict(success=", "bool(", "must return Verdict(success), not True"),
        ("drawer.py", "success=", "score=float('nan'), success=", "its score is nan"),
        ("drawer.xml", 'type="slide"', 'type="glide"', "MuJoCo refuses"),
        ("drawer.xml", '"cabinet"', '"hand"', "repeated name 'hand'"),
    ],
    ids=lambda value: value[:16],
)
def test_a_mistake_in_the_task_is_named(project, file, old, new, expected):
    edit(project / file, old, new)

    assert expected in refusal("run", project / "procedure.yaml", "--runtime", "local")
