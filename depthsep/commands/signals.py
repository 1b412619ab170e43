"""Ending the command tidily on Ctrl-C, `kill` or a hang-up, at whatever moment they come.

Each becomes a KeyboardInterrupt, which is raised again and again until no library swallows it.
"""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from analysis.interrupts import SIGNALS, untidy

INTERRUPTED = 130

_RETRY_SECONDS = 0.05
_PATIENCE_SECONDS = 10
"""For this long, a further signal does not cut the tidying short."""


def _is_stopping() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _is_importing(frame: FrameType | None) -> bool:
    """An exception in the middle of an import can crash a native library."""
    while frame is not None and frame.f_code.co_filename != "<frozen importlib._bootstrap>":
        frame = frame.f_back
    return frame is not None


class _Interruption:
    def __init__(self, message: str) -> None:
        self._message = message
        self._began: float | None = None

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._began is None:
            self._began = time.monotonic()
            if sys.platform != "win32":
                signal.signal(signal.SIGALRM, self._interrupt)
                signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS, _RETRY_SECONDS)
        elif time.monotonic() - self._began > _PATIENCE_SECONDS:
            raise KeyboardInterrupt
        self._interrupt(number, frame)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if _is_stopping():
            return
        if not _is_importing(frame):
            raise KeyboardInterrupt
        if not untidy.is_set():  # then there is no need to wait for the import
            with suppress(OSError):
                os.write(2, f"{self._message}\n".encode())
            os._exit(INTERRUPTED)


def _report_unraisable(unraisable: Any) -> None:
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)


@contextmanager
def as_interrupts(message: str) -> Iterator[None]:
    """`message` is printed if the command ends on the spot. After the body, signals are ignored."""
    interruption = _Interruption(message)
    sys.unraisablehook = _report_unraisable
    for number in SIGNALS:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, interruption.on_signal)
    try:
        yield
    finally:
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)
