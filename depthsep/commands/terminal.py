"""The command's side of the terminal: its output."""

import io
import logging
import sys
from typing import Any, TextIO


class _Forgiving(io.FileIO):
    """A reader that has gone, as after `| head`, is no reason to abandon a study."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _forgiving(stream: TextIO) -> TextIO:
    raw = _Forgiving(stream.fileno(), "w", closefd=False)
    # Not every terminal has ε.
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "replace", line_buffering=True)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), flush=True)  # a progress bar may have replaced sys.stdout


def take_over() -> None:
    """Print the library's notes, whatever the terminal can show."""
    sys.stdout, sys.stderr = (each and _forgiving(each) for each in (sys.stdout, sys.stderr))
    log = logging.getLogger("depthsep")
    log.addHandler(_Printer())
    log.setLevel(logging.INFO)
    log.propagate = False
