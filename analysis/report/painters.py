"""Processes that help to draw figures. They start early, and import while the tables are made.

They are new interpreters: a fork would not survive Ray's threads, and multiprocessing's spawn would
run the user's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

_MOST_PAINTERS = 3
_DONE = b"."


def serve() -> None:
    """In a painter: make each call that comes in, and answer that it is done."""
    gc.disable()  # it is short-lived
    import_module("analysis.report.drawing")
    while True:
        os.write(sys.stdout.fileno(), _DONE)
        pickle.load(sys.stdin.buffer)()


class Painter:
    def __init__(self) -> None:
        root = str(Path(__file__).resolve().parents[2])
        code = f"import sys; sys.path[0] = {root!a}; import {__name__} as here; here.serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def is_ready(self) -> bool:
        """Wait for its next answer. False if it has died."""
        assert self._process.stdout
        return bool(self._process.stdout.read(1) == _DONE)

    def call(self, function: Callable[[], None]) -> bool:
        """Whether the call was made. If not, the caller can make it and see why."""
        assert self._process.stdin
        try:
            self._process.stdin.write(pickle.dumps(function))
            self._process.stdin.flush()
        except OSError:
            return False
        return self.is_ready()

    def end(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # which closes its pipes
            pass


@contextmanager
def painters(cores: int) -> Iterator[list[Painter]]:
    """One for each core but the caller's."""
    started = [Painter() for _ in range(min(cores - 1, _MOST_PAINTERS))]
    try:
        yield started
    finally:
        for painter in started:
            painter.end()
