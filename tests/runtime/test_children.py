import os
import pty
import subprocess
import sys

CHILD = """
import os
print("same session:", os.getsid(0) == os.getsid(os.getppid()))
print("hears Ctrl-C:", os.getpgrp() == os.tcgetpgrp(1))
try:
    open("/dev/tty").read()
except OSError:
    print("cannot read")
"""
PARENT = f"""
import os, subprocess, sys
from skill_nodes.runtime.children import start_child

os.login_tty(0)
subprocess.run(["stty", "tostop"], check=True)
start_child([sys.executable, "-c", {CHILD!r}], os.environ, []).wait(30)
"""


def test_a_child_shares_the_session_but_its_terminal_neither_interrupts_nor_stops_it():
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb") as shown, os.fdopen(terminal) as keys:
        subprocess.run([sys.executable, "-c", PARENT], stdin=keys, check=True)
        lines = [shown.readline().decode().strip() for _ in range(3)]

    assert lines == ["same session: True", "hears Ctrl-C: False", "cannot read"]
