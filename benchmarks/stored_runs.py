"""The runs of a long benchmark, kept in a CSV file so that it can go on where it stopped."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

Run = dict[Any, Any]


class StoredRuns:
    """A run's *place* is its values of the `columns` that tell runs apart."""

    def __init__(self, columns: Sequence[str], file: Path | None) -> None:
        self._columns, self._file = columns, file
        stored = pd.read_csv(file).to_dict("records") if file and file.exists() else []
        self._runs = {tuple(run[name] for name in columns): run for run in stored}

    def get(self, place: tuple[Any, ...], measure: Callable[[], Run]) -> Run:
        """The run at `place`, which is measured and stored unless it is there."""
        if place not in self._runs:
            self._runs[place] = dict(zip(self._columns, place, strict=True)) | measure()
            if self._file:
                line = pd.DataFrame([self._runs[place]]).round(5)
                line.to_csv(self._file, mode="a", header=not self._file.exists(), index=False)
        return self._runs[place]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._runs.values())
