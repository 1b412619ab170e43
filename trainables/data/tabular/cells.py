"""The grid of cells that every format is read into, and its limits.

A column is a Series indexed by line number: text with "" for a gap, or a typed table's numbers.
Rules are plain functions of one cell, which `each` applies once to each distinct one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.arrays import Array
from trainables.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
_CHUNK_ROWS = 20_000
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Format:
    name: str
    typed: bool = False
    separator: str | None = None
    quote: str = '"'


Grid = tuple[pd.DataFrame, Format]
"""Rows of text, where a short one ends in NaN. A typed format's have names and types instead."""


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The table is over the limit of {MAX_BYTES / 1e9:g} GB, which counts its size when "
            "unpacked. Use a sample of it."
        )


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has about {max(rows, 1):,} rows by {columns:,} columns or more, and the "
            f"limits are {MAX_CELLS:,} cells and {MAX_COLUMNS:,} columns. Use a sample of it."
        )


def text_rows(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    """Build a grid from numbered rows of any lengths."""
    chunks, count = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        lines, cells = zip(*chunk, strict=True)
        count += len(lines)
        check_size(count, max(map(len, cells)))
        columns = {i: pd.array(column, dtype="str") for i, column in enumerate(zip_longest(*cells))}
        chunks.append(pd.DataFrame(columns, index=lines))
    return pd.concat(chunks) if chunks else pd.DataFrame()


def like(cells: pd.Series, values: Any) -> pd.Series:
    """These values in the place of the cells."""
    return pd.Series(values, cells.index, name=cells.name, copy=False)


def _to_arrow(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype != "str":
        column = column.cat.rename_categories(str)  # they may be intervals
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers and text in one column
        text = column.astype(object).map(str, na_action="ignore")
        return pa.array(text.astype(object), pa.string(), from_pandas=True)


def _text(array: Any) -> Any:
    text = array.cast(pa.large_string())
    return pd.array(text.fill_null("") if text.null_count else text, "str")


def _by_way_of_text(array: Any) -> Array:
    """So that a float32 0.1 is the 0.1 of a CSV file."""
    return np.asarray(array.cast(pa.string()).cast(pa.float64()))


def typed_cells(column: pd.Series) -> tuple[pd.Series, Any]:
    """A typed column as numbers or text, and its Arrow type: None for bytes, lists and the like.

    Dates become ISO text, and durations their seconds.
    """
    if column.dtype.kind in "iuf" and not isinstance(column.dtype, pd.SparseDtype):
        return column, pa.float64()
    array = _to_arrow(column)
    kind = array.type
    if pa.types.is_duration(kind):
        return like(column, array.to_pandas().to_numpy() / np.timedelta64(1, "s")), kind
    if pa.types.is_decimal(kind):
        return like(column, _by_way_of_text(array)), kind
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return like(column, pd.arrays.ArrowExtensionArray(array)), kind
    try:
        return like(column, _text(array)), kind
    except pa.ArrowException:
        return like(column, ""), None


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def as_text(cells: pd.Series) -> pd.Series:
    return cells if is_text(cells) else like(cells, _text(pa.array(cells)))


def as_floats(numbers: pd.Series) -> Array:
    is_narrow = numbers.dtype.kind == "f" and getattr(numbers.dtype, "itemsize", 8) < 8
    return _by_way_of_text(pa.array(numbers)) if is_narrow else numbers.to_numpy(float)


def is_blank(values: pd.Series) -> pd.Series:
    return values == "" if is_text(values) else values.isna()


def distinct(cells: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's position among the distinct texts, and those."""
    positions, texts = as_text(cells).array.factorize()
    return positions, np.asarray(texts).tolist()


def each(cells: pd.Series, rule: Callable[[str], Any], dtype: type = bool) -> Array:
    positions, texts = distinct(cells)
    return np.array([rule(text) for text in texts], dtype)[positions]


def rewritten(cells: pd.Series, rule: Callable[[str], str]) -> pd.Series:
    positions, texts = distinct(cells)
    found = [rule(text) for text in texts]
    if found == texts:
        return as_text(cells)
    return like(cells, pd.array(found, "str").take(positions))


def sample(cells: pd.Series) -> pd.Series:
    step = len(cells) // _SAMPLE_ROWS
    return cells.iloc[::step] if step > 1 else cells


def place(cells: pd.Series) -> str:
    """The first of these cells, for a message."""
    value = cells.iloc[0]
    shown = f"{value:.12g}" if isinstance(value, float) else repr(str(value)[:40])
    return f"Line {cells.index[0]}, column {cells.name!r}: {shown}"
