import json
import signal
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from skill_nodes.evaluation.tally import overlaps
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.options.interventions import HALTED, LOST
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.state import SkillStatus
from skill_nodes.viewing.board import Board
from tests.support import REPOSITORY, cli, cli_json, eventually, refusal, spawn
from tests.viewing.browser import (
    address_of,
    choose,
    drag_handle,
    faintest_text,
    press,
    tick_of,
    visit,
)
from tests.viewing.cases import MARKUP, unlucky, write

WAITING = (
    'Procedure(o.Fallback([skill("out", Unlucky(1)), skill("wait", Idle())]), environment=Sliders)'
)
ALIGNING = """
version: 1
task: pick_place
skills:
  align:
    option: align
    learnable: true
    observe:
      - relative_pose:
          {name: block_in_tool, of: block_pose, frame: tool_pose, rotation: axes, symmetry: 2}
      - keep: [block_in_tool]
    action:
      slice:
        of: {cartesian: {frame: tool, linear_speed: 0.2}}
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
procedure: align
"""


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


def pause_reset_and_step(tab):
    """The page lags the world, so only the reset gives a tick that is known to be the last."""
    eventually(lambda: tick_of(tab) > 1)
    press(tab, "Pause")
    tab.wait_for_selector("#clock:has-text('paused')")
    press(tab, "Reset")
    eventually(lambda: tick_of(tab) == 0)
    press(tab, "Step")
    eventually(lambda: tick_of(tab) > 0)
    tab.wait_for_timeout(300)  # A world that went on would show it by now.
    assert tick_of(tab) == 1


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

        pause_reset_and_step(tab)
        see(tab, "out", "running")
        press(tab, "Stop")
        press(tab, "Reset")
        run = json.loads(process.communicate(timeout=60)[0])
        tab.wait_for_selector("#clock:has-text('stopped')")

    assert process.returncode == 0
    (episode,) = run["episodes"]
    assert (episode["seed"], episode["outcome"], episode["ticks"]) == (7, "preempted", 1)
    assert (episode["interrupted"], run["interrupted"], run["success_rate"]) == (True, 1, None)


def test_dragging_the_gripper_takes_over_and_records_a_demonstration(browser, tmp_path):
    idle = 'o.Skill("reach", Idle(), o.Subtask(action=o.Cartesian()), learnable=True)'
    words = "run", write(tmp_path, f"Procedure({idle})"), "--runtime=local"
    with viewing(browser, *words, "--record", tmp_path / "bag") as (process, tab):
        see(tab, "reach", "running")
        pause_reset_and_step(tab)
        press(tab, "Resume")
        eventually(lambda: tick_of(tab) > 10)
        press(tab, "Pause")
        tab.wait_for_selector("#clock:has-text('paused')")
        drag_handle(tab, 0.05)
        see(tab, "reach", "running by hand")
        began = tick_of(tab)
        eventually(lambda: tick_of(tab) > began + 50)
        press(tab, "Succeeded")
        assert "1 taken over, not counted\nsuccess 0/0" in process.communicate(timeout=60)[0]
        tab.wait_for_selector("#clock:has-text('finished')")
        see(tab, "reach", "succeeded by hand")

    summary = cli_json("bag", "info", tmp_path / "bag")
    assert (summary["successes"], summary["interrupted"], summary["taken_over"]) == (0, 1, 1)
    assert summary["skills"]["reach"]["by_hand"] == 1
    assert "1 interrupted; 1 taken over" in cli("bag", "info", tmp_path / "bag").out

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
            pause_reset_and_step(tab)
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
    assert (result.interrupted, result.taken_over, result.failed) == (True, True, False)
    (run,) = Bag(tmp_path / "bag").runs("reach")
    assert np.abs(run.actions[:, 2]).max() == pytest.approx(0.002)


