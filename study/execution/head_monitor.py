"""Staying in control when a cluster's head dies.

Without its head, a call to Ray blocks for good, deep in Ray's core. So calls are made in a thread
that can be left behind, while the caller's own thread keeps an eye on the head.
"""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from trainables.errors import StudyError

_GRACE_SECONDS = 10
_LOOK_EVERY = 1.0


def reach(address: str, seconds: float) -> str:
    """Connect to HOST:PORT, and return it with the host as a number. Raises OSError."""
    host, _, port = address.rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout=seconds) as connection:
        number = connection.getpeername()[0]
    return f"[{number}]:{port}" if ":" in number else f"{number}:{port}"


class HeadMonitor:
    def __init__(self, address: str) -> None:
        self._address = address
        self.busy = False
        """Whether a call is under way, or was left behind. Ray cannot be shut down then."""
        self.stop = threading.Event()
        """This is set when the caller is interrupted or gives up. A long call must then end."""

    def _answers(self) -> bool:
        try:
            reach(self._address, _GRACE_SECONDS)
        except OSError:
            return False
        return True

    def _wait_for(self, done: threading.Event) -> None:
        last_answer = time.monotonic()
        while not done.wait(_LOOK_EVERY):
            if self._answers():
                last_answer = time.monotonic()
            elif time.monotonic() - last_answer > _GRACE_SECONDS:
                self.stop.set()
                raise StudyError(
                    f"Ray's head at {self._address} has stopped answering, and this Python process "
                    "cannot use Ray again."
                )

    def call(self, function: Callable[[], object]) -> None:
        """Call `function`, and raise what it raises, or a StudyError if the head dies first."""
        done, errors = threading.Event(), list[BaseException]()

        def in_thread() -> None:
            try:
                function()
            except BaseException as error:
                errors.append(error)
            self.busy = False
            done.set()

        self.busy = True
        threading.Thread(target=in_thread, name="depthsep", daemon=True).start()
        try:
            self._wait_for(done)
        except (KeyboardInterrupt, SystemExit):
            self.stop.set()
            with suppress(StudyError):  # a signal to the whole group ends a private head too
                self._wait_for(done)
            raise
        if errors:
            raise errors[0]
