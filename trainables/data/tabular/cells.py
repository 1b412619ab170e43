"""The grid of cells that every format is read into, and its limits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.data.tabular.arrow_column import TEXT, Column, arrow_text
from trainables.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
_CHUNK_ROWS = 20_000
_MOST_PADDED = 10_000  # in one column; more are numbers or free text
_NUMPY_NUMBERS = {np.dtype(code) for code in np.typecodes["AllInteger"] + "fd"}


@dataclass(frozen=True)
class Cells:
    arrays: list[Any]
    """An Arrow array for each column. A short row ends in nulls."""
    lines: pd.Index
    form: str
    names: list[str] | None = None
    """The column names of a typed format, whose arrays may hold numbers too."""
    separator: str | None = None
    quote: str = '"'
    types: list[Any] = field(default_factory=list)
    """A typed format's Arrow type for each column, or None for bytes, lists and the like."""
    padded: set[str] = field(default_factory=set)
    """Labels as they were before the spaces around them were stripped."""

    def grid(self) -> pd.DataFrame:
        columns = (Column(array, self.lines, None).series() for array in self.arrays)
        return pd.DataFrame(dict(enumerate(columns)))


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


def text_grid(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    """Build a grid from numbered rows of any lengths."""
    chunks, count = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        lines, cells = zip(*chunk, strict=True)
        count += len(lines)
        check_size(count, max(map(len, cells)))
        columns = {i: pd.array(column, dtype="str") for i, column in enumerate(zip_longest(*cells))}
        chunks.append(pd.DataFrame(columns, index=lines))
    return pd.concat(chunks) if chunks else pd.DataFrame()


def arrays_of(grid: pd.DataFrame) -> list[Any]:
    return [pa.array(column) for _, column in grid.items()]


def stripped(cells: Cells) -> Cells:
    arrays, padded = list(cells.arrays), set[str]()
    for position, array in enumerate(cells.arrays):
        if array.type == TEXT and not (bare := pc.utf8_trim_whitespace(array)).equals(array):
            arrays[position] = bare
            changed = array.filter(pc.not_equal(array, bare)).unique()
            padded.update(changed.to_pylist() if len(changed) <= _MOST_PADDED else ())
    return replace(cells, arrays=arrays, padded=padded)


def _typed_array(array: Any, kind: Any) -> Any:
    if pa.types.is_float64(kind) or pa.types.is_integer(kind):
        return array
    if pa.types.is_duration(kind):
        return pa.array(array.to_pandas() / pd.Timedelta(seconds=1))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # By way of text, so that a float32 0.1 is the 0.1 of a CSV file.
        return array.cast(TEXT).cast(pa.float64())
    return arrow_text(array)


def typed_cells(columns: list[Any], names: list[str], form: str) -> Cells:
    """Convert Arrow arrays. Dates become ISO text, and durations their seconds."""
    rows = len(columns[0]) if columns else 0
    check_size(rows, len(columns))
    arrays, types = [], [column.type for column in columns]
    for position, column in enumerate(columns):
        try:
            arrays.append(_typed_array(column, types[position]))
        except pa.ArrowException:
            arrays.append(pa.array([""] * rows, TEXT))
            types[position] = None
    return Cells(arrays, pd.RangeIndex(1, rows + 1), form, names, types=types)


def _arrow_column(column: pd.Series) -> Any:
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


def _arrow_numbers(frame: pd.DataFrame) -> Iterator[tuple[int, Any]]:
    """The columns of NumPy numbers, by position. One Series for each would cost far more."""
    dtypes, positions, alike = frame.dtypes.tolist(), list[int](), defaultdict(list)
    for position, dtype in enumerate(dtypes):
        if isinstance(dtype, np.dtype) and dtype in _NUMPY_NUMBERS:
            alike[dtype].append(len(positions))
            positions.append(position)
    numbers = frame if len(positions) == len(dtypes) else frame.take(positions, axis=1)
    floats, rows = numbers.to_numpy(float).T, len(frame)
    for dtype, places in alike.items():
        values = (floats if len(alike) == 1 else floats[places]).ravel()
        if dtype.kind != "f" and np.abs(values).max(initial=0) >= 2**53:
            continue  # as floats they may have lost digits
        joined = pa.array(values.astype(dtype, copy=False), from_pandas=True)
        for number, place in enumerate(places):
            yield positions[place], joined.slice(number * rows, rows)


def frame_cells(frame: pd.DataFrame, form: str = "a DataFrame") -> Cells:
    """The index is no part of the table."""
    numbers, names = dict(_arrow_numbers(frame)), [str(name) for name in frame.columns.tolist()]
    columns = [
        numbers[n] if n in numbers else _arrow_column(frame.iloc[:, n]) for n in range(len(names))
    ]
    return typed_cells(columns, names, form)
