import io
import threading
from contextlib import redirect_stderr
from types import SimpleNamespace

import pytest

from skill_nodes import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("seconds", "lines"), [(1, 2), (100, 6), (36_000, 13)])
def test_a_log_gets_a_few_plain_lines_however_long_the_work(seconds, lines, monkeypatch, capsys):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)

    with progress.ProgressBar("training", 1000, "step") as bar:
        for step in range(1, 1001):
            clock.now, bar.note = seconds * step / 1000, f"loss {1 / step:g}"
            bar.advance()

    written = capsys.readouterr().err.splitlines()
    assert 2 <= len(written) <= lines
    assert written[-1] == f"training: 1000/1000 steps in {seconds} s, loss 0.001"


def test_a_terminal_gets_a_bar_and_no_thread():
    threads = threading.enumerate()

    with redirect_stderr(Terminal()) as shown, progress.ProgressBar("running", 2, "episode") as bar:
        bar.note = "success 50%"
        bar.advance(2)

    assert "\rrunning: 100%|" in shown.getvalue()
    assert "success 50%" in shown.getvalue()
    assert threading.enumerate() == threads
