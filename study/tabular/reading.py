"""From a grid of cells to a table with named columns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.words import counted
from study.tabular.cells import Cells, read_cells
from study.tabular.options import ReadOptions, TableOptions
from study.tabular.values import NUMERIC_GAPS, Notation, decimal_mark, is_number
from trainables.sections import suggestion

_TOP_ROWS = 200


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """Text under column names, indexed by line number."""
    has_header: bool
    separator: str | None
    notation: Notation
    description: str


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_column(name: str, columns: Sequence[str]) -> str | None:
    """The column of this name, in any case and spacing if that leaves one."""
    matches = [c for c in columns if c == name] or [c for c in columns if _plain(c) == _plain(name)]
    return matches[0] if len(matches) == 1 else None


def find_column(name: str, table: Table, role: str) -> str:
    if (column := match_column(name, list(table.cells.columns))) is None:
        hint = "--no-header" if table.has_header else "--header"
        raise InputError(
            f"{role}: there is no column {name!r}. {suggestion(name, table.cells.columns[:200])} "
            f"The file was read as {table.description}; --sep, --encoding and {hint} change that."
        )
    return column


def _holds_name(row: pd.Series, target: str) -> bool:
    return not target.isdigit() and _plain(target) in map(_plain, row.dropna())


def _first_row(top: pd.DataFrame, target: str) -> int:
    """The position of the header, or of the first data row: what is above it is a title."""
    filled, fields = (top.fillna("") != "").sum(axis=1), top.notna().sum(axis=1)
    typical = filled.quantile(0.6, interpolation="higher")
    wide = [i for i in range(len(top)) if filled.iloc[i] > typical / 2]
    headers = [i for i in wide[:20] if _holds_name(top.iloc[i], target)]
    candidates = headers or wide
    whole = [
        i
        for i in candidates
        if typical <= fields.iloc[i] and not str(top.iloc[i, 0]).startswith("# ")
    ]
    return (whole or candidates)[0]


def _is_header(top: pd.DataFrame, target: str) -> bool:
    first, body = top.iloc[0].fillna(""), top.iloc[1:].fillna("")
    counts = [[str(i + start) for i in range(len(first))] for start in (0, 1)]
    if _holds_name(first, target) or (len(first) > 2 and list(first) in counts):
        return True
    numeric = [column for column in body.columns if is_number(body[column]).mean() > 0.5]
    if not numeric:
        return not target.isdigit()
    above = first[numeric].astype("str")
    return bool((~is_number(above) & ~above.str.lower().isin(NUMERIC_GAPS)).any())


def _is_note(row: pd.Series) -> bool:
    """A note under the table is a lone first cell: a phrase, or a word in a short row."""
    cells = row.fillna("").astype("str")
    if len(cells) < 3 or (cells[1:] != "").any() or is_number(cells[:1]).any():
        return False
    return bool(row.isna().any() or " " in cells.iloc[0])


def check_fields(rows: pd.DataFrame, width: int, form: str) -> None:
    short = rows.iloc[:, width - 1].isna()
    long = (rows.iloc[:, width:].fillna("") != "").any(axis=1)
    if len(odd := rows[short | long]):
        raise InputError(
            f"Line {odd.index[0]} has {counted(odd.iloc[0].count(), 'field')}, but the table has "
            f"{width} (read as {form}). Fix that line, or set --sep."
        )


def _check_no_totals(rows: pd.DataFrame) -> None:
    totals = rows.iloc[:, 0].str.fullmatch(r"(?i)(grand )?totals?:?")
    if totals.iloc[-1] and totals.sum() == 1:
        raise InputError(f"Line {rows.index[-1]} is a row of totals. Remove it.")


def named(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A column with no name is called by its number, unless it is empty too."""
    kept = [i for i, name in enumerate(names) if name or (rows.iloc[:, i] != "").any()]
    columns = pd.Index(
        [unicodedata.normalize("NFC", " ".join(names[i].split())) or str(i + 1) for i in kept]
    )
    if columns.has_duplicates:
        raise InputError(f"Two columns are named {columns[columns.duplicated()][0]!r}. Rename one.")
    return rows.iloc[:, kept].set_axis(columns, axis=1)


def _body(cells: Cells, options: ReadOptions, target: str) -> tuple[pd.DataFrame, bool, str]:
    used = cells.text.fillna("") != ""
    rows = cells.text[used.any(axis=1)]
    if rows.empty:
        raise InputError("The file has no rows.")
    rows = rows.iloc[_first_row(rows.head(_TOP_ROWS), target) :]
    while len(rows) > 1 and _is_note(rows.iloc[-1]):
        rows = rows.iloc[:-1]
    skipped = used.any(axis=1).sum() - len(rows)
    width = min(rows.iloc[0].count(), used.loc[rows.index].any().to_numpy().nonzero()[0][-1] + 1)
    check_fields(rows, width, cells.form)
    _check_no_totals(rows)
    rows = rows.iloc[:, :width]
    header = _is_header(rows.head(_TOP_ROWS), target) if options.header is None else options.header
    how = f"with a header on line {rows.index[0]}" if header else "with no header"
    how += f", skipping {counted(skipped, 'line')} of titles or notes" * bool(skipped)
    if header:
        return named(rows.iloc[1:], list(rows.iloc[0])), True, how
    rows = rows.iloc[:, used.loc[rows.index].any().to_numpy().argmax() :]
    return named(rows, [str(i + 1) for i in range(rows.shape[1])]), False, how


def read_table(path: Path, options: TableOptions) -> Table:
    cells = read_cells(path, options)
    if cells.names is None:
        frame, header, how = _body(cells, options, options.target)
    else:
        frame, header, how = named(cells.text, cells.names), True, "with named columns"
    if frame.empty:
        raise InputError(f"{path} has a header but no rows.")
    unused = [*(options.drop or []), *(options.categorical or [])]
    skipped = {match_column(name, list(frame.columns)) for name in unused}
    numbers = frame[[name for name in frame.columns if name not in skipped]]
    decimal = options.decimal or decimal_mark(numbers, cells.separator)
    description = f"{cells.form}, {how}" + ", with decimal commas" * (decimal == ",")
    notation = Notation(decimal, options.missing or ())
    return Table(frame, header, cells.separator, notation, description)
