import json
import shlex
from html.parser import HTMLParser

import pytest
from tensorboardX import SummaryWriter

from skill_nodes.viewing.curves import read_charts
from tests.support import REPOSITORY, cli, cli_json, refusal
from tests.viewing.browser import visit
from tests.viewing.cases import MARKUP, write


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
    run = cli_json("run", procedure, "--runtime=local", "--episodes=12", "--seed=1", *words)
    (folder / "run.json").write_text(json.dumps(run, indent=1))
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
