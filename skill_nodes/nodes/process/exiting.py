"""Makes sure that a process whose work is done does end.

If another node leaves just as this one does, Fast DDS can spin for ever in a destructor
(eProsima/Fast-DDS#6513). It then holds the GIL, so no Python thread or signal handler can help.
"""

import ctypes
import time

_SIGEV_THREAD = 2


class _Call(ctypes.Structure):
    """Linux's `struct sigevent`, for a timer that calls `function(argument)` in a new thread."""

    _fields_ = (
        ("argument", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("unused", ctypes.c_byte * 48),
    )


def exit_within(cpu_seconds: int, status: int) -> None:
    """End this process with `status` once it has used `cpu_seconds` more. Waiting costs none."""
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    call = _Call(status, 0, _SIGEV_THREAD, ctypes.cast(library["_exit"], ctypes.c_void_p))
    once = (ctypes.c_long * 4)(0, 0, cpu_seconds, 0)  # The period and the delay, in s and ns.
    library.timer_create(time.CLOCK_PROCESS_CPUTIME_ID, ctypes.byref(call), ctypes.byref(timer))
    library.timer_settime(timer, 0, once, None)
