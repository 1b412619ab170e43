"""A column of cells, with the few operations of a Series that reading needs.

Each operation of pandas costs about 0.1 ms however short the column is, and reading one row takes
hundreds of them. These cost a tenth of that.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.data.arrays import Array

TEXT = pa.large_string()
_EMPTY = pa.scalar("", TEXT)
_SHORT_BYTES = 1000


def arrow_text(array: Any) -> Any:
    """Any Arrow array as text, with "" for a gap."""
    text = array if array.type == TEXT else array.cast(TEXT)
    return text.fill_null(_EMPTY) if text.null_count else text


def _numpy(array: Any) -> Array:
    values: Array = array.to_numpy(zero_copy_only=False)
    return values


@dataclass(slots=True)
class Column:
    array: Any
    """An Arrow array of text or of numbers."""
    lines: pd.Index
    name: Any

    @classmethod
    def of(cls, cells: pd.Series) -> "Column":
        return cls(pa.array(cells), cells.index, cells.name)

    def series(self, values: Array | None = None) -> pd.Series:
        """The cells, or else these values in their place."""
        if values is not None:
            return pd.Series(values, self.lines, name=self.name)
        dtype = "str" if self.is_text else pd.ArrowDtype(self.array.type)
        return pd.Series(pd.array(self.array, dtype), self.lines, name=self.name)

    def holding(self, array: Any) -> "Column":
        return Column(array, self.lines, self.name)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, chosen: Array) -> "Column":
        """The cells that are marked."""
        if chosen.all():
            return self
        return Column(self.array.filter(pa.array(chosen)), self.lines[chosen], self.name)

    @property
    def is_text(self) -> bool:
        return bool(self.array.type == TEXT)

    def text(self) -> "Column":
        return self.holding(arrow_text(self.array))

    def floats(self) -> Array:
        """NaN for a null. Text must be numbers as programs write them."""
        numbers = self.array.cast(pa.float64()) if self.is_text else self.array
        return _numpy(numbers).astype(float, copy=False)

    def tolist(self) -> list[Any]:
        return list(self.array.to_pylist())

    def factorize(self) -> tuple[Array, list[str]]:
        """Each cell's position among the distinct texts, and those."""
        whole = (
            self.array.combine_chunks() if isinstance(self.array, pa.ChunkedArray) else self.array
        )
        encoded = whole.dictionary_encode()
        return _numpy(encoded.indices), encoded.dictionary.to_pylist()

    def mask(self, chosen: Array, other: "Column | str | None" = "") -> "Column":
        """Replace the cells that are marked."""
        if not chosen.any():
            return self
        cells = other.array if isinstance(other, Column) else pa.scalar(other, TEXT)
        return self.holding(pc.if_else(pa.array(chosen), cells, self.array))

    def is_empty(self) -> Array:
        return _numpy(pc.equal(self.array, _EMPTY))

    def isin(self, texts: Collection[str]) -> Array:
        return _numpy(pc.is_in(self.array, pa.array(texts, TEXT)))

    def lower(self) -> "Column":
        return self.holding(pc.utf8_lower(self.array))

    def endswith(self, suffix: str) -> Array:
        return _numpy(pc.ends_with(self.array, suffix))

    @property
    def _is_short(self) -> bool:
        """pandas compiles a pattern anew for each call, which only a long column repays."""
        return bool(self.array.nbytes <= _SHORT_BYTES)

    def match(self, pattern: str) -> Array:
        if self._is_short:
            return np.array([*map(re.compile(pattern).match, self.tolist())], bool)
        return self.series().str.match(pattern).to_numpy()

    def fullmatch(self, pattern: str) -> Array:
        if self._is_short:
            return np.array([*map(re.compile(pattern).fullmatch, self.tolist())], bool)
        return self.series().str.fullmatch(pattern).to_numpy()

    def contains(self, pattern: str) -> Array:
        if self._is_short:
            return np.array([*map(re.compile(pattern).search, self.tolist())], bool)
        return self.series().str.contains(pattern, regex=not _is_literal(pattern)).to_numpy()

    def replace(self, pattern: str, replacement: str) -> "Column":
        if self._is_short:
            cells = [re.sub(pattern, replacement, cell) for cell in self.tolist()]
            return self.holding(pa.array(cells, TEXT))
        regex = not _is_literal(pattern)
        return Column.of(self.series().str.replace(pattern, replacement, regex=regex))


def _is_literal(pattern: str) -> bool:
    """Plain text is found several times faster than a pattern."""
    return re.escape(pattern) == pattern
