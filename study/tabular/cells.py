"""The grid of cells that every format is read into, and its limits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Cells:
    grid: pd.DataFrame
    """Indexed by line number. Text is stripped, and a short row ends in missing values."""
    form: str
    names: list[str] | None = None
    """The column names of a typed format, whose grid may hold numbers and categories too."""
    separator: str | None = None
    quote: str = '"'
    unusable: list[int] = field(default_factory=list)
    """The positions of columns of bytes, lists and the like, which are left blank."""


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
    """From numbered rows of any lengths."""
    chunks, count = [], 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        lines, cells = zip(*chunk, strict=True)
        count += len(lines)
        check_size(count, max(map(len, cells)))
        columns = {i: pd.array(column, dtype="str") for i, column in enumerate(zip_longest(*cells))}
        chunks.append(pd.DataFrame(columns, index=lines))
    return pd.concat(chunks).apply(lambda column: column.str.strip()) if chunks else pd.DataFrame()


def _arrow_text(column: Any) -> pd.Series:
    text: pd.Series = column.cast(pa.large_string()).to_pandas()
    return text.astype("str").fillna("").str.strip()


def as_text(cells: pd.Series) -> pd.Series:
    """Any column of a grid as text, with "" for a gap."""
    if not pd.api.types.is_numeric_dtype(cells):
        return cells.astype("str")
    return pd.Series(_arrow_text(pa.array(cells)).array, cells.index, name=cells.name)


def _typed_column(column: Any) -> pd.Series:
    if pa.types.is_integer(column.type) or pa.types.is_float64(column.type):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    text = _arrow_text(column)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        # By way of text, so that a float32 0.1 is the 0.1 of a CSV file.
        return text.replace("", np.nan).astype("float64[pyarrow]")
    return text.astype("category") if pa.types.is_dictionary(column.type) else text


def typed_cells(table: Any, form: str) -> Cells:
    """From an Arrow table. Dates and truth values become ISO text and `true` or `false`."""
    check_size(table.num_rows, table.num_columns)
    columns, unusable = {}, []
    for position, column in enumerate(table.columns):
        try:
            columns[position] = _typed_column(column)
        except pa.ArrowException:
            columns[position] = pd.Series([""] * table.num_rows, dtype="str")
            unusable.append(position)
    grid = pd.DataFrame(columns)
    return Cells(grid.set_axis(grid.index + 1), form, table.column_names, unusable=unusable)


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
