"""Ways to call the command line, in this process and as a real child."""

import io
import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import psutil

from skill_nodes.cli.main import main

REPOSITORY = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "skill_nodes"]
_EXPORTERS = ("train", "diversity.result", "transitions.train")


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def cli(*words):
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with redirect_stdout(out), redirect_stderr(err):
            status = main([str(word) for word in words])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return Finished(status, out.getvalue(), err.getvalue())


def cli_json(*words):
    finished = cli(*words, "--json")
    assert finished.status == 0, finished.err
    return json.loads(finished.out)


def refusal(*words):
    """The one line with which the command refuses bad input."""
    finished = cli(*words)
    assert (finished.status, finished.out) == (2, ""), finished
    assert finished.err.count("error: ") == 1
    return finished.err.partition("error: ")[2]


@contextmanager
def without_export():
    """Training writes no model, since tracing a network takes longer than a brief training."""
    with ExitStack() as patches:
        for module in _EXPORTERS:
            name = f"skill_nodes.learning.{module}.export_skill"
            patches.enter_context(patch(name, return_value=0.0))
        patches.enter_context(patch("skill_nodes.api.training._evaluate", return_value=None))
        yield


def spawn(*words, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def eventually(check, timeout=60):
    give_up = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < give_up, "timed out"
        time.sleep(0.05)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
