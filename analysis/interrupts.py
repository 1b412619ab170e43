"""The parts of the work that Ctrl-C and `kill` must not cut short."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

untidy = threading.Event()
"""Set while a folder is locked. At any other time, the command leaves nothing behind if it ends."""


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back the signals that end a program, until the body is done."""
    held: list[int] = []
    try:
        with ExitStack() as undo:
            for number in SIGNALS if _gets_signals() else ():
                if (handler := signal.getsignal(number)) is not None:  # None: set outside Python
                    undo.callback(signal.signal, number, handler)
                    signal.signal(number, lambda number, _: held.append(number))
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def exiting_on_terminate() -> Iterator[None]:
    """Let SIGTERM unwind the body, where it would end Python on the spot."""
    with ExitStack() as undo:
        if _gets_signals() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            undo.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        yield
