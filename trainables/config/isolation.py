"""Running a user's code in a process of its own, for the checks before a study starts.

So code that crashes or hangs cannot take the study, or a notebook, with it.
"""

import faulthandler
import os
import pickle
import re
import subprocess
import sys
import tempfile
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from trainables.data.user_code import UserCode
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.settings import Json
from trainables.shortages import require_space

DEFAULT_SECONDS = 60.0

T = TypeVar("T")


def read_code(name: str, origin: "Origin") -> tuple[str, UserCode]:
    """Read PATH.py:FUNCTION, and return that name without its folders, and the file's code."""
    filename, function_name = name.rsplit(":", 1)
    path = origin.path(filename)
    if not path.is_file():
        raise InputError(f"there is no file {path}. Paths start at the config's folder.")
    try:
        with tokenize.open(path) as file:
            code = UserCode(file.read(), str(path.absolute()))
        return f"{Path(filename).name}:{function_name}", code
    except (SyntaxError, UnicodeError, OSError) as error:
        raise InputError(f"it cannot be read as Python: {error}.") from None


def import_path() -> str:
    """A PYTHONPATH on which another process finds this copy of the project."""
    root = str(Path(__file__).resolve().parents[2])
    return os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))


@contextmanager
def named_errors() -> Iterator[None]:
    """A user's code may raise anything."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def call(check: Callable[[], T]) -> T:
    try:
        return check()
    except ValueError as error:
        raise InputError(f"{str(error).rstrip('.')}.") from None


def answer(folder: str) -> None:
    """In the child, make the call that is stored in this folder, and store its answer beside it."""
    check, seconds = pickle.loads(Path(folder, "call").read_bytes())
    faulthandler.enable()
    faulthandler.dump_traceback_later(seconds, exit=True)  # needs no GIL, unlike a timer
    try:
        outcome = call(check)
    except InputError as error:
        outcome = error
    Path(folder, "answer").write_bytes(pickle.dumps(outcome))
    os._exit(0)  # the code may have left threads running


def _how_it_ended(code: UserCode, seconds: float, status: int, messages: str) -> str:
    line = re.search(rf'File ".*{re.escape(Path(code.path).name)}", (line \d+)', messages)
    where = f", at {line[1]}" if line else ""
    if re.search(r"^Timeout \(\d", messages, re.MULTILINE):
        return (
            f"its start-up check was still running after {seconds:g} s{where}. If it is only slow, "
            "set a longer time_limit."
        )
    how = f"signal {-status}" if status < 0 else f"exit status {status}"
    said = f" It said: {messages.strip()[-500:]}" if messages.strip() and not line else ""
    return f"it crashed with {how} in its start-up check{where}.{said}"


def check_in_child(check: Callable[[], T], code: UserCode, seconds: float | None) -> T:
    """What `check` returns. It must be picklable, and raise a ValueError to refuse the code."""
    script = f"import sys; from {__name__} import answer; answer(sys.argv[1])"
    seconds = seconds or DEFAULT_SECONDS
    require_space(tempfile.gettempdir())
    with tempfile.TemporaryDirectory() as scratch:
        request, reply, messages = (Path(scratch, name) for name in ("call", "answer", "messages"))
        request.write_bytes(pickle.dumps((check, seconds)))
        with messages.open("wb") as stderr:
            child = subprocess.run(
                [sys.executable, "-P", "-c", script, scratch],
                env=os.environ | {"PYTHONPATH": import_path()},
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                check=False,
            )
        if not reply.exists():
            said = messages.read_text(errors="replace")
            raise InputError(_how_it_ended(code, seconds, child.returncode, said))
        outcome: T | InputError = pickle.loads(reply.read_bytes())
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


@dataclass
class Origin:
    """Where a config's paths start, and how the code that it names is checked."""

    base: Path = Path()
    isolated: bool = True
    """A single run is about to train in this very process, so it has no use for another."""
    time_limit: float | None = None
    has_code: bool = False
    """Whether any code has been checked."""
    optimizers: dict[str, Json] = field(default_factory=dict)
    """The user's optimisers that have been checked, by name."""
    elsewhere: dict[str, Path] = field(default_factory=dict)
    """The files that are not where their names lead."""

    def path(self, name: str) -> Path:
        return self.elsewhere.get(name) or user_path(name, self.base)

    def check(self, check: Callable[[], T], code: UserCode) -> T:
        self.has_code = True
        return check_in_child(check, code, self.time_limit) if self.isolated else call(check)
