"""Starts the processes that this one must end itself, and in order."""

import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence


def start_child(
    command: Sequence[str], environment: Mapping[str, str], descriptors: Sequence[int]
) -> subprocess.Popen[bytes]:
    """It inherits `descriptors`, and leads a process group, which Ctrl-C does not reach.

    It stays in our session. Linux shares the cores among sessions first, so in one of its own it
    would escape the `nice` that this process was given.
    """
    # These would stop a group in the background that uses the terminal, even one that drives an
    # arm. While they are blocked, which the child inherits, it may write, and a read fails.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN, signal.SIGTTOU})
    try:
        return subprocess.Popen(
            command,
            env=environment,
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            process_group=0,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
