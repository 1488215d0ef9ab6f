"""Work that Ctrl-C must not cut short."""

import threading
from collections.abc import Callable


def uninterrupted(action: Callable[[], object]) -> None:
    """Do `action` to its end, and only then raise what a signal's handler has raised meanwhile.

    Python interrupts the main thread alone, so another does the work. To swap the handlers would
    lose those that a library has set from C, as rclpy does.
    """
    claim, done = threading.Lock(), threading.Event()
    raised: list[BaseException] = []
    threads: list[threading.Thread] = []

    def work() -> None:
        if claim.acquire(blocking=False):
            try:
                action()
            except BaseException as error:
                raised.append(error)
            done.set()

    while not done.is_set():
        # After an interrupt nobody knows whether the thread has started, so start another.
        try:
            threads.append(threading.Thread(target=work))
            threads[-1].start()
            done.wait()
        except (KeyboardInterrupt, SystemExit) as interrupt:
            raised.append(interrupt)
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join()
    if raised:
        raise raised[0]
