"""The short version of `python -m benchmarks.faults`, with room for a busy machine."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from skill_nodes.robots.hardware import load_hardware
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from tests.faults.arm import link
from tests.faults.arm.audit import Absence, Audit, Claims
from tests.faults.arm.cell import ALL_JOINTS, DRIVER, Setup, open_cell
from tests.faults.arm.kinds import ON_ONE_MACHINE, trajectory
from tests.faults.arm.trial import run_trial, warm_up
from tests.faults.arm.turning import Move
from tests.faults.arm.witness import STEP
from tests.faults.conftest import PATIENCE
from tests.hardware.cell import PATIENT

SLACK = 0.5


def broken_promises(cell, kind, seed):
    """Without those that a process which is held up can break."""
    return [
        (promise, detail)
        for promise, detail in run_trial(cell, kind, seed, SLACK).violations
        if promise != "acceleration" and "too late" not in detail
    ]


def broken_across_a_link(folder):
    with open_cell(
        Setup("velocity", "with_gripper", (DRIVER,)), folder, PATIENCE, 0, PATIENT
    ) as it:
        warm_up(it)
        return broken_promises(it, "packet loss", 1) + broken_promises(it, "partition", 1)


def test_faults_of_a_link_break_no_promise(tmp_path):
    if obstacle := link.obstacle():
        pytest.skip(obstacle)

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(broken_across_a_link, tmp_path).result() == []


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    with open_cell(Setup(), tmp_path_factory.mktemp("cell"), PATIENCE, profile=PATIENT) as cell:
        warm_up(cell)
        yield cell


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(ON_ONE_MACHINE)))
def test_a_fault_breaks_no_promise(cell, seed, kind):
    assert broken_promises(cell, kind, seed) == []


def test_the_physics_shows_a_move_that_no_node_knows_of(cell):
    cell.forget()
    start = cell.steps()["position"][-1]
    cell.absent("the stop", ALL_JOINTS)

    cell.commander.publish(trajectory(cell.hardware.arm.joints, {1.0: start + 0.2 * np.eye(7)[5]}))
    cell.until(lambda: cell.position(5) > start[5] + 0.19)

    found = Audit(cell.steps(), cell.hardware, cell.claims).violations()
    assert [violation.promise for violation in found] == ["rest"]


def log_of(profiles, start=0.0):
    """2 s in which each joint's velocity runs through its pairs of time and velocity."""
    steps = np.zeros(round(2 / PHYSICS_STEP), STEP)
    steps["time"] = np.arange(len(steps)) * PHYSICS_STEP
    for joint, points in profiles.items():
        steps["velocity"][:, joint] = np.interp(steps["time"], *zip(*points, strict=True))
    steps["position"] = start + np.cumsum(steps["velocity"], axis=0) * PHYSICS_STEP
    steps["set_position"], steps["set_velocity"] = steps["position"], steps["velocity"]
    return steps


OUT = [(0, 0), (0.2, 1), (0.5, 1), (0.7, 0)]
LATER = [(0.5, 0), (0.7, 1), (0.9, 0)]
AGAIN = [*OUT, (1.5, 0), (1.6, 0.2), (1.7, 0)]
HALT = [(0, 0), (0.2, 1), (0.5, 1), (0.51, 0)]
GONE = [Absence("the kill", [0], 0.4)]


@pytest.mark.parametrize(
    ("steps", "claims", "broken"),
    [
        (log_of({0: OUT, 6: LATER}), Claims(GONE, made=[(Move(0, 1, 0.45), 0.7)]), None),
        (log_of({0: OUT}), Claims([Absence("the kill", [0], 0.2)]), "rest"),
        (log_of({0: AGAIN}), Claims(GONE), "rest"),
        (log_of({0: [*OUT, (0.8, 0.02)]}), Claims(GONE), "rest"),
        (log_of({0: OUT}, start=np.eye(7)[0] * 2.6), Claims(), "range"),
        (log_of({0: [(0, 0), (0.5, 1.8), (1, 0)]}), Claims(), "speed"),
        (log_of({0: HALT}), Claims(), "acceleration"),
        (log_of({0: HALT}), Claims(upsets=[(0.4, 0.6)]), None),
        (log_of({0: OUT, 6: [(0.2, 0), (0.3, 0.5), (0.6, 0.5), (0.7, 0)]}), Claims(), "one driver"),
        (log_of({0: AGAIN, 6: LATER}), Claims(), "one driver"),
        (log_of({0: OUT}), Claims(made=[(Move(0, 1, 0.45), 0.3)]), "true success"),
        (log_of({0: OUT}), Claims(made=[(Move(0, -1, 0.45), 2)]), "true success"),
    ],
)
def test_the_audit_finds_each_broken_promise(steps, claims, broken):
    found = Audit(steps, load_hardware("sawyer"), claims).violations()

    assert {violation.promise for violation in found} == ({broken} if broken else set())
