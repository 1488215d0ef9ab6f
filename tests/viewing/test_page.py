import json
import signal
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from skill_nodes.nodes.environment import private_domain
from skill_nodes.options.interventions import HALTED, LOST
from skill_nodes.recording.episodes import Bag
from skill_nodes.viewing.board import Board
from skill_nodes.viewing.state import SkillStatus
from tests.support import eventually, refusal, spawn
from tests.viewing.browser import address_of, choose, drag_handle, press, tick_of, visit
from tests.viewing.cases import MARKUP, unlucky, write

WAITING = (
    'Procedure(o.Fallback([skill("out", Unlucky(1)), skill("wait", Idle())]), environment=Sliders)'
)


@contextmanager
def viewing(browser, *words):
    with spawn(*words, "--view", "--port", 0) as process:
        try:
            with visit(browser, address_of(process)) as tab:
                yield process, tab
                assert tab.fetched == []
        finally:
            process.kill()


def see(tab, skill, state):
    tab.wait_for_selector(f"[data-skill={skill}] .state:has-text('{state}')")


def pause_step_and_reset(tab):
    eventually(lambda: tick_of(tab) > 1)
    press(tab, "Pause")
    tab.wait_for_selector("#clock:has-text('paused')")

    def still():
        before = tick_of(tab)
        tab.wait_for_timeout(400)
        return tick_of(tab) == before

    def steps_once():
        eventually(still)
        tick = tick_of(tab)
        press(tab, "Step")
        eventually(lambda: tick_of(tab) > tick)
        return tick_of(tab) == tick + 1

    # A page that lags can look still before it has drawn the last ticks.
    assert steps_once() or steps_once()
    press(tab, "Reset")
    eventually(lambda: tick_of(tab) == 0)


def test_a_ros_run_is_shown_paused_stepped_reset_and_stopped(browser, tmp_path):
    procedure = write(tmp_path, WAITING, "<i>.py")
    words = "run", procedure, "--seed=7", "--episodes=3", "--json"
    with viewing(browser, *words) as (process, tab):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        sockets = [each for member in family for each in member.net_connections("tcp")]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}

        see(tab, "wait", "running")
        see(tab, "out", "failed, 2 steps")
        assert MARKUP in tab.inner_text("[data-skill=out]")
        assert "<i>.py" in tab.inner_text("body")
        assert tab.locator("#board img").count() == 0

        pause_step_and_reset(tab)
        see(tab, "out", "running")
        press(tab, "Stop")
        (episode,) = json.loads(process.communicate(timeout=60)[0])["episodes"]

    assert process.returncode == 0
    assert (episode["seed"], episode["outcome"], episode["ticks"]) == (7, "preempted", 0)


def test_dragging_the_gripper_takes_over_and_records_a_demonstration(browser, tmp_path):
    idle = 'o.Skill("reach", Idle(), o.Subtask(action=o.Cartesian()), learnable=True)'
    words = "run", write(tmp_path, f"Procedure({idle})"), "--runtime=local"
    with viewing(browser, *words, "--record", tmp_path / "bag") as (process, tab):
        see(tab, "reach", "running")
        pause_step_and_reset(tab)
        press(tab, "Resume")
        eventually(lambda: tick_of(tab) > 10)
        drag_handle(tab, 0.05)
        see(tab, "reach", "running by hand")
        began = tick_of(tab)
        eventually(lambda: tick_of(tab) > began + 50)
        press(tab, "Succeeded")
        assert "success 1/1" in process.communicate(timeout=60)[0]

    reset, own, demonstration = Bag(tmp_path / "bag").runs("reach")
    assert (reset.result.seed, reset.result.outcome, own.result.seed) == (0, HALTED, 0)
    assert (own.outcome.text, own.actions.any()) == ("taken over", False)
    assert (demonstration.terminated, demonstration.outcome.succeeded) == (True, True)
    travelled = demonstration.actions[:, :3].sum(axis=0) / 50
    assert travelled == pytest.approx([0, 0, -0.05], abs=0.02)


def test_closing_the_page_during_a_take_over_stops_the_served_arm(browser, tmp_path, monkeypatch):
    slow = "o.Subtask(action=o.Cartesian(linear_speed=0.002))"
    skills = f'[o.Skill(name, Idle(), {slow}, learnable=True) for name in ("reach", "recover")]'
    words = (
        "serve",
        write(tmp_path, f"Procedure(o.Fallback({skills}))"),
        "--record",
        tmp_path / "bag",
    )
    with private_domain() as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        with viewing(browser, *words) as (process, tab):
            pause_step_and_reset(tab)
            press(tab, "Resume")
            choose(tab, "(none)", "reach")
            press(tab, "Start")
            see(tab, "reach", "running by hand")
            began = tick_of(tab)
            eventually(lambda: tick_of(tab) > began + 10)
            drag_handle(tab, 0.05)
            began = tick_of(tab)
            eventually(lambda: tick_of(tab) > began + 10)
            tab.close()
            (result,) = eventually(lambda: Bag(tmp_path / "bag").results).values()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130

    assert (result.outcome, [run.name for run in result.skills]) == (LOST, ["reach"])
    (run,) = Bag(tmp_path / "bag").runs("reach")
    assert np.abs(run.actions[:, 2]).max() == pytest.approx(0.002)


def test_a_served_world_that_has_ended_is_still_shown_and_starts_again(
    browser, tmp_path, monkeypatch
):
    procedure = tmp_path / "brief.yaml"
    procedure.write_text(
        "version: 1\nenvironment: {CartPole-v1: {max_episode_steps: 1}}\n"
        "skills: {idle: {option: constant}}\nprocedure: idle"
    )
    with private_domain() as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        with viewing(browser, "serve", procedure) as (_, tab):
            assert tick_of(tab) == 1
            press(tab, "Start")
            tab.wait_for_selector(".total:has-text('of 1 episodes')")


def test_the_board_shows_the_termination_probability_of_a_running_skill():
    board = Board(unlucky().root)
    board.note_skill(SkillStatus("back", 1, 0, 5, 0.25, 0, None))

    assert '<meter value="0.25"></meter> 0.250' in board.html()


def test_a_page_is_refused_where_it_would_show_nothing():
    assert "--view" in refusal("run", "pick_place", "--port", 8080)
    assert "workers" in refusal("run", "pick_place", "--view", "--workers", 2)
    assert "real arm" in refusal("serve", "pick_place", "--view", "--hardware", "--dry-run")
