"""From a grid of cells to a table with named columns, for `fit` and `predict` alike."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.data.tabular import headers
from trainables.data.tabular.cells import Format, check_size, is_blank, is_text, typed_cells
from trainables.data.tabular.files import read_grid
from trainables.data.tabular.headers import TITLE_ROWS, as_lists
from trainables.data.tabular.names import lines_in_words, match_columns, tidy
from trainables.data.tabular.options import Layout, ReadOptions
from trainables.errors import InputError
from trainables.sections import suggestion
from trainables.words import counted

Source = Path | pd.DataFrame
_TOP_ROWS = 200
_MOST_PADDED = 10_000  # in one column; more are numbers or free text


@dataclass
class Table:
    source: Format
    description: str
    has_header: bool = True
    columns: dict[str, pd.Series] = field(default_factory=dict)
    unnamed: list[str] = field(default_factory=list)
    """Columns with a blank in the header, which are called by their number."""
    types: dict[str, Any] = field(default_factory=dict)
    """The Arrow type of each column of a typed format."""
    padded: set[str] = field(default_factory=set)
    """Labels as they were before the spaces around them were stripped."""
    warnings: list[str] = field(default_factory=list)

    def find(self, name: str, role: str) -> str:
        found = match_columns([name], self.columns)
        if not found:
            hint = "--no-header" if self.has_header else "--header"
            raise InputError(
                f"{role}: there is no column {name!r}. {suggestion(name, [*self.columns][:200])} "
                f"The file was read as {self.description}; --sep, --encoding and {hint} change "
                "that."
            )
        return found[name]


def _stripped(cells: pd.Series, padded: set[str]) -> pd.Series:
    if not is_text(cells) or pc.utf8_trim_whitespace(text := pa.array(cells.array)).equals(text):
        return cells
    bare = cells.str.strip()
    changed = cells[cells != bare].dropna().unique()
    padded.update(changed if len(changed) <= _MOST_PADDED else ())
    return bare


def _filled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.fillna("") != ""


def _last_row(rows: pd.DataFrame) -> list[str]:
    return as_lists(rows.tail(1))[0]


def _width(rows: pd.DataFrame) -> int:
    """The number of columns, less the empty ones at the end."""
    return int(_filled(rows).any().to_numpy().nonzero()[0][-1]) + 1


def _header_names(rows: pd.DataFrame) -> list[str]:
    (header, *below), width = as_lists(rows.head(_TOP_ROWS)), _width(rows)
    longer = sum(len(row) > len(header) for row in below)
    one_short = width == len(header) + 1 and longer > 0.9 * len(below)
    row_names = one_short and len({row[0] for row in below}) == len(below)  # as R writes
    return ["", *header] if row_names else header[:width]


def _training_rows(
    rows: pd.DataFrame, header: bool | None, names: list[str]
) -> tuple[pd.DataFrame, list[str], bool]:
    """The rows without titles and notes, the column names, and whether there is a header."""
    names = [name for name in names if not name.isdigit()]  # data may hold any number
    top = as_lists(rows.head(_TOP_ROWS))
    start = headers.first_row(top, names)
    if header is None:
        header = headers.is_header(top[start:], rows.index[start], names)
    rows = rows.iloc[start:]
    while len(rows) > 1 and headers.is_note(_last_row(rows), rows.shape[1]):
        rows = rows.iloc[:-1]
    if header:
        return rows, _header_names(rows), True
    blank = int(_filled(rows).any().argmax())
    count = min(len(top[start]), _width(rows)) - blank
    return rows, [""] * blank + [str(i + 1) for i in range(count)], False


def _fitted_names(rows: pd.DataFrame, fitted: Layout) -> list[str]:
    """New rows without a header have the columns that `fit` saw, with or without the target."""
    fields = max(map(len, as_lists(rows.head(TITLE_ROWS))))
    if _width(rows) <= len(fitted.columns) <= fields:
        return fitted.columns
    if fields == len(fitted.columns) - 1:
        return [name for name in fitted.columns if name != fitted.target]
    raise InputError(
        f"Without a header the file needs the {len(fitted.columns)} columns that fit saw, in "
        f"order (the target may be left out), but it has {fields}."
    )


def _new_rows(
    rows: pd.DataFrame, header: bool | None, names: list[str], fitted: Layout
) -> tuple[pd.DataFrame, list[str], bool]:
    """As `_training_rows`. Without a header no title is skipped, as a row may be as empty."""
    top = as_lists(rows.head(_TOP_ROWS))
    if header is not False and fitted.has_header:
        rows = rows.iloc[headers.first_row(top, names) :]
        return rows, _header_names(rows), True
    first = [cell for cell in top[0] if cell]
    numbered = len(set(first)) == len(first) and set(names) <= set(first) <= set(fitted.columns)
    header = numbered if header is None else header
    is_named = header and set(names) <= set(first)
    return rows, _header_names(rows) if is_named else _fitted_names(rows, fitted), header


def _whole_rows(rows: pd.DataFrame, width: int, in_sheet: bool) -> pd.DataFrame:
    """Keep each new row that has all its fields, however empty, so that predictions line up."""
    used = _filled(rows).any(axis=1)
    if in_sheet:  # whose end may be empty
        return rows.loc[: rows.index[used].max()] if used.any() else rows.iloc[:0]
    rows = rows.loc[used | rows.iloc[:, width - 1].notna()]
    last = _last_row(rows) if len(rows) else []
    return rows.iloc[:-1] if len(last) == 1 and headers.is_note(last, width) else rows


def _extra_headers(header: pd.Series, body: pd.DataFrame, missing: list[str]) -> list[int]:
    """The lines that repeat the header, and a row of units directly under it."""
    if body.empty or not headers.has_words(header.tolist()):
        return []
    alike = body[body.iloc[:, 0] == header.iloc[0]].fillna("")
    lines = set(alike.index[(alike.to_numpy() == header.to_numpy()).all(axis=1)])
    if headers.are_units(as_lists(body.head(_TOP_ROWS)), missing):
        lines.add(body.index[0])
    return sorted(lines)


def _check_fields(rows: pd.DataFrame, width: int, form: str) -> None:
    odd = rows[rows.iloc[:, width - 1].isna() | _filled(rows.iloc[:, width:]).any(axis=1)]
    if len(odd):
        raise InputError(
            f"Line {odd.index[0]} has {counted(odd.iloc[0].count(), 'field')}, but the table has "
            f"{width} (read as {form}). Fix that line, or set --sep."
        )


def _with_suffixes(names: list[str]) -> list[str]:
    """A name that repeats becomes name.1, name.2 and so on, as in pandas."""
    taken, repeats, distinct = set(names), Counter[str](), []
    for name in names:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        distinct.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    return distinct


def _add_columns(table: Table, rows: pd.DataFrame, names: list[str]) -> None:
    if len(rows) == 0 or not names:
        raise InputError(f"The table has no rows. It was read as {table.description}.")
    columns = [cells for _, cells in rows.items()]
    kept = [i for i, name in enumerate(names) if name or not is_blank(columns[i]).all()]
    written = [tidy(names[i]) or str(i + 1) for i in kept]
    for i, first, name in zip(kept, written, _with_suffixes(written), strict=True):
        cells = columns[i]
        cells.name = name
        if table.source.typed:
            cells, table.types[name] = typed_cells(cells)
            cells = _stripped(cells, table.padded)
        table.columns[name] = cells
        if not names[i]:
            table.unnamed.append(name)
        if name != first:
            table.warnings.append(
                f"Several columns are named {first!r}, so a later one is called {name!r}."
            )


def _read_text(
    table: Table, grid: pd.DataFrame, options: ReadOptions, names: list[str], fitted: Layout | None
) -> None:
    grid = pd.DataFrame({i: _stripped(cells, table.padded) for i, cells in grid.items()})
    used, missing = _filled(grid).any(axis=1), [*(options.missing or ())]
    if not used.any():
        raise InputError("The table has no rows.")
    if fitted:
        rows, found, header = _new_rows(grid, options.header, names, fitted)
        body = _whole_rows(rows.iloc[int(header) :], len(found), table.source.separator is None)
        missing += fitted.missing
    else:
        rows, found, header = _training_rows(grid[used], options.header, names)
        body = rows.iloc[int(header) :]
    how = f"with a header on line {rows.index[0]}" if header else "with no header"
    if skipped := used.sum() - used[body.index].sum() - header:
        how += f", skipping {counted(skipped, 'line')} of titles or notes"
    table.has_header, table.description = header, f"{table.source.name}, {how}"
    extra = _extra_headers(rows.iloc[0].fillna(""), body, missing) if header else []
    body = body.drop(extra)
    _check_fields(body, len(found), table.source.name)
    _add_columns(table, body, found)
    if extra:
        table.warnings.append(f"Left out {lines_in_words(extra)}: a second header, or units.")


def read_table(
    source: Source, options: ReadOptions, names: list[str], fitted: Layout | None = None
) -> Table:
    """`names` are the columns that must be there, and `fitted` is given for a model's new rows."""
    if isinstance(source, pd.DataFrame):
        rows, form = source, Format("a DataFrame", typed=True)
    else:
        rows, form = read_grid(source, options, names, fitted)
    table = Table(form, f"{form.name}, with named columns")
    if form.typed:
        check_size(*rows.shape)
        rows = rows.set_axis(pd.RangeIndex(1, len(rows) + 1))  # the index is no part of the table
        _add_columns(table, rows, [str(name) for name in rows.columns.tolist()])
    else:
        _read_text(table, rows, options, names, fitted)
    return table
