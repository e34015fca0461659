"""Ctrl-C that ends the command promptly, whatever it is doing.

Python only acts on a signal between its own instructions, which can be many seconds while XLA
compiles; and an import or a garbage-collection callback can swallow the KeyboardInterrupt. So a
thread also hears the signal, and ends the process if the command has not ended by itself.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_GRACE_SECONDS = 1.0
_CHECKPOINT_GRACE_SECONDS = 20.0


@contextmanager
def prompt_interrupts(*, saves_checkpoint: bool) -> Iterator[None]:
    """After Ctrl-C, whatever leaves the block is a KeyboardInterrupt."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    grace = _CHECKPOINT_GRACE_SECONDS if saves_checkpoint else _GRACE_SECONDS
    interrupted, finished = threading.Event(), threading.Event()
    ear, bell = socket.socketpair()
    bell.setblocking(False)

    def watch() -> None:
        while numbers := ear.recv(64):
            if signal.SIGINT in numbers:
                interrupted.set()
                if not finished.wait(grace):
                    os.write(2, b"\ndlda: interrupted\n")
                    os._exit(128 + signal.SIGINT)

    def report_unraisable(event: Any) -> None:
        if event.exc_type is not KeyboardInterrupt:
            previous_hook(event)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    previous_hook, sys.unraisablehook = sys.unraisablehook, report_unraisable
    previous_bell = signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        finished.set()
        signal.set_wakeup_fd(previous_bell)
        sys.unraisablehook = previous_hook
        bell.shutdown(socket.SHUT_WR)
        watcher.join()
        bell.close()
        ear.close()
        if interrupted.is_set():
            raise KeyboardInterrupt
