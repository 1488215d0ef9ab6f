"""Two private network namespaces, joined by a link that can lose frames.

The link is a relay between two TAP devices, because not every kernel has netem. The namespaces
have no names and no way out, and they end with their processes.
"""

import ctypes
import fcntl
import os
import random
import select
import shutil
import struct
import subprocess
import sys
from pathlib import Path

_CLONE_NEWNET = 0x40000000
_TUNSETIFF, _IFF_TAP, _IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def obstacle() -> str | None:
    """Why this machine cannot make a link, if it cannot."""
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        return "needs iproute2 and util-linux"
    trial = ["unshare", "--net", "ip", "tuntap", "add", "wire", "mode", "tap"]
    if subprocess.run(trial, capture_output=True).returncode:
        return "needs the privilege to make network namespaces and TAP devices"
    return None


class Link:
    """Moves this process into the near namespace for good, so make it in a process of its own.

    Attributes:
        far: Put this before a command to run it in the far namespace.
    """

    def __init__(self, seed: int) -> None:
        tap = _move_to_new_namespace("10.0.0.1")
        self._relay = subprocess.Popen(
            [sys.executable, "-P", __file__, str(tap), str(seed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[tap],
            bufsize=0,
        )
        os.close(tap)
        self.lose(0.0)
        self.far = ["nsenter", f"--net=/proc/{self._relay.pid}/ns/net"]

    def lose(self, share: float) -> None:
        """From now on, drop this share of the frames in each direction."""
        self._relay.stdin.write(f"{share}\n".encode())
        if not self._relay.stdout.readline():
            raise RuntimeError("the relay has ended")

    def close(self) -> None:
        self._relay.communicate()


def _move_to_new_namespace(address: str) -> int:
    """Returns the file descriptor of the only device there."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    tap = os.open(Path("/dev/net/tun"), os.O_RDWR)
    fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", b"wire", _IFF_TAP | _IFF_NO_PI))
    setup = f"link set lo up\naddress add {address}/24 dev wire\nlink set wire up\n"
    subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
    return tap


def _relay(near: int, seed: int) -> None:
    far = _move_to_new_namespace("10.0.0.2")
    rng, loss = random.Random(seed), 0.0
    while True:
        for source in select.select([sys.stdin, near, far], [], [])[0]:
            if source is sys.stdin:
                if not (line := sys.stdin.readline()):
                    return
                loss = float(line)
                print(flush=True)
            elif (frame := os.read(source, 1 << 16)) and rng.random() >= loss:
                os.write(far if source == near else near, frame)


if __name__ == "__main__":
    _relay(*map(int, sys.argv[1:]))
