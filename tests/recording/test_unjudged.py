"""Unjudged episodes are neither successes nor failures, wherever they are counted or learned."""

import json
from dataclasses import replace

import pytest

from skill_nodes.evaluation.replay import Replay
from skill_nodes.evaluation.run_file import read_run, run_data
from skill_nodes.options.context import Episode
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import conclude
from skill_nodes.options.world import Verdict
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording import messages
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.writer import BagWriter
from skill_nodes.viewing.board import Board
from tests.released.conftest import FILES
from tests.support import cli, cli_json, refusal

ALIGN = "train", "pick_place", "align", "--updates", 1
JUDGED = FILES / "bags/local"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """Two unjudged episodes, in which `align` took 139 steps."""
    judged = tmp_path_factory.mktemp("judged") / "bag"
    cli_json("run", "pick_place", "--runtime=local", "--episodes=2", "--seed=7", "--record", judged)
    with BagWriter(tmp_path_factory.mktemp("unjudged")) as writer:
        for raw in read_messages(judged):
            data = raw.data
            if raw.type == messages.EPISODE_TYPE:
                result = messages.episode_from(decode(raw))
                data = messages.encode_episode(
                    replace(result, success=False, score=0.0, judged=False)
                )
            writer.write(messages.Topic(raw.topic[1:], raw.type), data, raw.time)
    return writer.folder


@pytest.mark.parametrize("outcome", [Outcome.failure("dropped"), Outcome.interruption("stopped")])
def test_a_procedure_that_did_not_finish_has_failed_without_any_judge(outcome):
    assert conclude(Episode(0), 1, outcome, Verdict(), (), real=True).failed


def test_bag_info_counts_them_apart(bag):
    info = cli_json("bag", "info", bag)

    assert (info["episodes"], info["successes"], info["unjudged"]) == (2, 0, 2)
    assert "0 of them successful and 2 unjudged" in cli("bag", "info", bag).out


def test_a_runs_json_and_its_report_keep_them_apart(bag, tmp_path):
    results = [*Bag(bag).results.values(), *Bag(JUDGED).results.values()]
    data = run_data(Replay("pick_place"), results, 1.0)
    (tmp_path / "run.json").write_text(json.dumps(data))

    cli_json("report", tmp_path / "run.json", bag, "--out", tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text()
    assert (data["success_rate"], data["unjudged"]) == (None, 2)
    assert [r.judged for r in read_run(tmp_path / "run.json")[1]] == [False, False, True, True]
    assert "2 of 4 episodes succeeded (2 unjudged)" in page
    assert "0 of 2 episodes succeeded (2 unjudged)" in page
    assert not any(words in page for words in ("Failures", "✗", "success rate lies"))


def test_the_live_page_names_them(bag):
    board = Board(load_procedure("pick_place").root)
    for result in Bag(bag).results.values():
        board.note_result(result)

    assert "0 of 2 episodes succeeded; 2 unjudged" in board.html()
    assert "seed 8: unjudged" in board.html()


def test_they_are_cloned_but_never_selected_as_successes(bag, tmp_path, no_export):
    words = *ALIGN, "--out", tmp_path / "align.onnx"
    selecting = *words, "--set", "successes_only=true"

    assert cli_json(*words, "--bags", bag)["steps"] == 139
    assert cli_json(*selecting, "--bags", bag, FILES / "bags/imported")["steps"] == 74
    assert "unjudged" in refusal(*selecting, "--bags", bag)


def test_they_are_never_paid_a_score(bag, tmp_path, no_export):
    words = *ALIGN, "--algo", "iql", "--out", tmp_path / "align.onnx"
    words += "--set", "evaluation_episodes=0"

    assert "unjudged" in refusal(*words, "--bags", JUDGED, bag)
    assert cli_json(*words, "--bags", bag, "--set", "reward=skill")["recorded_steps"] == 139 + 2
