"""Making a user's text fit for a report, which gets passed on: no home folder, and no maths."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.labels import as_words
from analysis.store.loading import Results

_ANYONES_HOME = r"""(?:/home/|/Users/|[A-Z]:\\+Users\\+)[^/\\\s"',:()\[\]]+|/root"""
"""A folder may come from another machine, or from another user."""


class Cleaner:
    """Writes the first home folder that it meets as ~ and the next as ~2, so names stay apart."""

    def __init__(self) -> None:
        own = Path("~").expanduser()
        folders = sorted({str(each) for each in (own, own.resolve()) if each.name}, reverse=True)
        homes = "|".join([*map(re.escape, folders), _ANYONES_HOME])
        self._home = re.compile(rf"(?<![\w.~-])(?:{homes})(?![\w-]|\.\w)")
        self._signs: dict[str, str] = {}

    def _sign(self, home: re.Match[str]) -> str:
        return self._signs.setdefault(home[0], f"~{len(self._signs) + 1}" if self._signs else "~")

    def text(self, text: str) -> str:
        return self._home.sub(self._sign, as_words(text))

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self.json, value)]
        return self.text(value) if isinstance(value, str) else value

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        for name in frame.select_dtypes(include=["str", "category"]):
            cleaned = {text: self.text(text) for text in frame[name].dropna().unique()}
            if any(before != after for before, after in cleaned.items()):
                frame[name] = frame[name].map(cleaned)
        return frame


def cleaned(results: Results) -> Results:
    cleaner = Cleaner()
    manifests = cleaner.json(results.manifests)
    frames = {key: value for key, value in vars(results).items() if key != "manifests"}
    return replace(results, manifests=manifests, **{k: cleaner.frame(v) for k, v in frames.items()})
