"""How `make test` shares two cores among three workers.

Tests of nodes in real time mostly wait, but fail if they are held up. They run in two lanes, so at
most two such stacks compete. The first has those with the stand-in driver, which can need a whole
core, so the second keeps to half of the cores. All other tests go a file at a time to whichever
worker is free, and give way to the lanes.

Linux shares the cores among sessions before it looks at niceness, so a test should start none.
"""

import os
from functools import cache

import pytest

REAL_TIME_LANES = (
    (
        "faults/test_arm.py",
        "doctor/test_robot.py",
        "hardware/test_bridge.py",
        "hardware/test_calls.py",
        "hardware/test_cameras.py",
        "hardware/test_connect.py",
        "hardware/test_driver_habits.py",
        "hardware/test_ros2_control.py",
        "hardware/test_sensors.py",
        "nodes/test_actions.py",
        "nodes/test_hot_swap.py",
        "nodes/test_punctuality.py",
        "touch/test_real_time.py",
    ),
    (
        "test_manual.py",
        "deployment/test_launch.py",
        "deployment/test_serving.py",
        "faults/test_goals.py",
        "faults/test_lockstep.py",
        "faults/test_recorder.py",
        "viewing/test_page.py",
    ),
)
PATIENT = ("learning/", "recording/", "released/", "sim/", "worlds/")
"""These run beside the lanes, since they mostly compute, and have no deadlines to miss."""
LONG = ("runtime/", "deployment/", "api/", "nodes/", "procedures/")
"""These come next, so that the run does not end with one worker at a long file."""
_CORES = sorted(os.sched_getaffinity(0))
_NICENESS = 10


def pytest_addoption(parser):
    parser.addoption(
        "--second-chance", action="store_true", help="fail every test that is not in real time"
    )


def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    items.sort(key=_turn)
    for item in items:
        group = f"lane {_turn(item)}" if _in_a_lane(item) else _file(item)
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.config.getoption("second_chance") and not _in_a_lane(item):
        pytest.fail("it failed above, and only tests in real time run again", pytrace=False)
    if not hasattr(item.config, "workerinput"):
        return
    os.sched_setaffinity(0, _CORES[len(_CORES) // 2 :] if _turn(item) == 1 else _CORES)
    if not _in_a_lane(item):
        _give_way()


@cache
def _give_way():
    """This cannot be undone, and need not be: the lanes are handed out first."""
    os.nice(_NICENESS)


def _file(item):
    return item.nodeid.partition("::")[0].removeprefix("tests/")


def _turn(item):
    turns = (*REAL_TIME_LANES, *PATIENT, *LONG, "")
    return next(turn for turn, starts in enumerate(turns) if _file(item).startswith(starts))


def _in_a_lane(item):
    return _turn(item) < len(REAL_TIME_LANES)
