"""Cycle time, tallies by argument, and the log of a shift."""

import json
from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.evaluation.cycles import by_argument, cycle_time_change
from skill_nodes.evaluation.replay import Replay
from skill_nodes.evaluation.run_file import run_data
from skill_nodes.nodes.protocol.shift_log import CycleLog, one_line
from skill_nodes.options.context import Episode, Model
from skill_nodes.options.interventions import RESET
from skill_nodes.options.outcome import Outcome
from tests.viewing.cases import MARKUP, episode, run
from tests.viewing.test_report import Report

SLIPPED = Outcome.failure("it slipped")


def kit(*parts, model=None, **goal):
    """Each part is its name and the outcomes of its attempts."""
    return episode(
        *(
            run("pick", outcome, model=model, arguments={**goal, "part": name, "part_index": index})
            for index, (name, *outcomes) in enumerate(parts)
            for outcome in outcomes or [None]
        )
    )


def test_a_retry_is_part_of_its_items_turn_and_two_equal_items_are_two():
    results = [
        kit(["nut", SLIPPED, None], ["nut"], ["bolt"], lot=1, same=0),
        kit(["nut"], ["bolt", SLIPPED, SLIPPED], lot=2, same=0),
        kit(["bolt", RESET], lot=2, same=0),
    ]

    found = {
        name: [(value, t.turns, t.succeeded, t.setbacks, t.ticks) for value, t in values.items()]
        for name, values in by_argument(results).items()
    }

    assert found == {
        "lot": [("2", 1, 0, 2, []), ("1", 1, 1, 1, [40])],
        "part": [('"bolt"', 2, 1, 2, [10]), ('"nut"', 3, 3, 1, [20, 10, 10])],
    }


def test_a_quick_failure_does_not_shorten_the_cycle_time():
    slow, quick, failed = kit(["nut", SLIPPED, None]), kit(["nut"]), kit(["nut", SLIPPED])

    before, after, change = cycle_time_change([slow] * 3, [quick, quick, failed], rate=10)

    assert (before.mean, after.mean, after.episodes, change.value) == (2, 1, 2, -1)
    assert cycle_time_change([failed], [failed], 10) == (None, None, None)


def test_a_report_gives_success_and_time_by_model_and_by_part(tmp_path):
    old, new = Model("sha256:a", "old.onnx"), Model("sha256:b", "new.onnx")
    episodes = [
        kit(["nut", SLIPPED], model=old),
        kit(["nut", SLIPPED, None], ["bolt"], model=old),
        kit(["nut"], [MARKUP], model=new),
    ]
    source, page = tmp_path / "run.json", tmp_path / "report.html"
    source.write_text(json.dumps(run_data(Replay("kit"), episodes, 1.0, rate=10)))

    report = Report(source, out=page)

    assert [[*row[:2], row[-2]] for row in report.tables["lineups"][1:]] == [
        ["pick: old.onnx sha256:a", "1/2", "3.00 s"],
        ["pick: new.onnx sha256:b", "1/1", "2.00 s"],
    ]
    assert [(row[0], row[-1]) for row in report.tables["by-part"][1:]] == [
        (json.dumps(MARKUP), "1.00 s"),
        ('"nut"', "1.00 s"),
    ]
    assert not report.tags & {"img", "b", "script"}
    source.write_text(json.dumps(run_data(Replay("kit"), episodes, 1.0)))
    assert Report(source, out=page).tables["cycles"][1][:2] == ["1", "20 ticks"]


def test_a_served_failure_is_replayed_with_its_own_order(tmp_path):
    procedure, source = tmp_path / "kit.yaml", tmp_path / "run.json"
    procedure.write_text("arguments: {parts: [nut]}")
    episodes = [kit(["nut"], parts=["nut"]), kit(["bolt", SLIPPED], parts=["bolt"], of_a_with=1)]
    source.write_text(json.dumps(run_data(Replay(str(procedure), realtime=True), episodes, 1.0)))

    (command,) = Report(source, out=tmp_path / "report.html").commands

    assert """--arguments '{"parts": ["bolt"]}' --seed""" in command


def test_the_log_has_a_line_for_each_cycle_and_each_failure():
    logger, model = Mock(), Model("sha256:0123456789abcdef", "pick.onnx")
    log, forged = CycleLog(logger, rate=10), Outcome.failure("stuck\ncycle 3 succeeded\x1b[2J")

    log.refuse('{"parts": 1}', "no list")
    for result in kit(["nut", SLIPPED, None], model=model), kit(["nut", forged]):
        for _ in range(2):
            log.follow(Episode(0, runs=list(result.skills)))
        log.conclude(result, '{"parts":\n ["nut"]}')

    given, text = 'seed 0, arguments {"parts": ["nut"]}', r"stuck\ncycle 3 succeeded\x1b[2J"
    assert [f"{level}: {line}" for level, (line,), _ in logger.mock_calls] == [
        'warning: refused a goal (arguments {"parts": 1}): no list',
        'warning: cycle 1: pick failed after 1.00 s ({"part": "nut"}, pick.onnx@0123456789ab): '
        "it slipped",
        f"info: cycle 1 succeeded after 2.00 s ({given}, pick=pick.onnx@0123456789ab, "
        "1 failed run)",
        f'warning: cycle 2: pick failed after 1.00 s ({{"part": "nut"}}): {text}',
        f"warning: cycle 2 failed after 1.00 s ({given}, 1 failed run): pick failed: {text}",
    ]


@given(st.text(st.characters(), max_size=30))
def test_any_text_stays_one_printable_line(text):
    assert one_line(text).isprintable()
    assert len(one_line(text * 1000)) <= 4003
