"""Parses the command line, and turns errors into one line and an exit status."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from skill_nodes.cli import (
    bag,
    compare,
    connect,
    demo,
    discover,
    doctor,
    landmarks,
    new,
    profile,
    report,
    run,
    serve,
    show,
    train,
    transitions,
    wrap,
)
from skill_nodes.errors import SkillNodesError

_COMMANDS = (
    *(demo, profile, new, run, serve),
    *(train, transitions, landmarks, discover, wrap),
    *(compare, report, show, bag, connect, doctor),
)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="skill-nodes",
        description="Script a robot procedure, learn its hard skill in place, deploy it as ONNX.",
        epilog="Start with: skill-nodes demo",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.register(commands)
    request = parser.parse_args(arguments)

    # A shell starts background jobs with SIGINT ignored, so it is set here too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        # Whatever users' own code prints must not end up inside the JSON.
        with redirect_stdout(sys.stderr):
            output = request.handler(request)
    except SkillNodesError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        return _INTERRUPTED
    printed = json.dumps(output.data) if getattr(request, "json", False) else output.text
    try:
        print(printed, flush=True)
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return int(output.exit_status)
