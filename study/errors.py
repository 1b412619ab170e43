"""Errors that the command line shows as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user can fix this, and the message says how. Exit status 2."""


class StudyError(RuntimeError):
    """The study could not go on. Exit status 1."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    known = list(choices)
    nearest = difflib.get_close_matches(str(word).lower(), known, n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}The choices are: {', '.join(known) or 'none'}."
