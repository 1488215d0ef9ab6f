import json
import shlex
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from tensorboardX import SummaryWriter

from skill_nodes.evaluation.replay import Replay
from skill_nodes.evaluation.run_file import run_data
from skill_nodes.options.context import Model, world_ending
from skill_nodes.options.interventions import DEMONSTRATED, RESET, TAKEN_OVER
from skill_nodes.options.outcome import Outcome
from skill_nodes.viewing.curves import read_charts
from tests.support import REPOSITORY, cli, cli_json, refusal
from tests.viewing.browser import faintest_text, visit
from tests.viewing.cases import MARKUP, episode, run, write


class Report(HTMLParser):
    """The cells of each table by its ID, the commands, and every tag's name."""

    def __init__(self, *sources, out):
        super().__init__()
        self.tables, self.commands, self.tags, self._open = {}, [], set(), None
        finished = cli("report", *sources, "--out", out)
        assert finished.status == 0, finished.err
        self.feed(out.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open = tag
        if tag == "table":
            self._rows = self.tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self._rows.append([])

    def handle_data(self, text):
        if text.strip() and self._open == "pre":
            self.commands.append(text)
        elif text.strip() and self._open in ("td", "span") and self.tables:
            self._rows[-1].append(text.strip())


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ran")
    procedure = write(folder, "unlucky()", "it's $(odd) <b>.py")
    words = ["--arguments", '{"a": "b c"}', "--no-transitions", "--record", folder / "bag"]
    saved = cli_json("run", procedure, "--runtime=local", "--episodes=12", "--seed=1", *words)
    (folder / "run.json").write_text(json.dumps(saved, indent=1))
    return folder


@pytest.mark.parametrize("source", ["run.json", "bag"])
def test_a_report_counts_skills_hand_overs_and_causes(ran, source):
    report = Report(ran / source, out=ran / "report.html")

    assert [row[:2] for row in report.tables["skills"][1:]] == [
        ["out", "12/12"],
        ["back", "9/12"],
        ["rest", "9/9"],
    ]
    assert [row[:3] for row in report.tables["hand-overs"][1:]] == [
        ["out", "back", "9/12"],
        ["back", "rest", "9/9"],
    ]
    assert report.tables["failures"][1][:2] == ["3", f"back failed: {MARKUP}"]
    assert not report.tags & {"img", "b", "script", "link"}

    (command,) = report.commands
    program, *words, view = shlex.split(command)
    assert (program, view, words[-3:]) == (
        "skill-nodes",
        "--view",
        ["--no-transitions", "--seed", "4"],
    )
    (replayed,) = cli_json(*words, "--runtime=local")["episodes"]
    assert replayed == json.loads((ran / "run.json").read_text())["episodes"][3]


def test_in_a_browser_it_fetches_nothing_and_markup_stays_text(ran, browser):
    cli("report", ran / "run.json", "--out", ran / "report.html")
    with visit(browser, (ran / "report.html").as_uri()) as tab:
        assert MARKUP in tab.inner_text("#failures")
        assert tab.locator(".lane").count() == 12
        assert tab.locator(".lane .setback").count() == 3
        assert (tab.fetched, tab.locator("img").count()) == ([], 0)

        tab.set_viewport_size({"width": 320, "height": 640})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            assert faintest_text(tab, "body *")[0] >= 4.5


def reported(tmp_path, replay, *episodes):
    (tmp_path / "run.json").write_text(json.dumps(run_data(replay, episodes, 1.0)))
    return Report(tmp_path / "run.json", out=tmp_path / "report.html")


def test_episodes_that_were_interrupted_or_taken_over_are_shown_and_not_counted(tmp_path):
    helped = [run("hold", TAKEN_OVER), run("hold", DEMONSTRATED, by_hand=True), run("put")]
    episodes = episode(run("hold"), run("put")), episode(run("hold", RESET)), episode(*helped)
    report = reported(tmp_path, Replay("insert"), *episodes)
    text = (tmp_path / "report.html").read_text()

    assert "1 of 1 episodes succeeded" in text
    assert "1 interrupted and 1 taken over, not counted" in text
    assert "seed 0, interrupted" in text
    assert [row[:3] for row in report.tables["hand-overs"][1:]] == [["hold", "put", "1/1"]]
    assert "failures" not in report.tables


def test_episodes_with_only_a_score_are_reported_by_it_and_as_no_failure(tmp_path):
    lasted = episode(run("start"), run("balance", world_ending(False, True)))
    report = reported(tmp_path, Replay("pole.yaml"), replace(lasted, judged=False, score=500.0))
    text = (tmp_path / "report.html").read_text()

    assert "Mean score 500 in 1 episodes" in text
    assert report.tables["skills"][2][:2] == ["balance", "0/1 (1 unjudged)"]
    assert ("hand-overs" in report.tables, 'class="setback"' in text) == (False, False)


def test_each_model_of_a_hot_swap_gets_its_own_episodes_and_replay(tmp_path):
    def failure(model):
        return episode(run("align", Outcome.failure(), model=model))

    first, second = Model("sha256:1", "a.onnx"), Model("sha256:2", "b.onnx")
    served = Replay("pick_place", use={"align": "/models/a.onnx"}, realtime=True)
    report = reported(tmp_path, served, *map(failure, (first, second, Model(), first)))
    sections = (tmp_path / "report.html").read_text().split("<section>")[1:]

    assert [shlex.split(command)[3:-3] for command in report.commands] == [
        ["--use", "align=/models/a.onnx"],
        ["--use", "align=b.onnx"],
        [],
    ]
    assert "/models/a.onnx is missing or holds another model" in sections[0]
    assert [("a.onnx" in text, "b.onnx" in text, "0 of 2" in text) for text in sections] == [
        (True, False, True),
        (False, True, False),
        (False, False, False),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_run_reads_the_same_as_windows_saves_it(ran, tmp_path, encoding):
    (tmp_path / "run.json").write_text((ran / "run.json").read_text(), encoding, newline="\r\n")
    saved, clean = (Report(at / "run.json", out=tmp_path / "r.html") for at in (tmp_path, ran))

    assert saved.tables == clean.tables


def test_curves_continue_through_a_resume_and_survive_a_cut(tmp_path):
    folder = tmp_path / "push.training"
    for suffix, points in [("a", {10: 0.25, 20: 0.0, 30: 0.0}), ("b", {20: 0.5, 40: 1.0})]:
        with SummaryWriter(str(folder), filename_suffix=suffix) as board:
            for step, value in points.items():
                board.add_scalar("loss", float("nan") if step == 20 else 2.0, step)
                board.add_scalar("success", value, step)
    with max(folder.iterdir()).open("ab") as file:
        file.write(b"\x40" + bytes(20))
    (tmp_path / "push.onnx").write_bytes((REPOSITORY / "models" / "push.onnx").read_bytes())

    success, loss = read_charts(folder)
    assert sorted(success.points) == [(0.25, 0.25), (0.5, 0.5), (1.0, 1.0)]
    assert len(loss.points) == 2
    report = Report(folder, out=tmp_path / "report.html")
    assert "polyline" in report.tags
    assert report.tables["model"][1] == ["sawyer"]


@pytest.mark.parametrize("part", ["skills", "transitions"])
def test_the_training_of_a_procedure_shows_each_of_its_models(tmp_path, part):
    with SummaryWriter(str(tmp_path / "found.training")) as board:
        board.add_scalar("success", 1.0, 10)
    entries = {}
    for name in ("hold", "put"):
        (tmp_path / f"{name}.onnx").symlink_to(REPOSITORY / "models" / f"insert_{name}.onnx")
        entries[name] = {"option": {"onnx": f"{name}.onnx"}}
    (tmp_path / "found.yaml").write_text(json.dumps({"version": 1, part: entries}))

    report = Report(tmp_path / "found.training", out=tmp_path / "report.html")

    assert [rows[0] for rows in report.tables.values()] == [["hold"], ["put"]]


def test_what_is_no_source_is_refused(ran, tmp_path):
    def refused(content):
        (tmp_path / "run.json").write_bytes(content)
        return refusal("report", tmp_path / "run.json", "--out", tmp_path / "report.html")

    for content in (b"", b"\xff\x00\x81", b"[]", b"[" * 100_000, b'{"episodes": 3}'):
        assert "is not a run" in refused(content)
    assert "upgrade" in refused(b'{"format_version": 2}')
    assert "there is no" in refusal("report", tmp_path / "none")
    assert "holds no bag" in refusal("report", tmp_path)
    assert ".html" in refusal("report", ran / "bag", "--out", ran / "run.json")
    assert not (tmp_path / "report.html").exists()
