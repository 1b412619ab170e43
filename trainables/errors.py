"""The errors that depthsep raises. The command line shows each as one message."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class DepthsepError(Exception):
    """The base of every error that depthsep raises on purpose."""


class InputError(DepthsepError, ValueError):
    """The user can fix this, and the message says how. Nothing was trained."""


class FolderError(InputError):
    """The folder does not hold results that this version can open, or is not ours to write to."""


class StudyError(DepthsepError, RuntimeError):
    """The study could not go on. Its finished runs are saved, and running it again resumes it."""


class RunsFailedError(StudyError):
    """Some runs failed and the rest finished. `results` holds them all, with each one's error."""

    def __init__(self, message: str, results: Any = None) -> None:
        super().__init__(message)
        self.results = results


class ReproductionError(DepthsepError, RuntimeError):
    """A run was trained again, and did not give its stored result."""


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Put the place in a config before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{error}") from None
