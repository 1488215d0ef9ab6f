import os
import signal
import sys
import threading

import pytest

from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack
from tests.support import eventually

BRAKING = """
import pathlib, signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
pathlib.Path(sys.argv[1], "moving").touch()
signal.sigwait([signal.SIGTERM])
pathlib.Path(sys.argv[1], "braking").touch()
while not pathlib.Path(sys.argv[1], "interrupted").exists():
    time.sleep(0.01)
"""


def test_more_interrupts_wait_until_the_bridge_has_braked(tmp_path):
    class Braking(NodePlan):
        def program(self):
            return [sys.executable, "-c", BRAKING, str(tmp_path)]

    def interrupt():
        eventually((tmp_path / "braking").exists)
        for _ in range(3):
            os.kill(os.getpid(), signal.SIGINT)
            threading.Event().wait(0.1)
        (tmp_path / "interrupted").touch()

    stack = NodeStack([Braking("hardware_bridge", "bridge", {})], domain=0)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt), stack:
            eventually((tmp_path / "moving").exists)
    finally:
        signal.signal(signal.SIGINT, before)

    assert stack.processes["bridge"].returncode == 0
