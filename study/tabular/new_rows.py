"""Reading the rows to predict.

The columns are known here, so nothing is guessed, and every row that has all its fields is kept,
however empty: the predictions must line up with the file.
"""

from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.words import series
from study.tabular.cells import Cells, read_cells
from study.tabular.encoder import Encoder
from study.tabular.options import ReadOptions
from study.tabular.reading import Table, check_fields, match_column, named
from study.tabular.values import Notation, decimal_mark

_TOP_ROWS = 20


def _header_position(rows: pd.DataFrame, inputs: list[str], encoder: Encoder) -> int | None:
    top = [[cell for cell in row.dropna() if cell] for _, row in rows.head(_TOP_ROWS).iterrows()]
    if not encoder.has_header:  # its names are numbers, which a row of data may hold too
        names = set(top[0])
        complete = len(names) == len(top[0]) and set(inputs) <= names <= set(encoder.columns)
        return 0 if complete else None
    found = [sum(match_column(name, row) is not None for name in inputs) for row in top]
    return found.index(max(found))


def _whole_rows(rows: pd.DataFrame, width: int, cells: Cells) -> pd.DataFrame:
    """Without blank lines, a one-line note at the end, or the empty end of a sheet."""
    used, short = (rows.fillna("") != "").any(axis=1), rows.iloc[:, width - 1].isna()
    if cells.separator is None:
        rows = rows[used[::-1].cummax()[::-1]]
    else:
        note = (rows.index == rows.index.max()) & (rows.count(axis=1) == 1) & (width > 2)
        rows = rows[~short | (used & ~note)]
    check_fields(rows, width, cells.form)
    return rows.iloc[:, :width]


def _by_position(rows: pd.DataFrame, encoder: Encoder, cells: Cells) -> pd.DataFrame:
    layouts = (encoder.columns, [name for name in encoder.columns if name != encoder.target])
    fields = int(rows.count(axis=1).head(_TOP_ROWS).max()) if len(rows) else 0
    padded = not (rows.iloc[:, len(encoder.columns) :].fillna("") != "").to_numpy().any()
    for names in layouts:
        if fields == len(names) or (fields > len(encoder.columns) and padded):
            return _whole_rows(rows, len(names), cells).set_axis(names, axis=1)
    raise InputError(
        f"Without a header the file needs the {len(encoder.columns)} columns that fit saw, in "
        f"order (the target may be left out), but it has {fields}."
    )


def _body(
    cells: Cells, options: ReadOptions, inputs: list[str], encoder: Encoder
) -> tuple[pd.DataFrame, str]:
    if cells.names is not None:
        return named(cells.text, cells.names), "with named columns"
    rows = cells.text
    if not (rows.fillna("") != "").to_numpy().any():
        raise InputError("The file has no rows.")
    top = None if options.header is False else _header_position(rows, inputs, encoder)
    if top is None:
        return _by_position(rows.iloc[1 if options.header else 0 :], encoder, cells), "by position"
    names = list(rows.iloc[top].dropna())
    while len(names) > 1 and not names[-1]:
        names.pop()
    frame = named(_whole_rows(rows.iloc[top + 1 :], len(names), cells), names)
    return frame, f"with a header on line {rows.index[top]}"


def read_new_rows(path: Path, options: ReadOptions, encoder: Encoder) -> Table:
    """The network's input columns, under the names that `fit` saw."""
    inputs = [*encoder.numeric, *encoder.categorical]
    cells = read_cells(path, options, lone_name=inputs[0] if len(inputs) == 1 else None)
    frame, how = _body(cells, options, inputs, encoder)
    found = {name: match_column(name, list(frame.columns)) for name in inputs}
    if absent := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"The file lacks the columns {series(absent)}. It was read as {cells.form}, {how}. "
            "If it has the columns in their first order but no header, use --no-header."
        )
    if frame.empty:
        raise InputError(f"{path} has a header but no rows.")
    frame = pd.DataFrame({name: frame[column] for name, column in found.items()})
    known = encoder.decimal if cells.separator == encoder.separator else None
    decimal = options.decimal or decimal_mark(frame[[*encoder.numeric]], cells.separator, known)
    notation = Notation(decimal, [*(options.missing or ()), *encoder.missing])
    return Table(frame, True, cells.separator, notation, f"{cells.form}, {how}")
