"""The short version of `python -m benchmarks.faults`, without its limits on wall time."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import pytest
from action_msgs.msg import GoalStatus

from benchmarks.faults import link
from benchmarks.faults.bed import Goal
from benchmarks.faults.kinds import ON_ONE_MACHINE
from benchmarks.faults.rail import Tick
from benchmarks.faults.trial import audit, run_trial, run_trials
from tests.faults.conftest import PATIENCE


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(ON_ONE_MACHINE)))
def test_a_fault_breaks_no_promise(bed, seed, kind):
    assert run_trial(bed, kind, seed).violations == []


def test_nor_with_concurrent_skills():
    kinds = ["kill", "freeze", "cancel during acceptance", "two clients", "skill raises", "reset"]

    trials = run_trials("concurrent", (), PATIENCE, list(zip(kinds, range(20, 26), strict=True)))

    assert [trial for trial in trials if trial.violations] == []


def test_nor_across_a_link_that_loses_packets_or_is_cut():
    if obstacle := link.obstacle():
        pytest.skip(obstacle)
    faults = [("packet loss", 1), ("partition", 2), ("packet loss", 3), ("partition", 5)]

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        trials = pool.submit(run_trials, "serial", ["skill_out"], PATIENCE, faults).result()

    assert [trial for trial in trials if trial.violations] == []


@pytest.mark.parametrize(
    ("commands", "finding"),
    [
        ([(1, 7, 0.0), (1, 7, 0.1), (-1, 8, 0.2), (-1, 8, 0.3), (-1, 8, 0.4)], None),
        ([(1, 7, 0.0), (-1, 8, 0.1), (-1, 8, 0.2), (1, 7, 0.3)], "two skills"),
        ([(1, 7, 0.0), *[(-1, 8, 0.1)] * 8], "stale"),
        ([(1, 7, 0.0), (-2, 8, 0.1)], "malformed"),
        ([(-1, 8, 0.0), (1, 7, 0.1), (1, 7, 0.2)], "false success"),
    ],
)
def test_the_audit_finds_each_broken_promise(commands, finding):
    ticks, position = [], 0
    for velocity, run, made in commands:
        position += velocity
        ticks.append(Tick(1, made, position, velocity, run, made))
    success = Goal("sequencer", 1, 1, SimpleNamespace(status=GoalStatus.STATUS_SUCCEEDED))

    findings = list(audit(ticks, [success]))

    assert [finding in each for each in findings] == [True] * bool(finding)