def test_a_served_page_names_the_model_and_recovers_from_all_that_ends_an_episode(
    browser, tmp_path, monkeypatch
):
    model = tmp_path / "mine.onnx"
    model.write_bytes((REPOSITORY / "tests/released/files/align.onnx").read_bytes())
    (tmp_path / "align.yaml").write_text(ALIGNING)
    words = "serve", tmp_path / "align.yaml", f"--use=align={model}", "--record", tmp_path / "bag"
    monkeypatch.setenv("SKILL_NODES_PAGE_TOKEN", "a-token-of-my-own")
    with private_domain() as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        with viewing(browser, *words) as (process, tab):
            start = tab.get_by_role("button", name="Start")
            seed = tab.locator(".mantine-TextInput-input:visible")
            tab.wait_for_selector("[data-skill=align]:has-text('mine.onnx')")
            seed.fill("3.7")
            tab.wait_for_selector("#notice:has-text('a whole number')")
            assert start.is_disabled()
            seed.fill("3")
            eventually(start.is_enabled)

            choose(tab, "(none)", "align")
            press(tab, "Start")
            see(tab, "align", "running by hand")
            tab.wait_for_selector("#notice:has-text('An episode is running')")
            assert start.is_disabled()
            contrast, text = faintest_text(tab, "#board *, #notice, label, button:enabled *")
            assert contrast >= 4.5, text
            children = psutil.Process(process.pid).children()
            (viewer,) = (each for each in children if "__node:=viewer" in each.cmdline())
            viewer.suspend()
            try:
                eventually(lambda: Bag(tmp_path / "bag").results)
            finally:
                viewer.resume()
            see(tab, "align", "interrupted by hand")
            tab.wait_for_selector("input[value='(none)']")
            eventually(start.is_enabled)

            choose(tab, "(none)", "align")
            press(tab, "Start")
            see(tab, "align", "running by hand")
            seed.fill("5")
            press(tab, "Step")
            press(tab, "Reset")
            eventually(lambda: len(Bag(tmp_path / "bag").results) == 2 and start.is_enabled())
            assert "seed 5 " in tab.inner_text("#clock")
            assert tab.locator("#board .state, #board .total").count() == 0

    results = Bag(tmp_path / "bag").results.values()
    assert [(each.seed, each.interrupted, overlaps(each)) for each in results] == [
        (3, True, False)
    ] * 2


def test_a_run_that_is_over_at_once_still_shows_its_last_frame(browser, tmp_path):
    with viewing(browser, "run", write(tmp_path, "unlucky()"), "--seed=1") as (process, tab):
        assert process.wait(60) == 0
        tab.wait_for_selector("#clock:has-text('finished')")
        see(tab, "rest", "succeeded")
        assert tick_of(tab) > 0
        assert "1 of 1 episodes succeeded" in tab.inner_text(".total")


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


def test_a_cleared_board_stays_clear_of_what_is_repeated_or_late():
    board = Board(unlucky().root, remote=True)
    ended = SkillStatus("out", 1, 7, 3, 1.0, 0, Outcome.success(), "out.onnx")
    running = SkillStatus("back", 1, 7, 5, 0.0, 0, None)
    board.note_skill(ended)
    board.note_skill(running)
    board.clear(seed=9)
    board.note_skill(ended._replace(model_file="swapped.onnx"))
    board.note_skill(running._replace(outcome=HALTED))
    board.note_result(EpisodeResult(1, 7, HALTED, False, 0.0, 8, (), ()))

    assert (board.statuses, board.seed) == ({}, 9)
    assert "swapped.onnx" in board.html()
    assert "episodes succeeded" not in board.html()


def test_a_page_is_refused_where_it_would_show_nothing():
    assert "--view" in refusal("run", "pick_place", "--port", 8080)
    assert "workers" in refusal("run", "pick_place", "--view", "--workers", 2)
    assert "real arm" in refusal("serve", "pick_place", "--view", "--hardware", "--dry-run")
