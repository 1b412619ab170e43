"""The grid of cells that every format is read into, and its limits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 10_000
_CHUNK_ROWS = 20_000
_MOST_PADDED = 10_000  # in one column; more are numbers or free text


@dataclass(frozen=True)
class Cells:
    grid: pd.DataFrame
    """Indexed by line number. A short row ends in missing values."""
    form: str
    names: list[str] | None = None
    """The column names of a typed format, whose grid may hold numbers and categories too."""
    separator: str | None = None
    quote: str = '"'
    types: list[Any] = field(default_factory=list)
    """A typed format's Arrow type for each column, or None for bytes, lists and the like."""
    padded: set[str] = field(default_factory=set)
    """Labels as they were before the spaces around them were stripped."""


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


def stripped(cells: Cells) -> Cells:
    columns, padded = dict(cells.grid.items()), set[str]()
    for position, column in cells.grid.items():
        if column.dtype == "str":
            columns[position] = column.str.strip()
            changed = column[column.str.len() > columns[position].str.len()].unique()
            padded.update(changed if len(changed) <= _MOST_PADDED else ())
    return replace(cells, grid=pd.DataFrame(columns), padded=padded)


def _arrow_text(column: Any) -> pd.Series:
    text: pd.Series = column.cast(pa.large_string()).to_pandas()
    return text.astype("str").fillna("")


def as_text(cells: pd.Series) -> pd.Series:
    """Turn any column of a grid into text, with "" for a gap."""
    if not pd.api.types.is_numeric_dtype(cells):
        return cells.astype("str")
    return pd.Series(_arrow_text(pa.array(cells)).array, cells.index, name=cells.name)


def _typed_column(column: Any) -> pd.Series:
    if pa.types.is_integer(column.type) or pa.types.is_float64(column.type):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if pa.types.is_duration(column.type):
        return pd.Series(column.to_pandas() / pd.Timedelta(seconds=1), dtype="float64[pyarrow]")
    text = _arrow_text(column)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        # By way of text, so that a float32 0.1 is the 0.1 of a CSV file.
        return text.replace("", np.nan).astype("float64[pyarrow]")
    return text


def typed_cells(table: Any, form: str) -> Cells:
    """Convert an Arrow table. Dates become ISO text, and durations their seconds."""
    check_size(table.num_rows, table.num_columns)
    columns, types = {}, table.schema.types
    for position, column in enumerate(table.columns):
        try:
            columns[position] = _typed_column(column)
        except pa.ArrowException:
            columns[position], types[position] = pd.Series([""] * len(table), dtype="str"), None
    grid = pd.DataFrame(columns)
    return Cells(grid.set_axis(grid.index + 1), form, table.column_names, types=types)


def _arrow_column(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype):  # whose categories may be intervals
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers and text in one column
        text = column.astype(object).map(str, na_action="ignore")
        return pa.array(text.astype(object), pa.string(), from_pandas=True)


def frame_cells(frame: pd.DataFrame, form: str = "a DataFrame") -> Cells:
    """The index is no part of the table."""
    columns = [_arrow_column(column) for _, column in frame.items()]
    return typed_cells(pa.table(columns, names=[str(name) for name in frame.columns]), form)
