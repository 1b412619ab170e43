"""Paths: the one way in for one that a user gave, and the one way to write a file."""

import errno
import os
import shutil
from pathlib import Path

from trainables.errors import InputError

_ABSENT = (FileNotFoundError, NotADirectoryError)


def user_path(
    given: str | os.PathLike[str], base: Path = Path(), error: type[InputError] = InputError
) -> Path:
    """Expand `~`, start a relative path at `base`, and refuse one that the system cannot follow.

    The path need not exist. On the result, `exists` and `resolve` are safe to call.
    """
    try:
        path = base / Path(given).expanduser()
    except TypeError:
        raise error(f"{given!r} is not a path.") from None
    except (RuntimeError, ValueError):
        home = Path(given).parts[0]
        raise error(f"{given}: there is no home folder {home}.") from None
    if fault := _fault(path):
        raise error(f"{path} cannot be used: {fault}.")
    return path


def _fault(path: Path) -> str | None:
    try:
        if not path.exists():  # it is silent on a loop, which may also lie behind a `..`
            os.stat(os.path.realpath(path))  # noqa: PTH116 (`resolve` would raise)
    except _ABSENT:
        return None
    except OSError as error:
        return "it leads into a loop of links" if error.errno == errno.ELOOP else error.strerror
    except ValueError:
        return "it holds a character that no path can"
    return None


def write_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    """Whole or not at all. A file keeps its mode, and a link is replaced and not followed.

    Without `sync` that holds if the process is killed, but not if the machine loses power.
    """
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            if path.is_file() and not path.is_symlink():
                shutil.copymode(path, partial)
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
