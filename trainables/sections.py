"""A section of settings that people type, and messages for their mistakes."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator


def suggestion(word: object, choices: Iterable[str]) -> str:
    known = list(choices)
    nearest = difflib.get_close_matches(str(word).lower(), known, n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}The choices are: {', '.join(known) or 'none'}."


def check_keys(given: Iterable[object], known: Collection[str], noun: str = "key") -> None:
    for key in given:
        if key not in known:
            raise ValueError(f"unknown {noun} {key!r}. {suggestion(key, known)}")


def explain(error: ValidationError, prefix: str = "") -> str:
    """Describe each problem on a line of its own, starting with the key."""
    lines = []
    for problem in error.errors()[:10]:
        place = ".".join(str(part) for part in (prefix, *problem["loc"]) if part and part != str(0))
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] not in ("value_error", "missing"):
            message += f", not {str(problem['input'])[:60]}"
        lines.append(f"{place or 'config'}: {message}.")
    return "\n".join(lines)


class Section(BaseModel):
    model_config = ConfigDict(validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, value: Any) -> Any:
        if value is None:
            return {}
        if not isinstance(value, dict):
            keys = ", ".join(cls.model_fields)
            raise ValueError(f"expected `key: value` lines ({keys}), not {str(value)[:60]!r}")
        check_keys(value, cls.model_fields)
        return value
