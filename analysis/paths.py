"""The one way in for a path that a user gave."""

import errno
import os
from pathlib import Path

from analysis.errors import InputError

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
